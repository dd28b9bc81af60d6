"""Input past a limit is refused with exit 2, in a process that has too little memory to read it."""

import json
import os
import subprocess
import sys

import pytest

from hippocampus.language import dates, text
from hippocampus.mcp import wire
from hippocampus.openclaw import config_file as host_config
from hippocampus.openclaw.transcripts import jsonl
from hippocampus.privacy import consent
from hippocampus.storage import bounded, config, export_file, index_file, own_notes
from hippocampus.storage.layout import Layout
from hippocampus.transfer.formats import chat_file
from hippocampus.vault import key_files
from tests.support.workspace import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")

# One process for all the cases, since starting it costs more than they do.
CAPPED = """
import io, json, os, resource, sys
from contextlib import redirect_stderr, redirect_stdout
from hippocampus.cli import app, running
import hippocampus.memories.recall, hippocampus.vault.key_files
app.build()
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 200 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for place, source, args in json.loads(sys.argv[1]):
    if place:
        os.rename(place, place + ".kept")
        os.rename(source, place)
    said, sys.stdin = io.StringIO(), open("/dev/zero")
    with redirect_stdout(said), redirect_stderr(said):
        try:
            code = running.run(args)
        except SystemExit as stop:
            code = stop.code
    if place:
        os.replace(place + ".kept", place)
    print(json.dumps([code, said.getvalue()]), flush=True)
"""
GIVEN = object()
DEEP = "[" * 100_000 + "]" * 100_000
TURN = '{"role": "user", "timestamp": 1700000000, "text": '


def past(limit, start=""):
    """A sparse file, which takes no room on the disk."""

    def make(path):
        path.write_text(start)
        os.truncate(path, limit + 1)

    return make


def holding(content):
    return lambda path: path.write_text(content)


def pipe(path):
    os.mkfifo(path)


def endless(path):
    path.symlink_to("/dev/zero")


CONFIG, CONSENT = "memory/hippocampus/config.toml", "memory/hippocampus/consent.json"
INDEX, HOST = "memory/index.json", "../host/openclaw.json"
EXPORT = '{"format": "hippocampus-export", '
# The file of the workspace that is replaced, if any; by what; the command; and what it says.
CASES = [
    (CONFIG, past(config.MAX_BYTES), ["config"], "limit of 256 KiB"),
    (CONFIG, holding(f"owners = {DEEP}"), ["config"], "nested too deeply"),
    (CONFIG, holding("a." * 100_000 + "a = 1"), ["config"], "nested too deeply"),
    (CONFIG, pipe, ["config"], "a pipe or a device"),
    (CONFIG, endless, ["config"], "a pipe or a device"),
    (INDEX, past(index_file.MAX_BYTES), ["list"], "limit of 1 GiB"),
    (INDEX, endless, ["remember", "I keep bees"], "a pipe or a device"),
    (INDEX, pipe, ["list"], "a pipe or a device"),
    (INDEX, holding(f'{{"memories": [], "x": {DEEP[:300]}{DEEP[-300:]}}}'), ["list"], "200 levels"),
    ("", None, ["recall", "--batch"], "line 1, is over the limit of 1 MiB"),
    ("", None, ["recall", "--batch", "--hook"], "limit of 16 MiB"),
    ("", None, ["encode", "--apply", "-"], "limit of 4 MiB"),
    ("", endless, ["senders", "add", "hermes", "--key-file", GIVEN], "over the limit"),
    ("", pipe, ["backup", GIVEN, "--to", "age1"], "a pipe or a device"),
    (INDEX, holding(DEEP), ["list"], "nested too deeply"),
    (HOST, past(host_config.MAX_BYTES), ["encode"], "limit of 16 MiB"),
    (HOST, holding("{a: " + DEEP[:2000]), ["encode"], "nested too deeply"),
    (HOST, holding("{a: 1" + " " * host_config.MAX_JSON5_CHARS + "}"), ["encode"], "over 1 MiB"),
    (HOST, pipe, ["encode"], "a pipe or a device"),
    ("", past(2**33, TURN), ["import", GIVEN], "16 MiB"),
    ("", past(chat_file.MAX_ARRAY_BYTES, f'[{TURN}"hi"}},'), ["import", GIVEN], "256 MiB"),
    ("", holding(TURN + DEEP + "}\n"), ["import", GIVEN], "nested too deeply"),
    ("", past(export_file.MAX_BYTES, EXPORT), ["import", GIVEN], "limit of 16 GiB"),
    ("", holding(f'{EXPORT}"index": {DEEP}}}'), ["import", GIVEN], "damaged"),
    ("", pipe, ["import", GIVEN], "not a file"),
    ("", endless, ["import", GIVEN], "not a file"),
    ("", endless, ["guardians", "submit", GIVEN], "limit of 1 MiB"),
    ("", holding('{"statement":' + DEEP + "}"), ["guardians", "submit", GIVEN], "too deeply"),
    ("", past(key_files.MAX_BYTES), ["guardians", "keygen", GIVEN], "limit of 1 MiB"),
    ("", None, ["guardians", "keygen", "-"], "limit of 1 MiB"),
    ("", None, ["remember", "bees " * 2001], "10,000"),
]


