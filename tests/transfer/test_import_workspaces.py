"""An agent's notes, its sessions and other products' memories, as people really have them."""

import io
import json
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hippocampus.transfer.formats import documents, formats, markdown, skips
from hippocampus.transfer.formats.background import Background
from tests.support.histories import chatgpt, iso, journal, jsonl, mem0, save, snapshot, zipped

AGENTS_FILE = """\
# Pebble's Memory

## About Me
- **Name:** Pebble
- Lives on a small server

## About Ingrid
- **Full name:** Ingrid Solhaug
- Wants me to lead with the answer

## About Marta
- **Timezone:** Europe/London
"""
USER = """\
# USER.md - About Your Human

_Learn about the person you're helping. Update this as you go._

- **Name:** Ingrid Solhaug
- **Pronouns:** _(optional)_
- **Location:** Bodø, Norway
- **Notes:** Allergic to sesame

## Dog
- **Name:** Rex

The more you know, the better you can help.
"""
NOTE = """\
# Session: 2025-02-12 09:14:03 UTC

- **Session Key**: agent:main:main
- **Session ID**: 0b1c2d3e
- **Source**: telegram

## Conversation Summary

user: I'm allergic to sesame. Which bread should I buy?
assistant: I love rye. A log would say:
```
user: I live in Oslo.
```
user: thanks
"""
CLAUDE = {
    "conversations_memory": "**Work context**\n\nIngrid is a ferry dispatcher. Ingrid keeps goats.",
    "project_memories": {"p1": "**Purpose**\n\nIngrid is planning a sauna. It will be small."},
    "memory_files": [{"path": "/people/a.md", "content": "---\nname: aksel\n---\n- Lives in Oslo"}],
}
OLD = {"id": "mem_001", "domain": "world", "content": "The ferry leaves at six", "importance": 0.9}
INDEX = {"version": 1, "memories": [OLD | {"created": "2025-02-01", "timesReinforced": 3}]}


def session(*said):
    events = [{"type": "session", "version": 3, "id": "s1", "timestamp": iso(0)}]
    for number, (text, marks) in enumerate(said):
        message = {"role": "user", "content": text, "__openclaw": marks}
        events.append(
            {"type": "message", "id": f"e{number}", "timestamp": iso(number), "message": message}
        )
    return jsonl(events)


