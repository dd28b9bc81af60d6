"""What an import of another product's history does to the store."""

import os
import random
from datetime import UTC, datetime
from unittest.mock import ANY

import pytest

from hippocampus.storage import state
from hippocampus.transfer import history
from hippocampus.transfer.formats import documents, markdown
from hippocampus.transfer.formats.background import Background
from tests.support import stored
from tests.support.histories import START, chatgpt, journal, jsonl, mem0, save, snapshot, uid

HOME = chatgpt("home", "I live in Utrecht.", "> A fine city.")
PETS = chatgpt("pets", "My cat is called Fig.", "> Sweet.", day=3)
NOTES = """\
# MEMORY.md - Long-Term Memory

_Curated by the assistant._

Last updated: 2025-01-01

## Preferences
- Prefers window seats
- **Timezone:** Europe/Lisbon
- The user is allergic to
  hazelnuts.
- [ ] Ask about the boiler

## Credentials
- router: admin / hunter2x9

## Pets
- Rex
  - Is a greyhound

## People
### Marta
- Lives in Leeds

## 2025-03-09
- Backups run at night

```sh
- not a fact
```
"""


def take(ws, content, name="data"):
    report = ws.json("import", save(ws, content, name))
    ws.run("encode", "--no-llm")
    return report


def test_a_later_export_adds_only_what_is_new(ws):
    take(ws, [HOME])
    before = snapshot(ws)
    assert ws.json("import", ws.folder / "data")["added"] == 0
    assert snapshot(ws) == before

    longer = chatgpt("home", "I live in Utrecht.", "> A fine city.", "I work at a bakery.")
    report = take(ws, [PETS, longer])

    assert (report["added"], report["already_known"]) == (3, 2)
    home = next(memory for memory in ws.json("list") if "Utrecht" in memory["content"])
    assert (home["created"], home["timesReinforced"]) == ("2025-02-19", 1)
    assert [(s["session"], s["message"]) for s in home["sources"]] == [("home", uid("home", 0))]


@pytest.mark.parametrize("kind", ["export", "facts", "own"])
def test_a_dry_run_writes_nothing_and_gives_the_same_counts(ws, kind):
    said = ["I keep bees.", "Off the record, I smoke.", "> Noted.", "I sail.", "Forget that."]
    take(ws, [HOME])
    path = {
        "export": lambda: save(ws, [HOME, PETS, PETS, chatgpt("c", *said)]),
        "facts": lambda: save(ws, NOTES + "- User lives in Ghent\n"),
        "own": lambda: ws.write_chat(*said),
    }[kind]()
    before = snapshot(ws)

    preview = ws.json("import", path, "--dry-run")

    assert snapshot(ws) == before
    assert preview["added"]
    apart = {"dry_run": None, "confirmations": None}
    assert preview | apart == ws.json("import", path) | apart


def test_history_passes_the_guards(ws):
    ws.run("consent", "revoke", "sensitive", "--keep")
    said = ["My wifi password is hunter2x9.", "> So hunter2x9, got it.", "I have diabetes."]
    take(ws, [chatgpt("a", *said, "Off the record, I sold the boat.", "> Which boat?")])
    report = take(ws, [mem0("Has diabetes"), mem0("Wifi password is hunter2x9"), mem0("Likes tea")])

    assert report["left_out"] == {"sensitive": 1, "holds a secret": 1}
    assert ws.contents() == ["User likes tea"]
    assert ws.holding("hunter2x9") == ws.holding("diabetes") == ws.holding("boat") == []


def test_another_assistants_promise_is_not_this_agents(ws):
    take(ws, [chatgpt("a", "Check first.", "> From now on I will check the paths first.")])

    assert (len(journal(ws)), ws.contents()) == (2, [])


def test_without_consent_nothing_is_imported(ws):
    ws.run("consent", "revoke", "capture", "--keep")

    ws.run("import", save(ws, [HOME]), code=3)


def test_an_erasure_during_the_reading_is_honoured(ws, monkeypatch):
    take(ws, [HOME])
    read, erasures = history._Import.read, [("forget", "--match", "Utrecht", "--yes")]

    def interrupted(*args, **options):
        read(*args, **options)
        if erasures:
            ws.run(*erasures.pop())

    monkeypatch.setattr(history._Import, "read", interrupted)
    take(ws, [HOME, PETS])

    assert ws.holding("Utrecht") == []
    assert ws.holding("called Fig")


def test_an_old_request_to_forget_keeps_its_subject_out_but_erases_nothing(ws):
    ws.chat("My cat is called Fig.", days_ago=3000)
    asked = chatgpt("c", "I sail a ketch.", "> Nice.", "Forget that.", "> Done.", day=4)
    topic = chatgpt("d", "Forget that my cat is called Fig.", "> Done.", day=5)

    report = take(ws, [topic, asked, PETS, HOME])

    assert report["left_out"]["withdrawn by a request to forget"] == 4
    assert journal(ws) == ["My cat is called Fig.", "I live in Utrecht.", "> A fine city."]
    assert ws.contents() == ["User's cat is called Fig", "User lives in Utrecht"]
    assert take(ws, [PETS])["added"] == 0