@pytest.mark.slow
def test_input_past_each_limit_is_refused_under_a_memory_cap(ws):
    ws.host.mkdir()
    (ws.host / "openclaw.json").write_text("{}")
    runs = []
    for number, (place, make, args, _) in enumerate(CASES):
        source = ws.folder / f"input{number}"
        if make:
            make(source)
        args = [str(source) if arg is GIVEN else arg for arg in args]
        runs.append([place and str(ws.root / place), str(source), args])
    before = ws.index.read_bytes()

    child = subprocess.run(
        [sys.executable, "-c", CAPPED, json.dumps(runs)],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )

    assert child.returncode == 0, child.stdout + child.stderr
    outcomes = zip(CASES, map(json.loads, child.stdout.splitlines()), strict=True)
    assert [(case, ran) for case, ran in outcomes if ran[0] != 2 or case[-1] not in ran[1]] == []
    assert ws.index.read_bytes() == before


@pytest.mark.parametrize("make", [past(consent.MAX_BYTES), holding(DEEP), pipe])
def test_an_unreadable_consent_record_grants_nothing(ws, make):
    (ws.root / CONSENT).unlink()
    make(ws.root / CONSENT)

    assert "consent record cannot be read" in ws.run("remember", "I keep bees", code=3).err
    assert "consent.json" in ws.run("doctor", code=1).out
    assert ws.contents() == []


def test_a_pipe_is_read_if_it_has_a_writer_and_never_waited_for_if_not(tmp_path, monkeypatch):
    monkeypatch.setattr(bounded, "_SECONDS_FOR_A_WRITER", 0.01)
    pipe(path := tmp_path / "pipe")
    assert bounded.read_given(path, 10) == b""

    with subprocess.Popen(["sh", "-c", "sleep 0.1; printf key"], stdout=subprocess.PIPE) as manager:
        assert bounded.read_given(f"/dev/fd/{manager.stdout.fileno()}", 10) == b"key"


def test_a_note_too_large_to_search_is_named_also_on_erasure(ws):
    past(own_notes.MAX_NOTE_BYTES, "I keep bees ")(ws.root / "memory" / "user" / "huge.md")

    assert own_notes.paths(Layout(ws.root)) == []
    assert "huge.md is over the limit of 8 MiB" in ws.run("consolidate").err
    assert "huge.md" in ws.run("forget", "--match", "bees", "--yes").out


def test_a_query_past_the_limit_is_refused(ws):
    assert "limit of 1 MiB" in ws.run("recall", "bees " * 2**18, code=2).err


def test_marks_piled_on_one_letter_are_cut_and_other_symbols_are_not():
    assert len(text.clean("x" + "\u0301\u0316" * 500_000)) <= 32
    assert text.clean("🐝" * 100 + "─" * 100) == "🐝" * 100 + "─" * 100


def test_a_text_of_dates_keeps_each_preposition():
    resolved, _ = dates.resolve("since yesterday, " * 5_000, dates.date(2026, 3, 19), "past")

    assert resolved == "since 2026-03-18, " * 5_000


def test_the_page_of_limits_gives_those_of_the_code():
    page = (ROOT / "docs/reference/configuration.md").read_text("utf-8").splitlines()
    limits = {
        "`index.json`": index_file.MAX_BYTES,
        "`config.toml`": config.MAX_BYTES,
        "`consent.json`": consent.MAX_BYTES,
        "The host's config": host_config.MAX_BYTES,
        "One of your notes": own_notes.MAX_NOTE_BYTES,
        "One turn": chat_file.MAX_LINE_CHARS,
        "A chat file": chat_file.MAX_ARRAY_BYTES,
        "An export": export_file.MAX_BYTES,
        "One line of the host's": jsonl.MAX_LINE_BYTES,
        "A message to the MCP server": wire.MAX_MESSAGE_BYTES,
        "A key": key_files.MAX_BYTES,
    }
    for name, limit in limits.items():
        row = next(line for line in page if line.startswith(f"| {name}"))
        assert bounded.size_in_words(limit) in row
