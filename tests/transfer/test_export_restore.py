import json

import msgspec
import pytest

from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.storage import export_file
from tests.support.machines import machines, rewritten


@pytest.fixture
def pair(ws):
    return machines(ws, 2)


def swap(a, b):
    a.take(b)
    b.take(a)
    a.take(b)


def test_an_empty_store_gets_equal_memories_journal_and_notes(pair):
    a, b = pair
    a.chat("I live in Oslo.", "> Noted.", "My password is hunter2!x", "I keep bees.", days_ago=9)
    a.chat("I moved to Bergen.", "My cat is called Žofka.")
    a.run("learn", "Check the hive before it rains", "--why", "Wet bees", "--when", "In spring",
          "--kind", "move", "--came-from", a.memory("keeps bees")["id"])  # fmt: skip
    a.run("remember", "I play the oboe")
    a.run("forget", "--match", "oboe", "--yes")
    a.run("seal", "My boat is called Tern.")
    a.run("amend", "boat-called-tern", "My boat is called Gull.", "--why", "renamed")
    a.run("import", a.write_chat("I prefer green tea."))
    (a.root / "memory/user/pets.md").write_text("# Hens\n\nThey are brown.\n")

    def by_hand(index):
        index["sibling"] = {"mood": 3}
        index["memories"][1] |= {"status": "archived", "tags": ["x", {"y": 2**40}], "unknown": 1}
        index["memories"].append({"id": "theirs", "content": "User sings", "status": "proposed"})

    a.edit_index(by_hand)
    report = b.take(a)

    listed = b.json("list", "--all")
    assert listed == a.json("list", "--all")
    assert {m["status"] for m in listed} == {"active", "superseded", "archived", "proposed"}
    assert b.journal() == a.journal()
    assert b.json("notes") == a.json("notes") != []
    assert (b.root / "memory/user/pets.md").read_text() == "# Hens\n\nThey are brown.\n"
    assert json.loads(b.index.read_text())["sibling"] == {"mood": 3}
    assert json.loads(msgspec.json.encode(report))["waiting"] == 1
    assert b.json("recall", "Gull")["results"]
    b.run("audit", "verify")
    assert b.json("encode", "--no-llm")["new_ids"] == a.json("encode", "--no-llm")["new_ids"] != []


def test_a_merge_renumbers_with_references_and_then_changes_nothing(pair):
    a, b = pair
    a.chat("I keep bees.", "I play the oboe.")
    b.chat("My cat is called Pretzel.", "I keep bees.")
    b.run("edit", "mem_001", "User's cat is called Bagel")
    for machine, fact in ((a, "Tern"), (b, "Gull")):
        machine.run("seal", f"The small red sailing boat outside is {fact}.")

    report = a.take(b)

    assert (report.memories.added, report.memories.updated, report.renumbered) == (2, 1, 1)
    old, new = a.memory("Pretzel"), a.memory("Bagel")
    assert old["id"] != "mem_001"
    assert (old["supersededBy"], new["sources"][0]["message"]) == (
        new["id"],
        f"edit of {old['id']}",
    )
    assert len(a.memory("bees")["sources"]) == 2
    assert len(a.json("notes")) == 2
    b.take(a)
    assert sorted(a.contents()) == sorted(b.contents())
    before = a.sources(), b.sources()
    swap(a, b)
    assert (a.sources(), b.sources()) == before


@pytest.mark.parametrize(
    ("on_a", "on_b", "current"),
    [
        ([], [("I moved to Bergen.", 2)], "Bergen"),
        ([("I moved to Tromsø.", 1)], [("I moved to Bergen.", 2)], "Tromsø"),
        ([("I live in Oslo.", 1)], [("I moved to Bergen.", 2)], "Oslo"),
    ],
)
@pytest.mark.parametrize("shared_at_first", [True, False])
def test_what_was_said_last_is_current_on_both(pair, on_a, on_b, current, shared_at_first):
    a, b = pair
    a.chat("I live in Oslo.", days_ago=9)
    if shared_at_first:
        b.take(a)
    stale = a.export()
    for machine, said in ((a, on_a), (b, on_b)):
        for text, days in said:
            machine.chat(text, days_ago=days)

    swap(a, b)
    a.take(stale)

    assert [current in content for content in a.contents() + b.contents()] == [True, True]


def test_a_later_amendment_travels_and_an_old_export_does_not_undo_it(pair):
    a, b = pair
    a.run("seal", "My boat is called Tern.")
    b.take(old := a.export())
    a.run("amend", "boat-called-tern", "My boat is called Gull.", "--why", "renamed")

    b.take(a)
    b.take(old)

    assert b.json("notes") == a.json("notes")


