import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from conftest import COMMAND
from stub_model import HOLD, StubModel, knowing
from test_store_crashes import before_each_write
from transcripts import GROUP, JsonlHost, SqliteHost, reply

from hippocampus.api import forgetting, selections
from hippocampus.api.context import Context
from hippocampus.api.recall import Recaller
from hippocampus.recall.results import Options


@pytest.fixture
def told(ws):
    """The chat file that gave the fact to forget. Another chat gave the one to keep."""
    chat = ws.chat("My cat is called Pretzel.", "> Pretzel is a fine name.", days_ago=5)
    ws.chat("I keep bees.", "> Noted.")
    ws.run("pin", "mem_001")
    assert {"index.json", "search.sqlite", "HIPPOCAMPUS_CORE.md"} <= set(ws.holding("Pretzel"))
    return chat


def assert_only_bees_remain(ws):
    assert ws.holding("Pretzel") == []
    assert ["bees" in content for content in ws.contents()] == [True]


def days_ago(days):
    return str((datetime.now(UTC) - timedelta(days)).date())


@pytest.mark.parametrize(
    "how",
    [
        ["mem_001"],
        ["c1m0"],
        ["--match", "PRETZEL"],
        ["--about", "my cat"],
        ["--session", "c1"],
        ["--before", days_ago(2)],
    ],
    ids=["id", "message", "match", "about", "session", "before"],
)
def test_each_form_of_forget_leaves_no_trace_and_nothing_brings_it_back(ws, told, how):
    receipt = ws.json("forget", *how, "--yes")

    assert (receipt["memories"], receipt["turns"], receipt["traces"]) == (["mem_001"], 2, [])
    assert_only_bees_remain(ws)
    ws.run("import", told)
    ws.run("encode", "--whole", "--no-llm")
    assert_only_bees_remain(ws)


def test_the_id_that_recall_prints_can_be_forgotten(ws):
    ws.run("remember", "The spare key is with Runa")
    printed = ws.run("recall", "spare key").out.splitlines()[2].split(" · ")[1]

    ws.run("forget", printed, "--yes")

    assert ws.holding("Runa") == []


def test_forget_shows_its_matches_and_waits_for_a_yes(ws, told):
    assert "Pretzel" in ws.run("forget", "--match", "pretzel", code=3).err
    assert "Pretzel" in ws.run("forget", "--match", "pretzel", "--dry-run").out
    assert len(ws.contents()) == 2


@pytest.mark.parametrize(
    "how", [[], ["mem_404"], ["--match", " "], ["--before", "soon"], ["mem_001", "--match", "cat"]]
)
def test_an_unclear_request_erases_nothing(ws, told, how):
    ws.run("forget", *how, "--yes", code=2)
    assert len(ws.contents()) == 2


def test_match_takes_whole_words_only(ws):
    ws.chat("I keep bees.", "My sister is called Bee.")

    assert ws.json("forget", "--match", "bee", "--yes")["traces"] == []
    assert ["bees" in content for content in ws.contents()] == [True]


@pytest.mark.skipif(os.name == "nt", reason="needs a pty")
def test_forgetting_everything_needs_a_yes_at_a_terminal(ws, told):
    def at_terminal(answer):
        keyboard, terminal = os.openpty()
        with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as typed:
            keys.write(answer)
            command = [*COMMAND, "forget", "--all", "--yes"]
            subprocess.run(command, stdin=typed, check=True, capture_output=True, timeout=60)

    ws.run("seal", "My boat is called Tern.")
    ws.run("forget", "--all", "--yes", stdin="y\n", code=3)
    at_terminal(b"n\n")
    assert len(ws.contents()) == 2

    at_terminal(b"y\n")
    assert ws.holding("Pretzel") == ws.holding("keep bees") == ws.holding("called Tern") == []


@pytest.mark.parametrize("by_id", [True, False])
def test_the_other_fact_of_a_sentence_survives_with_its_own_quote(ws, by_id):
    ws.chat("I live in Zwartsluis and I keep bees.")
    home = next(m["id"] for m in ws.json("list") if "Zwartsluis" in m["content"])

    ws.run("forget", *([home] if by_id else ["--match", "Zwartsluis"]), "--yes")

    assert ws.holding("Zwartsluis") == []
    [survivor] = ws.json("list")
    assert "keep bees" in survivor["sources"][0]["quote"]


def test_forgetting_by_id_reaches_history_and_the_agents_later_echo(ws, told):
    ws.chat("Any gift ideas?", "> A toy for your cat, who is called Pretzel.")
    edited = ws.json("edit", "mem_001", "User's cat is called Pretzel the Second")

    ws.run("forget", edited["id"], "--yes")

    assert_only_bees_remain(ws)


def test_a_restatement_not_yet_encoded_cannot_undo_forgetting_by_id(ws, told):
    JsonlHost(ws.host).say("My cat is called Pretzel.")

    ws.run("forget", "mem_001", "--yes")
    ws.run("encode", "--no-llm")

    assert_only_bees_remain(ws)


def test_a_speakers_name_can_be_forgotten(ws):
    ws.chat("I love herring.", speaker="Timoteus")
    ws.run("forget", "--match", "Timoteus", "--yes")
    assert ws.holding("Timoteus") == []


