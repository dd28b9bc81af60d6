"""The Python interface, as docs/reference/python.md promises it."""

import dataclasses
import inspect
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

import hippocampus
from hippocampus import BadInputError, Hippocampus, HippocampusError, RefusedError
from tests.support.fake_openclaw import FakeHost
from tests.support.workspace import FIXTURES, ROOT

PAGE = (ROOT / "docs/reference/python.md").read_text("utf-8")
SECRET = "my key is sk-ant-api03-" + "aB3dE6gH9j" * 5


@pytest.fixture
def memory(bare, capfd):
    """Whatever a test does with it, nothing is printed and the environment stays as it was."""
    before = environment()
    with Hippocampus(bare.root) as opened:
        opened.install(agree=True)
        yield opened
    assert capfd.readouterr() == ("", "")
    assert environment() == before


def environment():
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}


def methods():
    found = inspect.getmembers(Hippocampus, inspect.isfunction)
    return {name: method for name, method in found if name == "__init__" or name[0] != "_"}


def result_types():
    named = (getattr(hippocampus, name) for name in hippocampus.__all__)
    return [kind for kind in named if dataclasses.is_dataclass(kind)]


def surface():
    lines = [" ".join(hippocampus.__all__)]
    lines += [f"{name}{inspect.signature(method)}" for name, method in methods().items()]
    lines += [f"{kind.__name__}{inspect.signature(kind)}" for kind in result_types()]
    # Without module paths, which are internal and differ between versions of Python.
    text = re.sub(r"\b(?:[a-z_]+\.)+(?=\w)", "", "\n".join(lines))
    return re.sub(r"Optional\[(Literal\[.*?\])\]", r"\1 | None", text) + "\n"


def test_the_public_names_and_signatures_are_as_released():
    assert surface() == (FIXTURES / "python-surface.txt").read_text("utf-8")


def test_the_page_names_every_public_thing():
    def typed(name, method):
        given = list(inspect.signature(method).parameters.values())[1:]
        bare = inspect.Signature([one.replace(annotation=one.empty) for one in given])
        return f"`{name.replace('__init__', 'Hippocampus')}{bare}`"

    wanted = [typed(name, method) for name, method in methods().items()]
    wanted += [f"| `{name}` |" for name in hippocampus.__all__ if name != "Hippocampus"]
    for kind in result_types():
        fields = ", ".join(f"`{name}`" for name in kind.__annotations__)
        wanted.append(f"| `{kind.__name__}` | {fields} |")

    assert [text for text in wanted if text not in PAGE] == []


