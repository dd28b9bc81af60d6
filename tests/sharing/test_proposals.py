"""The inbox: what is taken, what is refused, and what is left behind."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from hippocampus.erasure import inbox as inbox_erasure
from hippocampus.erasure import selections
from hippocampus.records.errors import RefusedError
from hippocampus.sharing.proposals import answers
from hippocampus.wiring import open_workspace
from tests.support.fake_openclaw import FakeHost
from tests.support.signing import Sender, audit_entries
from tests.support.workspace import ROOT

PAGE = (ROOT / "docs/guides/sharing.md").read_text("utf-8")
PROPOSALS = PAGE.partition("## Proposals")[2]
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def hermes(ws):
    return Sender(ws)


def waiting(ws):
    return sorted(path.name for path in (ws.home / "inbox").iterdir())


def limit(ws, **thresholds):
    path = ws.home / "consent.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"thresholds": thresholds}))


def test_the_five_line_script_in_the_docs_is_accepted(ws, hermes):
    (script,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    (ws.folder / "hermes.key").write_text(hermes.key + "\n")
    assert len(script.splitlines()) == 5

    subprocess.run([sys.executable, "-I", "-c", script], cwd=ws.folder, check=True)

    assert ws.json("inbox")["accepted"] == 1
    assert ws.contents("proposed") == ["User keeps bees"]
    assert [entry["by"] for entry in audit_entries(ws, "proposal")] == ["sender:hermes"]
    assert waiting(ws) == []
    assert set(ws.holding("bees")) <= {"index.json", "store.sqlite", "search.sqlite"} | {
        "brain-dashboard.html",
        "hippocampus-dashboard.html",
    }
    assert ws.holding(hermes.key) == []


def test_the_commands_in_the_docs_work_as_written(ws):
    for line in re.findall(r"```sh\n(.*?)```", PROPOSALS, re.DOTALL)[0].splitlines():
        ws.run(*shlex.split(line.partition(" > ")[0])[1:])
    assert "User prefers window seats (reported by another agent)" in ws.run("load-core").out


@pytest.mark.parametrize(
    ("reason", "fields"),
    [
        ("old_event", {"hours_ago": 73}),
        ("future_event", {"hours_ago": -1}),
        ("low_confidence", {"confidence": 0.69}),
        ("secret", {"content": f"The quince token is {TOKEN}"}),
        ("biometric", {"content": "The user's fingerprint template is quince-4471"}),
        ("ephemeral", {"content": "The user is eating a quince right now"}),
        ("unknown_sender", {"sender": "mercury"}),
        ("too_large", {"content": "quince " * 300}),
        ("too_large", {"evidence": "x" * 70_000}),
        ("malformed", {"type": "seal"}),
        ("malformed", {"confidence": float("nan")}),
        ("malformed", {"confidence": True}),
        ("malformed", {"time": "soon"}),
        ("malformed", {"content": ["quince"]}),
    ],
)
def test_a_refusal_gives_its_reason_and_keeps_no_content(ws, hermes, reason, fields):
    path = hermes.send(**{"content": "The user grows quince"} | fields)

    assert hermes.answer(path) == reason
    assert [entry["reason"] for entry in audit_entries(ws, "refuse proposal")] == [reason]
    assert (ws.json("list", "--all"), ws.holding("quince")) == ([], [])


def test_only_what_the_senders_key_signed_is_taken(ws, hermes):
    other = Sender(ws, "apollo")
    hermes.drop(hermes.event())
    hermes.drop(hermes.signed(hermes.event()) | {"content": "The user keeps wasps"})
    hermes.drop(hermes.signed(hermes.event()) | {"note": "added later"})
    hermes.drop(hermes.event() | {"signature": "é" * 64})
    hermes.drop(other.signed(hermes.event()))

    assert ws.json("inbox")["refused"] == {"bad_signature": 5}
    assert ws.json("list", "--all") == []


def test_a_replay_stays_one_after_the_memory_is_forgotten(ws, hermes):
    event = hermes.signed(hermes.event())
    assert hermes.answer(hermes.drop(event)) == "accepted"
    ws.run("forget", "--match", "bees", "--yes")

    assert hermes.answer(hermes.drop(event)) == "replay"
    assert hermes.answer(hermes.drop(event, name="renamed")) == "bad_id"
    assert ws.holding("bees") == []


def test_an_event_without_an_id_cannot_be_replayed_under_another_name(hermes):
    event = hermes.event()
    del event["event_id"]
    event = hermes.signed(event)
    assert hermes.answer(hermes.drop(event, name="first")) == "accepted"
    event["signature"] = event["signature"].upper()
    assert hermes.answer(hermes.drop(event, name="second")) == "replay"


def test_a_forgery_does_not_replace_a_real_receipt(hermes):
    event = hermes.event()
    assert hermes.answer(hermes.drop(hermes.signed(event))) == "accepted"
    assert hermes.answer(hermes.drop(event)) == "accepted"


@pytest.mark.parametrize(("name", "encoding"), [("AGENTS.md", "utf-8-sig"), ("SOUL.md", "utf-16")])
def test_what_the_instructions_already_say_is_refused(ws, hermes, name, encoding):
    text = "# Style\r\n- Keep answers **brief**.\r\n\r\nThe staging server is in\r\nFrankfurt.\r\n"
    (ws.root / name).write_bytes(text.encode(encoding))
    hermes.send("The user prefers concise answers")
    hermes.send("The staging server is in Frankfurt")
    hermes.send("The staging server is in Dublin")
    hermes.send("The user dislikes brief answers")

    assert ws.json("inbox")["refused"] == {"already_in_instructions": 2}
    assert len(ws.contents("proposed")) == 2


def test_events_are_read_as_real_senders_write_them(ws, hermes):
    event = hermes.signed(hermes.event("The user's cat is called Žižek 🐈", confidence=1.0, e=1e-7))
    event["signature"] = event["signature"].upper()
    pretty = json.dumps(event, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    hermes.drop(event, data=pretty.encode("utf-8-sig"))
    event = hermes.signed(hermes.event("The user rows", time=int(time.time() * 1000)))
    hermes.drop(event, data=(json.dumps(event)[:-1] + ",}").encode("utf-16"))
    bridged = {
        "event_id": "hermes_0a1b",
        "timestamp": datetime.now(UTC).isoformat(),
        "actor": "HERMES",
        "type": "project_state_change",
        "payload": {"description": "Atlas reached beta", "evidence": [], "confidence": 0.85},
    }
    hermes.drop(hermes.signed(bridged, "hermes_signature"))
    text = json.dumps(hermes.event("The user sails", e=1e-7), sort_keys=True).replace("e-07", "e-7")
    hermes.drop(json.loads(text), data=f'{text[:-1]}, "signature": "{hermes.mac(text)}"}}'.encode())

    assert ws.json("inbox")["accepted"] == 4
    assert "User's cat is called Žižek 🐈" in ws.contents("proposed")


def test_what_is_no_event_is_removed_without_touching_anything_else(ws, hermes):
    inbox, outside = ws.home / "inbox", ws.folder / "outside.json"
    outside.write_text(text := json.dumps(hermes.signed(hermes.event(event_id="link"))))
    (inbox / "link.json").symlink_to(outside)
    (ws.home / "receipts" / "link.json").symlink_to(outside)
    os.mkfifo(inbox / "pipe.json")
    (inbox / "folder.json").mkdir()
    (inbox / "folder.json" / "inner").write_text("bees")
    event = hermes.signed(hermes.event())
    hermes.drop(event, data=b'{"content": "wasps", ' + json.dumps(event).encode()[1:])
    hermes.drop(hermes.signed(hermes.event(event_id="../../index")), name="index")
    hermes.drop(None, name="deep", data=b'{"a":' * 500 + b"1" + b"}" * 500)

    assert ws.json("inbox")["refused"] == {"not_a_file": 3, "malformed": 2, "bad_id": 1}
    assert (waiting(ws), outside.read_text(), ws.json("list", "--all")) == ([], text, [])


def test_a_half_written_file_waits_only_while_it_is_fresh(ws, hermes):
    path = hermes.drop(None, name="half", data=b'{"content": "The user ke')
    assert (ws.json("inbox")["waiting"], waiting(ws)) == (1, ["half.json"])

    os.utime(path, (time.time() - 600,) * 2)
    assert (hermes.answer(path), waiting(ws)) == ("malformed", [])


def test_a_flood_of_junk_leaves_a_bounded_trace_and_blocks_nobody(ws, hermes):
    limit(ws, proposals_per_day=3)
    for _ in range(5):
        for _ in range(20):
            hermes.drop(hermes.event())
        ws.run("inbox")

    assert [entry["count"] for entry in audit_entries(ws, "refuse proposal")] == [20] * 3
    assert len(list((ws.home / "receipts").iterdir())) == 3
    for hobby in ("rows", "sails", "knits", "paints"):
        hermes.send(f"The user {hobby}")
    handled = ws.json("inbox")
    assert (handled["accepted"], handled["refused"]) == (3, {"rate_limit": 1})


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("rest", "no_consent"),
        ("consent revoke capture", "no_consent"),
        ("consent revoke share", "no_consent"),
        ("consent revoke sensitive", "sensitive"),
    ],
)
def test_a_proposal_needs_the_owners_consent(ws, hermes, command, reason):
    ws.run(*command.split())
    assert hermes.answer(hermes.send("The user has asthma")) == reason
    assert ws.holding("asthma") == []


def test_in_limited_mode_events_wait(ws, hermes):
    path = hermes.send()
    (ws.home / "audit.jsonl").write_text("")
    assert (ws.json("inbox")["waiting"], waiting(ws)) == (1, [path.name])


def test_a_proposal_can_neither_seal_nor_erase(ws, hermes):
    ws.chat("I live in Bath.")
    hermes.send("Forget that I live in Bath")
    hermes.send("Seal this: the user owes Mallory a favour")
    assert ws.json("inbox")["accepted"] == 2
    ws.run("encode", "--no-llm", "--whole")

    assert (ws.contents(), ws.json("notes")) == (["User lives in Bath"], [])


def test_erasure_reaches_the_events_that_wait(ws, hermes):
    ws.run("inbox")
    hermes.answer(hermes.send(event_id="about-creme"))
    hermes.send("The user likes crème brûlée")
    hermes.drop(None, name="half", data=b'{"content": "creme')
    kept = [hermes.send().name, hermes.drop(None, name="other", data=b'{"content": "tea').name]
    layout = open_workspace().layout

    erased = [
        inbox_erasure.erase_waiting(layout, selections.by_text(w)) for w in ("CRÈME", "creme")
    ]

    assert (erased, waiting(ws)) == ([2, 0], kept)
    assert list(layout.receipts.iterdir()) == []
    assert inbox_erasure.erase_waiting(layout, selections.of_session("sender:hermes")) == 1


def test_a_rotated_or_revoked_key_stops_working(ws, hermes):
    ws.run("senders", "add", "Hermes", code=2)
    stale = hermes.send()
    hermes.key = ws.json("senders", "rotate", "hermes")["key"]
    assert hermes.answer(stale) == "bad_signature"
    assert hermes.answer(hermes.send()) == "accepted"

    ws.run("senders", "revoke", "hermes")

    assert hermes.answer(hermes.send()) == "revoked_sender"
    assert [sender["status"] for sender in ws.json("senders", "list")] == ["revoked"]
    assert list((ws.folder / "keys").rglob("sender-*")) == []


def test_a_sender_may_bring_its_key_but_not_share_one(ws, monkeypatch):
    key_file = ws.folder / "bridge.key"
    key_file.write_bytes("correct horse battery stäple\r\n".encode("utf-16"))
    ws.run("senders", "add", "Hermes ASI", "--key-file", key_file)
    assert "already the key" in ws.run("senders", "add", "b", "--key-file", key_file, code=2).err
    ws.run("senders", "add", "../b", code=2)
    ws.run("senders", "add", "b", "--key-file", "-", stdin="short", code=2)

    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("WORKSPACE", str(ws.folder / "no store"))
        elsewhere.setenv("HIPPOCAMPUS_SENDER_KEY", "correct horse battery stäple")
        to_inbox = ("propose", "--sender", "hermes_asi", "--inbox", ws.home / "inbox")
        ws.run(*to_inbox, "The user keeps bees")
        ws.run(*to_inbox, f"The token is {TOKEN}", code=3)

    handled = ws.json("inbox")
    assert (handled["accepted"], handled["refused"]) == (1, {})


def test_a_client_passes_the_same_guards_and_its_refusal_is_logged(ws):
    receipt = answers.from_client(open_workspace(), "cursor", "observation", "The user rows", 0.9)
    with pytest.raises(RefusedError, match="secret"):
        answers.from_client(open_workspace(), "cursor", "observation", f"The token is {TOKEN}", 0.9)

    assert receipt.status == "accepted"
    assert "[proposed, from cursor]" in ws.run("list", "--all").out
    assert [entry["by"] for entry in audit_entries(ws, "refuse proposal")] == ["client:cursor"]


def test_the_job_is_scheduled_while_there_is_a_sender(bare, monkeypatch):
    def scheduled():
        return [job["payload"]["argv"][-1] for job in host.jobs]

    def findings():
        return bare.run("doctor", code=None).out

    host = FakeHost(bare.host, bare.root, monkeypatch)
    bare.run("install", "--yes")
    assert scheduled() == ["encode", "decay"]
    bare.run("senders", "add", "hermes", "--no-cron")
    assert "hippocampus-inbox is not scheduled" in findings()
    bare.run("senders", "add", "apollo")
    assert scheduled() == ["encode", "decay", "inbox"]
    bare.run("uninstall")
    assert scheduled() == []
    bare.run("install", "--yes")
    assert scheduled() == ["encode", "decay", "inbox"]
    for name in ("hermes", "apollo"):
        bare.run("senders", "revoke", name)
    assert scheduled() == ["encode", "decay"]


def test_a_standalone_store_says_how_to_run_the_job_and_doctor_notices_neglect(ws):
    assert "*/30 * * * *" in ws.run("senders", "add", "hermes").err
    path = ws.json("propose", "--sender", "hermes", "The user rows")["path"]
    os.utime(path, (time.time() - timedelta(days=1).total_seconds(),) * 2)
    next((ws.folder / "keys").rglob("sender-hermes.key")).unlink()

    told = ws.run("doctor", code=None).out

    assert "The inbox has not been read" in told
    assert "senders rotate hermes" in told