@pytest.mark.parametrize("how", [["mem_001"], ["--match", "Žofka"]])
def test_a_legacy_index_and_its_backup_are_cleaned(bare, how):
    bare.index.parent.mkdir(parents=True)
    memories = [
        {"id": "mem_001", "content": 'The cat is "Žofka"', "importance": 0.9, "note": "Žofka"},
        {"id": "mem_002", "content": "User keeps bees", "importance": 0.9},
    ]
    bare.index.write_text(json.dumps({"version": 1, "memories": memories}))
    bare.run("install", "--yes", "--standalone")
    assert any(name.startswith("index.before-") for name in bare.holding("ofka"))

    bare.run("forget", *how, "--yes")

    assert (bare.holding("ofka"), bare.contents()) == ([], ["User keeps bees"])


def test_words_in_unknown_fields_and_our_events_go_too(ws, told):
    index = json.loads(ws.index.read_text())
    index["memories"][1] |= {"tags": ["Pretzel"], "likes": {"Pretzel": 1}}
    ws.index.write_text(json.dumps(index))
    ws.run("log-event", "note", "about=Pretzel")

    ws.run("forget", "--match", "Pretzel", "--yes")

    assert_only_bees_remain(ws)


@pytest.mark.parametrize(
    "damaged",
    [
        "../index.json",
        "state.json",
        "consent.json",
        "config.toml",
        "journal/*",
        "tombstones/*",
        "audit.*",
        "cache/search.sqlite",
        "../../hippocampus-notes/ledger.json",
        "../../../host/openclaw.json",
    ],
)
def test_no_damaged_file_can_veto_erasure(ws, told, damaged):
    JsonlHost(ws.host)
    ws.run("seal", "My boat is called Tern.")
    ws.run("forget", "c2m1", "--yes")
    ws.run("forget", "--match", "fine name", "--yes")
    paths = list(ws.home.glob(damaged))
    assert paths
    for path in paths:
        path.write_bytes(b'{"torn": \xff\n' + path.read_bytes())

    ws.run("forget", "--match", "Pretzel", "--yes")

    assert_only_bees_remain(ws)


def test_an_index_with_no_good_copy_loses_only_the_lines_that_hold_the_text(ws, told):
    (ws.home / "backups" / "index.last-good.json").unlink()
    ws.index.write_bytes(ws.index.read_bytes()[:-20])

    ran = ws.run("forget", "--match", "Pretzel", "--yes")

    assert ws.holding("Pretzel") == []
    [kept] = ws.home.glob("backups/damaged.*")
    assert kept.name in ran.err
    assert "keep bees" in kept.read_text()


@pytest.mark.parametrize("scrap", ['{"text": "Pretzel was', '{"text": "Pretzel was\n'])
def test_a_damaged_journal_day_is_still_erased_for_good(ws, told, scrap):
    with min(ws.home.glob("journal/*")).open("a") as day:
        day.write(scrap)

    ws.run("forget", "--match", "Pretzel", "--yes")
    ws.run("import", told)

    assert_only_bees_remain(ws)


def test_an_erasure_cut_short_at_any_write_is_undone_or_finished(ws, told, monkeypatch):
    wrecks = []
    with monkeypatch.context() as patch:
        before_each_write(
            patch, lambda: wrecks.append(shutil.copytree(ws.root, ws.folder / f"w{len(wrecks)}"))
        )
        ws.run("forget", "--match", "Pretzel", "--yes")

    finished = []
    for wreck in wrecks:
        shutil.rmtree(ws.root)
        wreck.rename(ws.root)
        ws.run("encode", "--no-llm")
        finished.append(len(ws.contents()) == 1)
        if finished[-1]:
            assert_only_bees_remain(ws)
        ws.run("audit", "verify")
    assert finished == sorted(finished)
    assert set(finished) == {False, True}


def test_a_warm_recall_neither_keeps_nor_shows_what_was_erased(ws, told):
    with closing(Recaller(Context())) as warm:
        assert warm.recall("Pretzel", Options()).results
        ws.run("forget", "--match", "Pretzel", "--yes")

        assert warm.recall("Pretzel", Options()).results == []
        assert_only_bees_remain(ws)


def test_an_encode_in_flight_cannot_write_it_back(bare):
    host = SqliteHost(bare.host)
    answer = knowing({"My locker is at Vikbad": "User's locker is at Vikbad"})

    def forget_meanwhile():
        try:
            assert stub.holding.wait(60)
            context = Context()
            forgetting.prepare(context)
            return forgetting.forget(context, selections.by_text("Vikbad"), lambda plan: True)
        finally:
            stub.release()

    with StubModel(answer, HOLD, answer) as stub, ThreadPoolExecutor() as pool:
        stub.install(bare)
        host.say("My locker is at Vikbad.")
        bare.run("encode")
        host.say("My locker is at Vikbad, as I said.")
        erasure = pool.submit(forget_meanwhile)
        bare.run("encode")
        assert bare.holding("Vikbad") == []
        bare.run("encode", "--whole")

    assert bare.holding("Vikbad") == []
    receipt = erasure.result().summary()
    for promise in ("1 memory", "no trace", "transcripts", "sessions delete agent:main:main"):
        assert promise in receipt
    for place in ("openclaw memory index", "git history", "model providers"):
        assert place in receipt