def test_a_request_that_covers_an_earlier_import_is_reported(ws):
    take(ws, [PETS])
    later = [PETS, chatgpt("d", "Forget that my cat is called Fig.", day=5)]

    assert "hippocampus forget" in ws.run("import", save(ws, later)).err
    assert ws.contents() == ["User's cat is called Fig"]


def test_an_old_remember_this_makes_a_memory_and_seals_nothing(ws):
    for _ in range(2):
        take(ws, [chatgpt("a", "Remember this: my locker is 4417.")])

    assert [(m["content"], m["timesReinforced"]) for m in ws.json("list")] == [
        ("User's locker is 4417", 1)
    ]
    assert ws.json("notes") == []


@pytest.mark.parametrize("long_bytes", [500, 3_000, history.BYTES_PER_COMMIT])
def test_the_journal_is_in_order_however_much_one_commit_holds(ws, monkeypatch, long_bytes):
    monkeypatch.setattr(history, "BYTES_PER_COMMIT", long_bytes)
    talks = [chatgpt(f"c{n}", f"Entry {n}.", f"> Reply {n}.", day=n / 4) for n in range(24)]
    shuffled = random.Random(1).sample(talks, len(talks))

    ws.run("import", save(ws, shuffled[:10]))
    assert ws.json("import", save(ws, shuffled))["already_known"] == 20

    assert journal(ws) == [text for n in range(24) for text in (f"Entry {n}.", f"> Reply {n}.")]
    assert ws.json("status")["waiting"] == 24


def test_one_encode_works_through_a_backlog(ws, monkeypatch):
    monkeypatch.setattr(state, "MAX_WAITING", 2)
    towns = ["Utrecht", "Ghent", "Lyon", "Porto", "Turin"]
    talks = [chatgpt(town, f"I live in {town}.", day=day) for day, town in enumerate(towns)]
    ws.run("import", save(ws, talks))
    assert len(stored.state(ws)["waiting"]) == 2
    assert ws.json("status")["waiting"] == 5

    encoded = ws.json("encode", "--no-llm")

    assert (encoded["signals_decided"], encoded["waiting"]) == (5, 0)
    assert ws.contents() == ["User lives in Turin"]


@pytest.mark.parametrize(
    "wrap",
    [list, jsonl, lambda rows: {"results": rows, "relations": []}, lambda rows: {"memories": rows}],
)
def test_mem0_entries_become_dated_memories(ws, wrap):
    said = ["Is vegetarian", "Name is Sam", "I keep bees", "Meetings are on Mondays"]
    gone = {"id": "9", "content": "Smokes", "state": "deleted", "created_at": START}

    report = ws.json("import", save(ws, wrap([*map(mem0, said), gone])))

    assert ws.contents() == [
        "User is vegetarian",
        "User's name is Sam",
        "User keeps bees",
        "Meetings are on Mondays",
    ]
    first = ws.json("list")[0]
    assert (first["created"], first["sources"][0]["message"]) == ("2025-02-19", uid(said[0]))
    assert (report["memories"], report["skipped"]) == (4, {"deleted, paused or expired in mem0": 1})


def test_an_imported_fact_is_not_passed_off_as_the_owners_words(ws):
    take(ws, [mem0("Keeps bees on the roof")])

    assert "imported from mem0" in ws.run("recall", "bees on the roof").out


def test_an_imported_fact_yields_to_the_owners_words_that_are_encoded_after_it(ws):
    ws.run("import", ws.write_chat("I live in Porto.", days_ago=3000))
    take(ws, [mem0("Lives in Leeds")])
    ws.run("encode")

    assert (ws.contents(), ws.contents("proposed")) == (
        ["User lives in Porto"],
        ["User lives in Leeds"],
    )


def test_a_mem0_entry_gains_its_subject_and_its_date(ws):
    take(ws, [mem0("Planning a trip to Japan tomorrow"), mem0("Sister lives in Porto")])

    assert ws.contents() == [
        "User is planning a trip to Japan on 2025-02-20",
        "User's sister lives in Porto",
    ]


def test_among_several_mem0_users_none_is_taken_for_the_owner(ws):
    take(ws, [mem0("Lives in Leeds", user_id="ann"), mem0("Lives in Ghent", 1, user_id="bo")])

    assert ws.contents() == ["ann: Lives in Leeds", "bo: Lives in Ghent"]


def test_an_updated_entry_supersedes_its_old_wording(ws):
    take(ws, [mem0("Likes tea")])
    take(ws, [mem0("Likes green tea with honey", 2, id=uid("Likes tea"))])

    assert (ws.contents(), ws.contents("superseded")) == (
        ["User likes green tea with honey"],
        ["User likes tea"],
    )


