"""Consolidation, review, reflection and variety."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.workspace import COMMAND, FIXTURES


def plant(ws, *contents, days_ago=0):
    """Memories as a hand edit or 3.9.0 would leave them, which no decider has compared."""
    index = json.loads(ws.index.read_text())
    for number, content in enumerate(contents):
        said = datetime.now(UTC) - timedelta(days=days_ago, minutes=len(contents) - number)
        source = {"message": f"m{number}", "session": "s", "timestamp": said.isoformat()}
        record = {"content": content, "importance": 0.8, "created": str(said.date())}
        index["memories"].append(record | {"sources": [source]})
    ws.index.write_text(json.dumps(index))
    ws.run("repair")


def daily_note(ws, text):
    (ws.root / "memory" / f"{datetime.now(UTC).date()}.md").write_text(text)


def test_duplicates_are_previewed_then_merged_with_every_source(ws):
    plant(ws, "User loves jazz", "User is a big fan of jazz", "User loves opera")
    before = ws.index.read_bytes()
    assert ws.json("consolidate")["merges"] == [["mem_001", "mem_002"]]
    assert ws.index.read_bytes() == before
    ws.run("consolidate", "--yes")
    jazz, opera = ws.json("list")
    assert [source["message"] for source in jazz["sources"]] == ["m0", "m1"]
    assert opera["content"] == "User loves opera"
    assert "What changed" not in ws.run("load-core").out


def test_contradictions_and_archive_candidates_are_only_reported(ws):
    plant(ws, "User lives in Bath", "User lives in Turin")
    plant(ws, "User likes kites", days_ago=160)
    found = ws.json("consolidate", "--yes")
    assert found["contradictions"] == [["mem_001", "mem_002"]]
    assert found["archive_candidates"] == ["mem_003"]
    assert len(ws.contents()) == 3


def test_facts_in_daily_notes_are_proposed_once_and_stay_out_of_the_core(ws):
    ws.chat("I love jazz.")
    daily_note(
        ws,
        "# Today\n- The user prefers trains to planes.\n- User loves jazz\n- User asked "
        "for a poem\n"
        "- User's wifi password is Otter-88-quince\n- Restarted the gateway\n",
    )
    ws.run("consolidate", "--yes")
    assert ws.contents("proposed") == ["User prefers trains to planes"]
    assert "trains" not in ws.run("load-core").out
    ws.run("forget", "mem_002", "--yes")
    assert ws.json("consolidate")["from_daily_notes"] == []


def test_a_daily_note_does_not_bring_back_what_was_forgotten(ws):
    daily_note(ws, "- User works at Quillfeather\n")
    assert ws.json("consolidate")["from_daily_notes"] == ["User works at Quillfeather"]
    ws.run("forget", "--match", "Quillfeather", "--yes")
    assert ws.json("consolidate")["from_daily_notes"] == []


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_review_settles_each_kind_with_one_key(ws):
    import pty
    import termios

    daily_note(ws, "- User prefers trains to planes\n")
    ws.run("consolidate", "--yes")
    plant(ws, "User lives in Bath", "User lives in Turin", "User likes kites")
    ws.chat("Seal this: my editor is Vim.", days_ago=2)
    ws.chat("My editor is Zed.")
    index = json.loads(ws.index.read_text())
    index["memories"][3]["confirmed"] = str(datetime.now(UTC).date() - timedelta(days=175))
    ws.index.write_text(json.dumps(index))
    waiting = [item["kind"] for item in ws.json("review")]
    assert waiting == ["proposed", "conflicting", "stale", "expiring"]

    keyboard, terminal = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "review"], stdin=terminal, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        for key in b"anar":
            shown = b""
            while not shown.endswith(b"[q]uit "):
                shown += (more := process.stdout.read(1))
                assert more, shown
            # A key typed before the terminal is in raw mode is thrown away.
            while termios.tcgetattr(terminal)[3] & termios.ICANON:
                assert process.poll() is None
            os.write(keyboard, bytes([key]))
        assert b"Nothing more needs you" in process.stdout.read()
    os.close(keyboard)
    os.close(terminal)

    assert ws.json("review") == []
    assert ws.contents("superseded") == ["User lives in Bath"]
    assert "User prefers trains to planes" in ws.contents()
    assert [note["text"] for note in ws.json("notes")] == ["User's editor is Zed"]


def test_reflection_asks_only_about_what_really_changed(ws):
    ws.chat("I live in Bath.", "We decided to paint the hall green.", days_ago=30)
    assert ws.json("reflect") == []
    ws.chat("I moved to Turin.")
    assert ws.json("reflect") == [
        '"User lives in Bath" became "User moved to Turin". What else assumed the old one?'
    ]


def test_a_changed_core_fact_is_announced_without_its_old_value(ws):
    ws.chat("I live in Bath.", days_ago=30)
    ws.chat("I moved to Turin.")
    core = ws.run("load-core").out
    assert "Turin" in core.partition("## What changed")[2]
    assert "Bath" not in core


def crowd(ws, crowding):
    ws.chat(*(f"Remember that my chess opening C{n} is sharp." for n in range(crowding)))
    ws.chat("I love jazz.", "I adore otters.", "I prefer trains.", "I hate olives.")


def test_one_topic_cannot_take_over_the_core(ws):
    ws.run("config", "core_chars", 800)
    crowd(ws, 30)
    core = ws.run("load-core").out
    assert len(core) <= 800
    assert all(word in core for word in ("jazz", "otters", "trains", "olives", "opening C"))
    assert 'one topic, "chess", was taking over' in core

    ws.chat("Remember that my chess opening C3 is sharp.", "I love jazz.")
    repeated = {m["content"]: m["importance"] for m in ws.json("list") if len(m["sources"]) == 2}
    assert repeated == {"User's chess opening C3 is sharp": 0.9, "User loves jazz": 0.88}


@pytest.mark.parametrize(("flags", "crowded"), [([], False), (["--strict"], True)])
def test_strict_mode_asks_for_more_variety(bare, flags, crowded):
    bare.run("install", "--yes", "--standalone", *flags)
    crowd(bare, 8)
    assert ("taking over" in bare.run("load-core").out) is crowded


def test_an_allergy_that_3_9_0_stored_is_standing_after_the_upgrade(bare):
    bare.index.parent.mkdir(parents=True)
    bare.index.write_bytes((FIXTURES / "legacy" / "healthy" / "index.json").read_bytes())
    bare.run("install", "--yes", "--standalone")
    assert [m["content"] for m in bare.json("list") if m.get("standing")] == [
        "User is allergic to walnuts"
    ]