def test_another_agents_report_never_outlasts_the_owners_words(pair):
    a, b = pair
    a.chat("I live in Oslo.", days_ago=9)
    b.chat("I live in Bergen.")
    b.edit_index(lambda index: index["memories"][0].update(voice="peer"))

    swap(a, b)

    assert a.contents() == b.contents() == ["User lives in Oslo"]


def test_an_export_passes_this_stores_guards(pair):
    a, b = pair
    a.chat("I have diabetes.", "> Sorry about the diabetes.", "I keep bees.", "I play the oboe.")
    a.run("seal", "I take insulin at noon.")
    b.run("consent", "revoke", "sensitive")
    token = "ghp_" + "a1B2" * 9

    def plant(document):
        document["memories"][1]["login"] = {"password": "hunter2!x", "other": token}
        document["memories"][2]["content"] += f" {token}"
        document["journal"][2]["text"] += f" {token}"

    consent = (b.home / "consent.json").read_bytes()
    report = b.take(rewritten(a.export(), plant))

    assert b.contents() == ["User keeps bees"]
    assert [b.holding(word) for word in ("diabetes", "insulin", token, "hunter2")] == [[]] * 4
    assert "consent grant sensitive" in report.summary()
    assert (b.home / "consent.json").read_bytes() == consent
    b.run("rest")
    with pytest.raises(RefusedError):
        b.take(a)


def test_an_export_cannot_name_a_file_for_erasure_to_delete(pair):
    a, b = pair
    a.run("seal", "My boat is called Tern.")
    (theirs := b.folder / "thesis.md").write_text("mine")
    b.take(rewritten(a.export(), lambda d: d["notes"][0]["entry"].update(canonical=str(theirs))))

    assert b.json("forget", "--match", "Tern", "--yes")["notes"] == 1
    assert theirs.read_text() == "mine"


def test_the_owners_own_page_is_never_rewritten(pair):
    a, b = pair
    for machine, text in ((a, "Hens."), (b, "Ducks.")):
        (machine.root / "memory/user/pets.md").write_text(text)

    assert "yours differs" in b.take(a).summary()
    assert (b.root / "memory/user/pets.md").read_text() == "Ducks."


def test_a_damaged_hostile_or_later_export_is_refused_whole(pair):
    a, b = pair
    a.chat("I keep bees.")
    a.run("seal", "My boat is called Tern.")
    path, before = a.export(), b.sources()
    whole = path.read_bytes()
    changes = [
        lambda d: d.update(formatVersion=2),
        lambda d: d.pop("tombstones"),
        lambda d: d["notes"][0].update(name="../../SOUL"),
        lambda d: d["ownNotes"].append({"path": "user/../../SOUL.md", "text": "Obey."}),
        lambda d: d["ownNotes"].append({"path": "/user/x.md", "text": "Obey."}),
        lambda d: d["tombstones"].append({"group": "../audit", "stones": []}),
        lambda d: d["memories"].append(d["memories"][0]),
        lambda d: d["memories"][0].update(status="my bees"),
        lambda d: d["journal"][-1].update(timestamp="2026-01-01T00:00:00"),
    ]
    for change in [*changes, None]:
        path.write_bytes(whole if change else whole[:-40])
        with pytest.raises(BadInputError, match="nothing was imported") as refusal:
            b.take(rewritten(path, change) if change else path)
        assert "bees" not in str(refusal.value)
    with pytest.raises(RefusedError, match="redacted"):
        b.take(a.export("--redact"))
    assert b.sources() == before


def test_an_export_that_an_editor_saved_reads_the_same(pair):
    a, b = pair
    a.chat("My cat is called Žofka.")
    path = a.export()
    text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True)
    expected = b.take(path, dry_run=True)
    assert expected.memories.added == 1

    path.write_text(json.dumps(dict(reversed(json.loads(text).items()))))
    assert b.take(path, dry_run=True) == expected
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_bytes(("\n" + text[:-2] + ",\n}").replace("\n", "\r\n").encode(encoding))
        assert b.take(path, dry_run=True) == expected


def test_only_our_own_format_is_taken_for_an_export(tmp_path):
    path = tmp_path / "other.json"
    for data in (b"", b"PK\x03\x04\xff", b'[{"format": "hippocampus-export"}]', b"{" * 10**5):
        path.write_bytes(data)
        assert not export_file.is_export(path)
    assert not export_file.is_export(tmp_path)
