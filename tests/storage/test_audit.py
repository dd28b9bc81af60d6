import json

import pytest

from tests.support.transcripts import OWNER

DAMAGE = {
    "edited": lambda lines: [line.replace("revoke", "grant") for line in lines],
    "first removed": lambda lines: lines[1:],
    "middle removed": lambda lines: lines[:2] + lines[3:],
    "last removed": lambda lines: lines[:-1],
    "cut mid-line": lambda lines: [*lines[:-1], lines[-1][:40]],
    "reordered": lambda lines: [lines[1], lines[0], *lines[2:]],
    "repeated": lambda lines: [*lines, lines[-1]],
    "emptied": lambda lines: [],
}


@pytest.fixture
def log(ws):
    ws.chat("My cat is called Pretzel.")
    note = ws.json("seal", "My boat is called Marlin.")["name"]
    ws.run("amend", note, "My boat is called Osprey.", "--why", "repainted", "--author", "Adalind")
    ws.run("consent", "revoke", "model")
    ws.run("consent", "exclude", f"agent:main:telegram:direct:{OWNER}")
    ws.run("consent", "retention", "--days", 30)
    ws.run("forget", "--match", "Pretzel", "--yes")
    return ws.home / "audit.jsonl"


def test_each_decision_is_logged_without_content_or_names(ws, log):
    actions = [json.loads(line)["action"] for line in log.read_text().splitlines()]

    assert actions == [*["grant"] * 3, "seal", "amend", "revoke", "exclusions", "policy", "erase"]
    assert ws.json("audit", "verify") == {"entries": 9, "problem": ""}
    for private in ("pretzel", "boat", "repainted", "adalind", "telegram", "mem_", "c1m0"):
        assert private not in log.read_text().lower()


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_found_and_later_entries_do_not_hide_it(ws, log, damage):
    log.write_text("".join(DAMAGE[damage](log.read_text().splitlines(keepends=True))))

    assert "is broken" in ws.run("audit", "verify", code=1).err
    ws.run("consent", "grant", "guests")
    assert "is broken" in ws.run("audit", "verify", code=1).err


def test_deleting_the_log_together_with_its_head_is_found(ws, log):
    log.unlink()
    (ws.home / "audit.head").unlink()
    assert "missing" in ws.run("audit", "verify", code=1).err


def test_windows_line_endings_are_no_edit(ws, log):
    log.write_bytes(log.read_bytes().replace(b"\n", b"\r\n"))
    assert ws.json("audit", "verify")["problem"] == ""
