"""Paths, locales, time zones and systems make no difference.

These run on Linux. What is particular to macOS or Windows is shown with a stand-in for it.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import pytest

from hippocampus.language.timestamps import in_zone
from hippocampus.openclaw import skill
from hippocampus.openclaw.command import HostError, OpenClaw
from hippocampus.openclaw.transcripts.events import Conversation, Interpreter
from hippocampus.records import shell
from hippocampus.storage import platforms
from hippocampus.storage.paths import is_inside
from tests.support import readings, transcripts
from tests.support.clock import stopped_at
from tests.support.signing import Sender
from tests.support.workspace import COMMAND, Workspace

# Europe's clocks go back at 01:00 UTC on this day.
AUTUMN = datetime(2026, 10, 25, 0, 30, tzinfo=UTC)
NEW_YEAR = datetime(2026, 12, 31, 23, 59, 59, tzinfo=UTC)
AWKWARD = "Zoë's 茶 [1] 100% #a?b=c $HOME"


@pytest.fixture
def local_zone(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("a process cannot change its time zone here")

    def change(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield change
    monkeypatch.undo()
    time.tzset()


def a_day_of_use(folder, moment, monkeypatch):
    """What a user sees of import, a proposal, recall, export, backup and restore."""
    ws, key = Workspace(folder), folder / "my.key"
    folder.mkdir()
    monkeypatch.setenv("WORKSPACE", str(ws.root))
    chat, said = folder / "chat.jsonl", f"{moment - timedelta(minutes=1):%Y-%m-%d %H:%M:%S}"
    turn = {"role": "user", "timestamp": said, "text": "I moved to Málaga yesterday."}
    chat.write_text(json.dumps(turn), "utf-8")
    with stopped_at(moment) as clock:
        ws.run("install", "--yes", "--standalone")
        ws.run("import", chat)
        ws.run("encode", "--no-llm")
        ws.run("consent", "grant", "share")
        sender = Sender(ws)
        receipt = sender.answer(sender.send(event_id="e1", time=said))
        clock.tick(timedelta(hours=1))
        ws.run("backup", folder / "all.age", "--key", key)
        ws.run("restore", folder / "all.age", "--key", key, "--yes")
        ws.run("export", folder / "all.csv")
        ws.run("export", folder / "pages", "--format", "markdown")
        return {
            "receipt": receipt,
            "found": ws.json("recall", "Málaga", "--peek")["results"][0]["content"],
            "core": ws.run("load-core").out,
            "table": (folder / "all.csv").read_bytes(),
            "pages": sorted(path.name for path in (folder / "pages").rglob("*.md")),
        }


@pytest.mark.parametrize(
    ("moment", "zone", "yesterday"),
    [(AUTUMN, "Europe/Oslo", "2026-10-24"), (NEW_YEAR, "Pacific/Kiritimati", "2026-12-30")],
)
def test_an_awkward_path_and_another_zone_change_nothing(
    bare, monkeypatch, local_zone, moment, zone, yesterday
):
    local_zone("UTC")
    plain = a_day_of_use(bare.folder / "plain", moment, monkeypatch)
    local_zone(zone)

    assert a_day_of_use(bare.folder / AWKWARD, moment, monkeypatch) == plain
    assert plain["receipt"] == "accepted"
    assert yesterday.encode() in plain["table"]


def test_the_hour_that_autumn_repeats_keeps_its_order():
    oslo, later = ZoneInfo("Europe/Oslo"), AUTUMN + timedelta(minutes=40)

    assert later.astimezone(oslo) < AUTUMN.astimezone(oslo)  # The trap.
    assert in_zone(AUTUMN, oslo) < in_zone(later, oslo) == later
    assert in_zone(later, oslo).isoformat() == "2026-10-25T02:10:00+01:00"


def test_a_printed_command_is_quoted_for_the_systems_shell():
    argv = [r"C:\Program Files\python.exe", "-m", "hippocampus", "Zoë's ‘$HOME’", "a,b", ""]

    assert shlex.split(shell.join(argv, "darwin")) == argv
    assert shell.join(argv, "win32") == (
        r"& 'C:\Program Files\python.exe' -m hippocampus 'Zoë''s ‘‘$HOME’’' 'a,b' ''"
    )


def test_a_folder_is_known_under_another_spelling(tmp_path, monkeypatch):
    for name in ("work", "WORK", "other"):
        (tmp_path / name).mkdir(exist_ok=True)
    monkeypatch.setattr(Path, "samefile", lambda a, b: str(a).lower() == str(b).lower())

    assert is_inside(tmp_path / "WORK" / "new" / "my.key", tmp_path / "work")
    assert not is_inside(tmp_path / "other" / "my.key", tmp_path / "work")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_an_interpreter_whose_path_is_not_utf_8_is_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", os.fsdecode(b"/home/zo\xeb/python"))

    skill.plan(tmp_path)[0].apply()

    assert (skill.folder(tmp_path) / ".interpreter").read_bytes() == b"/home/zo\xeb/python\n"


def test_the_hosts_turns_keep_their_order_when_the_clocks_go_back(ws):
    interpreter = Interpreter([], ZoneInfo("Europe/Oslo"))
    said = {"first": AUTUMN, "second": AUTUMN + timedelta(minutes=40)}
    events = [transcripts.event("user", text, at=at) for text, at in said.items()]

    with readings.writing(ws) as transaction:
        transaction.journal.add(
            interpreter.turn(one, Conversation("s"), "") for one in events[::-1]
        )

    assert [turn.text for turn in readings.turns_of(ws)] == ["first", "second"]


def test_an_ascii_locale_takes_names_in_any_script(bare, monkeypatch):
    root, target = bare.folder / AWKWARD, bare.folder / "Søren 茶"
    monkeypatch.setenv("WORKSPACE", str(root))
    bare.run("install", "--yes", "--standalone")
    bare.run("remember", "I keep bees in Málaga")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    command = [*COMMAND, "export", target, "--format", "markdown"]
    subprocess.run(command, env=os.environ | ascii_only, check=True, capture_output=True)

    assert len(list(target.rglob("*Málaga*.md"))) == 1


def test_macos_flushes_the_drive_or_falls_back(monkeypatch):
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=Mock(side_effect=[0, OSError()]))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(platforms, "os", plain := Mock())

    platforms.sync(7)
    platforms.sync(8)

    fcntl.fcntl.assert_any_call(7, 51)
    plain.fsync.assert_called_once_with(8)


def test_windows_waits_for_a_reader_but_not_for_ever(monkeypatch):
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(platforms, "time", Mock())
    monkeypatch.setattr(platforms, "os", windows := Mock())
    windows.replace.side_effect = [PermissionError, PermissionError, None]
    platforms.replace("new", "old")
    assert windows.replace.call_count == 3

    windows.replace.side_effect = PermissionError
    with pytest.raises(PermissionError):
        platforms.replace("new", "old")


@pytest.mark.skipif(os.name == "nt", reason="its stand-in for node is a shell script")
def test_no_text_goes_through_a_batch_file(tmp_path):
    host, script = OpenClaw(str(tmp_path / "openclaw.CMD"), tmp_path), "openclaw/openclaw.mjs"
    (tmp_path / "node").write_text('#!/bin/sh\nprintf "%s|" "$@"')
    (tmp_path / "node").chmod(0o700)
    with pytest.raises(HostError, match="batch file"):
        host.run("infer")

    (tmp_path / "node_modules" / "openclaw").mkdir(parents=True)
    (tmp_path / "node_modules" / script).touch()

    assert host.run("a & b").endswith(f"{script}|a & b|")