def packed(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def domains(ws):
    return {memory["content"]: memory["domain"] for memory in ws.json("list")}


def places(report, kind="skipped_items"):
    return [(Path(skip["file"]).name, skip["entry"]) for skip in report[kind]]


def test_in_an_agents_file_me_is_the_agent(ws):
    ws.run("import", save(ws, AGENTS_FILE, "MEMORY.md"))

    assert domains(ws) == {
        "Agent's name is Pebble": "self",
        "Agent lives on a small server": "self",
        "User's full name is Ingrid Solhaug": "user",
        "User wants the agent to lead with the answer": "user",
        "About Marta: Timezone: Europe/London": "world",
    }


def test_in_a_persons_own_file_me_is_the_owner(ws):
    ws.run("import", save(ws, "# About me\n- Name: Ada\n- I keep bees\n", "bio.md"))

    assert domains(ws) == {"User's name is Ada": "user", "User keeps bees": "user"}


def test_a_person_is_not_taken_for_an_owner_who_has_another_name(ws):
    ws.run("import", save(ws, "- Name: Ada", "USER.md"))
    ws.run("import", save(ws, "## About Marta\n- Lives in Leeds", "MEMORY.md"))

    assert ws.contents() == ["User's name is Ada", "About Marta: Lives in Leeds"]


@pytest.mark.parametrize("name", ["MEMORY.md", "memory/people.md"])
def test_nor_is_one_whom_nothing_marks_as_the_owner(ws, name):
    ws.run("import", save(ws, "## About Marta\n- Lives in Leeds", name))

    assert domains(ws) == {"About Marta: Lives in Leeds": "world"}


def test_a_workspace_gives_standing_facts_with_their_source(ws):
    save(ws, USER, "w/USER.md")
    save(ws, "# IDENTITY.md - Who Am I?\n- **Name:** Pebble\n", "w/IDENTITY.md")
    save(ws, "# People\n- Aksel has the trailer\n", "w/memory/people.md")

    ws.run("import", ws.folder / "w")

    assert {
        m["content"]: (m["sources"][0]["session"], m.get("standing", False))
        for m in ws.json("list")
    } == {
        "User's name is Ingrid Solhaug": ("USER.md", True),
        "User lives in Bodø, Norway": ("USER.md", True),
        "User is allergic to sesame": ("USER.md", True),
        "Dog: Name: Rex": ("USER.md", False),
        "Agent's name is Pebble": ("IDENTITY.md", False),
        "People: Aksel has the trailer": ("memory notes", False),
    }


def test_a_log_is_searchable_and_gives_only_lasting_facts_about_the_owner(ws):
    log = "## Backup\n- **Time:** 03:28\n- Job: nightly\n- User asked why\n- User has asthma\n"

    ws.run("import", save(ws, log, "2025-02-11-log.md"))
    ws.run("encode", "--no-llm")

    assert ws.contents() == ["User has asthma"]
    assert "03:28" in ws.run("recall", "backup time").out


def test_a_sentence_is_not_lost_to_the_question_after_it(ws):
    ws.run("import", save(ws, "- Has asthma. Should I ask about it? Not sure.", "MEMORY.md"))

    assert ws.contents() == ["User has asthma"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_session_note_is_a_transcript(ws, newline):
    ws.run("import", save(ws, NOTE.replace("\n", newline), "2025-02-12-bread.md"))
    ws.run("encode", "--no-llm")

    assert [text[:12] for text in journal(ws)] == ["I'm allergic", "> I love rye", "thanks"]
    assert ws.contents() == ["User is allergic to sesame"]


@pytest.mark.parametrize("key", ["telegram:group:-5", "telegram:direct:2002", "cron:job"])
def test_a_session_note_of_someone_elses_chat_is_not_the_owners(ws, key):
    ws.run("config", "owners", "telegram:1001")

    ws.run("import", save(ws, NOTE.replace("main:main", f"main:{key}")))

    assert journal(ws) == []


def test_what_was_erased_when_a_note_was_read_as_a_list_stays_out(ws, monkeypatch):
    path = save(ws, NOTE, "2025-02-12-bread.md")
    with monkeypatch.context() as earlier:
        earlier.setattr(formats.session_note, "fits", lambda _: False)
        ws.run("import", path)
    ws.run("forget", "--match", "sesame", "--yes")

    assert ws.json("import", path)["added"] == 1
    assert ws.holding("sesame") == []


def test_only_the_owners_words_in_a_session_are_the_owners(ws):
    said = session(
        ("I keep goats.", {"senderId": "1", "senderIsOwner": True}),
        ("I keep wasps.", {"senderId": "2", "senderIsOwner": False}),
        ("[cron:1 job] I keep time.", {}),
    )

    report = ws.json("import", save(ws, said))

    assert journal(ws) == ["I keep goats."]
    assert places(report, "left_out_items") == [("data", "message e1"), ("data", "message e2")]


@pytest.mark.parametrize("key", ["irc:group:#books", "subagent:1"])
def test_the_hosts_list_says_which_sessions_are_not_private(ws, key):
    listed = {f"agent:main:{key}": {"sessionId": "s1"}}
    members = {"s/s1.jsonl": session(("I keep wasps.", {})), "s/sessions.json": listed}

    assert ws.json("import", zipped(ws, members))["added"] == 0


def test_a_note_of_a_session_that_was_read_is_not_read_again(ws):
    save(ws, session(("I keep goats.", {})), "w/agents/s1.jsonl")
    save(ws, NOTE.replace("0b1c2d3e", "s1"), "w/memory/2025-02-12.md")

    assert ws.json("import", ws.folder / "w")["skipped"] == {"read from its transcript": 3}


@pytest.mark.parametrize("content", [CLAUDE, [CLAUDE]])
def test_claudes_memories_are_about_the_person_that_they_name(ws, content):
    ws.run("import", save(ws, content))

    assert ws.contents() == [
        "User is a ferry dispatcher",
        "User keeps goats",
        "User is planning a sauna. It will be small",
        "aksel: Lives in Oslo",
    ]


def test_an_old_index_keeps_its_domains_dates_and_counts(ws):
    ws.run("import", save(ws, INDEX))

    [memory] = ws.json("list")
    assert (memory["content"], memory["domain"]) == ("The ferry leaves at six", "world")
    assert (memory["created"], memory["timesReinforced"]) == ("2025-02-01", 3)


def test_an_unreadable_date_in_an_index_is_reported(ws):
    index = {"memories": [OLD | {"created": "last spring"}]}

    assert "created" in ws.run("import", save(ws, index)).err


def test_the_stores_own_index_and_notes_are_not_imported(ws):
    ws.chat("I keep bees.")
    (ws.root / "memory/user").mkdir(exist_ok=True)
    (ws.root / "memory/user/food.md").write_text("- Likes tea")
    (ws.root / "memory/people.md").write_text("- Aksel sails")

    assert ws.json("import", ws.root)["added"] == 1
    assert "own index" in ws.run("import", ws.root / "memory/index.json", code=2).err


def test_an_old_copy_of_this_index_does_not_undo_an_erasure(ws):
    ws.chat("I am allergic to quince.")
    copy = shutil.copy(ws.root / "memory/index.json", ws.folder / "copy.json")
    ws.run("forget", "mem_001", "--yes")

    assert ws.json("import", copy)["left_out"] == {"erased": 1}
    assert ws.holding("quince") == []


@pytest.mark.parametrize(
    "content",
    [
        {"memories": [{"id": "m", "text": "Keeps goats", "metadata": {"created_at": iso(0)}}]},
        [{"id": "m", "payload": {"data": "Keeps goats", "created_at": iso(0)}}],
    ],
)
def test_mem0s_other_shapes_are_read(ws, content):
    ws.run("import", save(ws, content))

    assert [(m["content"], m["created"]) for m in ws.json("list")] == [
        ("User keeps goats", iso(0)[:10])
    ]


@pytest.mark.parametrize(
    ("name", "content", "word"),
    [
        ("USER.md", USER, "sesame"),
        ("note.md", NOTE, "sesame"),
        ("memories.json", CLAUDE, "goats"),
        ("index.json", INDEX, "ferry"),
        ("s1.jsonl", session(("I keep goats.", {})), "goats"),
    ],
    ids=lambda value: str(value)[:9],
)
def test_a_second_import_changes_nothing_and_undoes_no_erasure(ws, name, content, word):
    path = save(ws, content, name)
    ws.run("import", path)
    before = snapshot(ws)
    ws.run("import", path)
    assert snapshot(ws) == before
    assert ws.holding(word)

    ws.run("forget", "--match", word, "--yes")
    ws.run("import", path)

    assert ws.holding(word) == []


def test_every_skip_is_named_by_its_place_and_not_its_text(ws):
    save(ws, "<!-- a\nb -->\n- Likes tea\n\n## Passwords\n- hunter2x9\n", "w/MEMORY.md")
    save(ws, [mem0("Likes jam"), mem0("Smokes", state="deleted")], "w/facts")
    save(ws, session(("Hello.", {})) + "{torn\n", "w/s1.jsonl")
    (ws.folder / "w/link").symlink_to(save(ws, "Be kind.", "w/SOUL.md"))

    report, text = ws.json("import", ws.folder / "w"), ws.run("import", ws.folder / "w").out

    assert sorted(places(report)) == [
        ("MEMORY.md", "line 6"),
        ("SOUL.md", ""),
        ("facts", "entry 2"),
        ("link", ""),
        ("s1.jsonl", "line 3"),
    ]
    assert f"credentials.\n  {ws.folder.resolve()}/w/MEMORY.md, line 6" in text
    assert "hunter2x9" not in text + json.dumps(report)


def test_past_a_limit_skips_are_only_counted(monkeypatch, tmp_path):
    monkeypatch.setattr(skips, "MAX_NAMED", 25)
    (path := tmp_path / "MEMORY.md").write_text("- [ ] Ring\n" * 30)
    background = Background(datetime.now(UTC))

    assert list(markdown.read(documents.of_file(path), background)) == []

    found = background.skips
    assert len(found.named) == 25
    assert "line 20\n  and 10 more" in skips.listing("Skipped", found.counts, found.named)


def test_a_zip_of_zips_opens_to_a_limit_and_past_a_damaged_one(ws):
    talk = packed({"conversations.json": json.dumps([chatgpt("a", "I keep bees.")])})
    deep = packed({"b.zip": packed({"c.zip": talk})})
    path = zipped(ws, {"Activity/a.zip": deep, "Activity/b.zip": talk[:40], "Activity/c.zip": talk})

    done = ws.run("import", path, code=1)

    assert journal(ws) == ["I keep bees."]
    assert "a.zip: b.zip: c.zip" in done.out
    assert "Activity/b.zip is a damaged" in done.err


def test_inner_zips_share_one_limit_on_size(ws, monkeypatch):
    monkeypatch.setattr(documents, "MAX_ZIP_BYTES", 15_000)
    inner = packed({"MEMORY.md": "- Likes tea" + " " * 10_000})

    done = ws.run("import", zipped(ws, {"a.zip": inner, "b.zip": inner}), code=1)

    assert "expands" in done.err
    assert ws.contents() == ["User likes tea"]


def test_a_zip_that_lists_too_many_files_is_refused(ws, monkeypatch):
    monkeypatch.setattr(documents, "MAX_WHOLE_BYTES", 1_000)
    inner = packed({str(number): "" for number in range(50)})

    assert "too many files" in ws.run("import", zipped(ws, {"a.zip": inner}), code=2).err