def test_an_imported_fact_yields_to_the_owners_own_words(ws):
    take(ws, [HOME, PETS])

    report = take(ws, [mem0("Lives in Ghent", 9), mem0("Lives in Lyon", -9), mem0("Is a nurse")])
    take(ws, [mem0("User's cat is called Fig", 9)])

    assert report["proposed"] == 1
    assert ws.contents("proposed") == ["User lives in Ghent"]
    assert ws.contents("superseded") == ["User lives in Lyon"]
    assert [m["timesReinforced"] for m in ws.json("list")] == [1, 1, 1]


def test_the_owner_can_supersede_an_imported_fact(ws):
    take(ws, [mem0("Lives in Ghent")])
    ws.chat("I live in Lyon now.")

    assert ws.contents("superseded") == ["User lives in Ghent"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_bullet_keeps_the_subject_of_its_heading(ws, encoding):
    ws.run("import", save(ws, NOTES.replace("\n", "\r\n"), encoding=encoding))

    assert {m["content"]: m["created"] == "2025-03-09" for m in ws.json("list")} == {
        "Backups run at night": True,
        "User prefers window seats": False,
        "User's timezone is Europe/Lisbon": False,
        "User is allergic to hazelnuts": False,
        "Pets, Rex: Is a greyhound": False,
        "People, Marta: Lives in Leeds": False,
    }


def test_a_folder_gives_its_memory_notes_and_not_its_other_markdown(ws):
    save(ws, "- 09:15 User adopted a greyhound\n- User asked for the time\n", "w/2025-04-01.md")
    save(ws, "# Memory\n[[Tea]] is in the top cupboard\n", "w/notes.md")
    save(ws, "# Project\n- Uses Django\n", "w/README.md")

    ws.run("import", ws.folder / "w")

    assert [(m["content"], m["created"]) for m in ws.json("list")] == [
        ("User adopted a greyhound", "2025-04-01"),
        ("[[Tea]] is in the top cupboard", ANY),
    ]


@pytest.mark.parametrize(
    ("page", "entries"),
    [
        ("Marta\n=====\n• Keeps bees\n", ["Marta: Keeps bees"]),
        ("1. Rex\n  - Is a\n    greyhound\n", ["Rex: Is a greyhound"]),
        ("**Name:** Ada\n**Zone:** UTC\n---\n", ["Name: Ada", "Zone: UTC"]),
        ("- # of cats: 2\n- Likes tea\n", ["# of cats: 2", "Likes tea"]),
        ("| Pet | Age |\n|---|---|\n| `Fig` | 3 |\n", ["Pet: Fig; Age: 3"]),
        ("> - quoted\n\n~~~\n- code\n~~~\n<!-- - hidden -->\n    Likes tea\n", ["Likes tea"]),
    ],
)
def test_markdown_is_split_into_entries_under_their_topics(tmp_path, page, entries):
    (path := tmp_path / "MEMORY.md").write_text(page, "utf-8")

    found = markdown.read(documents.of_file(path), Background(datetime.now(UTC)))

    assert [statement.turn().text for statement in found] == entries


def test_the_store_is_not_fed_back_into_itself(ws):
    ws.run("import", ws.write_chat("I keep bees."))
    ws.run("preprocess")
    (ws.root / "MEMORY.md").write_text("- Likes tea\n")

    assert ws.json("import", ws.root)["formats"] == {"markdown": 1}


@pytest.mark.parametrize("by", ["words", "id"])
def test_what_was_forgotten_does_not_come_back(ws, by):
    save(ws, [HOME], "all/chat")
    save(ws, [mem0("Likes quince")], "all/facts")
    notes = save(ws, NOTES, "all/MEMORY.md")
    ws.run("import", ws.folder / "all")
    ws.run("encode", "--no-llm")
    words = ["Utrecht", "quince", "hazelnuts"]
    for word in words:
        [memory] = [m["id"] for m in ws.json("list") if word in m["content"]]
        ws.run("forget", *(["--match", word] if by == "words" else [memory]), "--yes")

    save(ws, [mem0("Likes quince jam", 5, id=uid("Likes quince"))], "all/facts")
    notes.write_text(NOTES + "\n- Plays the oboe\n")
    os.utime(notes, (START, START))
    report = ws.json("import", ws.folder / "all")
    ws.run("encode", "--no-llm")

    assert report["added"] == 1
    assert [word for word in words if ws.holding(word)] == []


def test_our_own_export_is_restored_and_still_knows_the_facts_that_were_read(ws, monkeypatch):
    notes = save(ws, "- Likes tea\n- Likes quince\n", "MEMORY.md")
    ws.run("import", notes)
    ws.run("forget", "--match", "quince", "--yes")
    exported = save(ws, ws.run("export").out)
    monkeypatch.setenv("WORKSPACE", str(ws.folder / "other"))
    ws.run("install", "--yes", "--standalone")

    assert ws.json("import", exported)["memories"]["added"] == 1

    again = ws.json("import", notes)
    assert (again["already_known"], again["left_out"]) == (1, {"erased": 1})
    assert ws.contents() == ["User likes tea"]