@pytest.mark.embeddings
def test_the_ten_line_example_works_as_written(bare, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
    monkeypatch.chdir(bare.folder)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    before = environment()

    exec(example, {})

    assert len(example.splitlines()) == 10
    assert "Lisbon" in capsys.readouterr().out
    assert "Lisbon" in (bare.folder / "backup.json").read_text("utf-8")
    assert Hippocampus("my-memory").list(all=True) == []
    assert environment() == before


def test_importing_the_package_loads_nothing_else():
    code = "import sys; s = set(sys.modules); import hippocampus; print(set(sys.modules) - s)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'hippocampus'}\n"


def test_it_shares_its_store_with_the_command_line(memory, bare):
    [first] = memory.remember("My dentist is Dr Okafor", domain="World")
    bare.run("remember", "I keep bees")
    second = memory.edit(first.id, "My dentist is Dr Lindqvist")

    assert [m.content for m in memory.list()] == bare.contents()
    assert [m.status for m in memory.history(second.id)] == ["superseded", "active"]
    assert (memory.get(first.id).domain, len(memory.list(all=True))) == ("world", 3)
    assert memory.pin(second.id).pinned
    assert "Lindqvist" in memory.core() == bare.run("load-core").out
    assert not memory.unpin(second.id).pinned
    assert memory.status().memories == {"active": 2, "superseded": 1}


def test_recall_and_about_cite_their_sources(memory):
    memory.remember("My sister Ines works with Okafor")
    tomorrow = datetime.now(UTC) + timedelta(days=1)

    [best] = memory.recall("Ines", top=1).results

    assert best.sources[0].quote == "My sister Ines works with Okafor"
    assert memory.recall("Ines", since=tomorrow).results == []
    assert memory.recall("volcano insurance").status == "no_record"
    assert [fact.id for fact in memory.about("Ines").facts] == [best.id]
    assert memory.about("Ines").linked == ["Okafor"]


def test_a_preview_erases_nothing_and_forget_leaves_no_trace(memory, bare):
    [held] = memory.remember("I am allergic to quince")
    note = memory.seal("Never serve quince at dinner")

    preview = memory.preview_forget(match="quince")
    assert ([m.id for m in preview.memories], preview.notes) == ([held.id], [note])
    assert bare.holding("quince")

    forgotten = memory.forget(match="quince")
    assert (forgotten.memories, forgotten.notes, forgotten.traces) == ([held.id], 1, [])
    assert bare.holding("quince") == []


def test_notes_are_sealed_amended_and_audited(memory, bare):
    note = memory.seal("The boat is moored at pier 4", type="reference", in_core=True)

    amended = memory.amend(note.name, "The boat is moored at pier 9", why="it moved")

    assert memory.notes() == [amended]
    assert "pier 9" in memory.core()
    assert memory.verify().problem == ""
    log = bare.home / "audit.jsonl"
    log.write_text(log.read_text().replace("capture", "guests"))
    assert memory.verify().problem
    assert memory.status().limited


def test_history_is_imported_encoded_decayed_and_moved_to_another_store(memory, bare):
    chat = bare.write_chat("I love herring.", days_ago=170)
    assert memory.import_path(chat, dry_run=True).turns == 1
    assert bare.holding("herring") == []

    assert memory.import_path(str(chat)).turns == 1
    assert memory.encode(no_llm=True).new_ids == memory.decay().low_importance == ["mem_001"]

    other = Hippocampus(bare.folder / "other")
    other.install(agree=True)
    restored = other.import_path(memory.export(bare.folder / "all.json").path)
    assert (restored.memories, restored.turns) == (1, 1)
    assert other.list() == memory.list()


def test_consent_and_clients(memory):
    memory.grant_client("Claude Code", domains=["world"], trusted=True)
    client = memory.consent().clients["claude-code"]
    assert (client.domains, client.trusted, client.sensitive_until) == (["world"], True, None)

    memory.revoke_client("claude-code")
    memory.revoke("capture")
    assert memory.consent().clients == {}
    with pytest.raises(RefusedError):
        memory.remember("I keep bees")

    memory.grant("capture")
    assert "capture" in memory.consent().scopes


def test_proposals_wait_for_the_owner(memory, bare):
    old_key = memory.add_sender("hermes")
    assert memory.rotate_sender("hermes") != old_key
    stale = memory.propose("User owns a red canoe", sender="hermes", key=old_key)
    memory.propose("User prefers green tea", sender="hermes", type="preference_update")
    memory.propose("User plays the oboe", sender="hermes")

    assert {r.event_id: r.reason for r in memory.inbox() if r.reason} == {stale: "bad_signature"}
    tea, oboe = memory.proposals()
    assert (tea.proposers, memory.list()) == (["hermes"], [])

    memory.reject(oboe.memory.id)
    assert [memory.accept(tea.memory.id)] == memory.list(all=True)
    assert bare.holding("oboe") == []
    memory.revoke_sender("hermes")
    with pytest.raises(BadInputError):
        memory.propose("User keeps bees", sender="hermes")


def test_bad_requests_raise_and_change_nothing(memory, bare):
    memory.remember("I keep bees")
    before = bare.index.read_bytes(), memory.consent()
    bad = [
        lambda: memory.remember("I keep hens", domain="farm"),
        lambda: memory.recall(" "),
        lambda: memory.recall("bees", top=0),
        lambda: memory.get("mem_404"),
        lambda: memory.forget(),
        lambda: memory.forget(match=""),
        lambda: memory.forget(session=""),
        lambda: memory.forget("mem_001", match="bees"),
        lambda: memory.seal("I keep hens", type="poem"),
        lambda: memory.grant("everything"),
        lambda: memory.grant_client("codex", domains=[]),
        lambda: memory.import_path(""),
        lambda: memory.export(bare.index),
        lambda: Hippocampus(""),
        lambda: Hippocampus(bare.folder / "nowhere").list(),
        lambda: Hippocampus(bare.folder / "nowhere").core(),
    ]
    for request in bad:
        with pytest.raises(BadInputError):
            request()
    with pytest.raises(RefusedError):
        memory.remember(SECRET)

    assert (bare.index.read_bytes(), memory.consent()) == before
    assert not (bare.folder / "nowhere").exists()


def test_text_that_is_not_valid_unicode_is_mended_as_on_the_command_line(memory):
    memory.remember("I keep bees \udcff in Bergen")

    assert "Bergen" in memory.recall("bees \udcff").results[0].content


def test_without_agreement_nothing_is_captured_and_a_closed_store_says_so(bare):
    with Hippocampus() as memory:
        assert (memory.workspace, memory.install(agree=False).capturing) == (bare.root, False)
        with pytest.raises(RefusedError):
            memory.remember("I keep bees")
    with pytest.raises(HippocampusError, match="closed"):
        memory.list()


def test_install_touches_a_host_only_when_asked_and_never_detaches_one(bare, monkeypatch):
    host, memory = FakeHost(bare.host, bare.root, monkeypatch), Hippocampus(bare.root)
    assert memory.install(agree=True).standalone
    assert host.jobs == []

    memory.install(agree=True, standalone=False)

    assert len(host.jobs) == 2
    assert not memory.install(agree=True).standalone
    with pytest.raises(RefusedError):
        Hippocampus(bare.root, agent="work")


def test_two_stores_stay_apart_under_several_threads(memory, bare):
    other = Hippocampus(bare.folder / "other")
    other.install(agree=True)
    names = ["Okafor", "Lindqvist", "Tanaka", "Moreau", "Castillo", "Novak"]
    things = ["dentist", "plumber", "landlord", "accountant", "barber", "tutor"]

    def work(number):
        store = (memory, other)[number % 2]
        store.remember(f"My {things[number]} is called {names[number]}")
        return store.recall(names[number]).results[0].content

    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(work, range(6)))

    assert all(name in content for name, content in zip(names, found, strict=True))
    assert sorted(m.content.split()[-1] for m in memory.list()) == sorted(names[::2])
    assert sorted(m.content.split()[-1] for m in other.list()) == sorted(names[1::2])