def test_what_was_said_but_not_yet_read_is_forgotten_too(ws):
    host = JsonlHost(ws.host)
    host.say("My cat is called Pretzel.")
    host.say("I keep bees.")

    ws.run("forget", "--match", "Pretzel", "--yes")
    ws.run("encode", "--whole", "--no-llm")

    assert_only_bees_remain(ws)


@pytest.mark.parametrize("by_id", [True, False])
def test_the_owners_markdown_is_left_alone_but_no_longer_searched(ws, by_id):
    page = ws.root / "memory" / "user" / "pets.md"
    page.write_text(written := "The cat is called Pretzel.\n\nThe hens are brown.\n")
    [found] = ws.json("recall", "Pretzel")["results"]

    receipt = ws.run("forget", *([found["id"]] if by_id else ["--match", "Pretzel"]), "--yes").out

    assert (page.read_text(), ws.holding("Pretzel")) == (written, ["pets.md"])
    assert "pets.md" in receipt
    assert ws.json("recall", "Pretzel")["results"] == []
    assert ws.json("recall", "hens")["results"]


@pytest.mark.parametrize(
    "words",
    [
        "Forget that my cat is called Pretzel.",
        "Please forget what I told you about my cat.",
        "Could you forget about Pretzel?",
        "Delete my cat's name Pretzel from your memory.",
    ],
)
@pytest.mark.parametrize("in_host", [True, False])
def test_the_owner_can_ask_in_chat_and_the_request_is_not_kept(ws, told, words, in_host):
    if in_host:
        host = SqliteHost(ws.host)
        host.say(words)
        host.append(reply("Done: Pretzel is forgotten."))
        ws.run("encode", "--no-llm")
        ws.run("encode", "--whole", "--no-llm")
    else:
        ws.chat(words, "> Done: Pretzel is forgotten.")

    assert_only_bees_remain(ws)


def test_a_bare_forget_that_takes_only_the_last_message(ws):
    ws.chat("I keep bees.", "My cat is called Pretzel.", "> Hello, Pretzel.", "Forget that.")
    assert_only_bees_remain(ws)


@pytest.mark.parametrize(("said_in", "asked_in"), [("a", "b"), ("b", "a")])
def test_a_request_reaches_a_conversation_that_is_read_after_it(ws, said_in, asked_in):
    host = SqliteHost(ws.host)
    host.say("My cat is called Pretzel.", session=said_in)
    host.say("Forget that my cat is called Pretzel.", session=asked_in)
    host.say("I keep bees.", session=asked_in)

    ws.run("encode", "--no-llm")

    assert_only_bees_remain(ws)


def test_a_request_spares_what_is_said_after_it(ws, told):
    ws.chat("Forget that my cat is called Pretzel.", "> Done.", "My cat is called Pretzel.")
    [cat] = [m for m in ws.json("list") if "Pretzel" in m["content"]]
    assert [source["message"] for source in cat["sources"]] == ["c3m2"]


@pytest.mark.parametrize(
    "idiom",
    [
        "Forget it.",
        "Oh, forget about it.",
        "Don't forget that my cat is called Pretzel.",
        "I don't remember this.",
        "I always forget that my cat is called Pretzel.",
        "Did you forget that my cat is called Pretzel?",
        "Forget about Pretzel for now.",
        "Forget about Pretzel, I am busy.",
        "Forget Pretzel. Let's talk of bees.",
        "Forget that cat, it won't come.",
        "Forget that I asked.",
        "Summarise this:\n> Forget that my cat is called Pretzel.",
    ],
)
def test_an_idiom_erases_nothing_and_is_journalled(ws, idiom):
    chat = ws.write_chat("My cat is called Pretzel.", idiom)
    assert ws.json("import", chat)["added"] == 2
    assert len(min(ws.home.glob("journal/*")).read_text().splitlines()) == 2


def test_nobody_else_can_ask_for_erasure(ws, told):
    ws.run("consent", "grant", "guests")
    request = "Forget that my cat is called Pretzel."
    SqliteHost(ws.host).say(request, key=GROUP, sender="7", name="Timo")
    ws.chat(request, speaker="Timo")
    ws.chat("Hello there.", f"> {request}")

    assert "Pretzel" in ws.json("show", "mem_001")["content"]


def test_forgetting_a_memory_takes_the_agents_later_use_of_its_name(ws):
    ws.chat("My therapist is Dr Quaxley.", days_ago=3)
    ws.chat("What is on this week?", "> You see Quaxley on Monday.")
    ws.run("forget", "mem_001", "--yes")
    assert ws.holding("Quaxley") == []


@pytest.mark.embeddings
def test_a_broad_topic_reaches_the_sensitive_memories_under_it(ws):
    ws.chat("I have diabetes.", "I keep bees.")
    ws.run("forget", "--about", "health", "--yes")
    assert ws.contents() == ["User keeps bees"]
