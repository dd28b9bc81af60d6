"""What the plugin asks for unprompted: capture, jobs, health and set-up."""

import errno
import json
import shutil
from types import SimpleNamespace

import pytest

from hippocampus.memories import editing
from tests.support.transcripts import reply

CAPTURE = {"action": "capture", "lends_model": True}
BRIEFING = {"id": "j1", "name": "Morning briefing", "private": True}
DIGEST = {"id": "j2", "name": "Club digest", "private": False}


def answer_with(quote, fact):
    decision = {"signal": 1, "action": "create", "quote": quote, "fact": fact}
    return {"text": json.dumps({"decisions": [decision]}), "tokens": 9}


def test_capture_has_the_plugin_ask_the_model(chat):
    chat.transcripts.say("I keep bees.")

    question, done = chat.ask(CAPTURE, answer_with("I keep bees.", "User keeps some bees"))

    assert "I keep bees." in question["ask"]["task"]
    assert "1 new memory" in done["text"]
    assert chat.ws.contents() == ["User keeps some bees"]


@pytest.mark.parametrize("limit", [("config", "daily_calls", "0"), ("rest",)])
def test_capture_calls_no_model_past_the_daily_cap_or_while_paused(chat, limit):
    chat.transcripts.say("I keep bees.")
    chat.ws.run(*limit)

    (done,) = chat.ask(CAPTURE)

    assert "ask" not in done
    assert chat.ws.contents() == []


def test_a_model_that_keeps_failing_is_a_problem_until_it_answers(chat):
    chat.transcripts.say("I keep bees.")
    failure = {"failure": "it timed out"}

    ends = chat.ask(*[CAPTURE, failure] * 3)[1::2]

    assert ["problems" in end for end in ends] == [False, False, True]
    assert "gave no answer (it timed out); check its key" in ends[-1]["problems"]["encode"]
    assert "keeps failing" in chat.memory("status")
    assert "problems" not in chat.ask(CAPTURE, answer_with("I keep bees.", "User keeps bees"))[-1]
    assert chat.ws.contents() == ["User keeps bees"]


def test_a_full_disk_is_a_problem_whether_or_not_a_write_has_met_it(chat, monkeypatch):
    def no_room(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(editing, "remember", no_room)
    failed, following = chat.ask({"action": "command", "text": "remember bees"}, {"prompt": "hi"})
    assert "Free some space" in failed["error"] == failed["problems"]["disk"]
    assert following == {"context": ""}

    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    assert list(chat.ask({"prompt": "hi"})[0]["problems"]) == ["disk"]


def test_a_deleted_conversation_is_not_learned_from_but_earlier_memories_stay(chat):
    chat.transcripts.say("I live in Utrecht.")
    chat.ws.run("encode", "--no-llm")
    chat.transcripts.say("I keep bees.")
    chat.transcripts.append(reply("Bees are lovely."))
    chat.transcripts.say("I play the oboe.", session="s2")
    chat.ask({"prompt": "hi"})
    assert chat.ws.holding("bees")

    chat.transcripts.delete()
    chat.ask({"action": "deleted", "session": "s1"})

    chat.ws.run("encode", "--no-llm")
    assert chat.ws.contents() == ["User lives in Utrecht", "User plays the oboe"]
    assert chat.ws.holding("bees") == []


def test_a_job_gets_memory_only_while_it_is_allowed_and_private(chat):
    chat.memory("remember I am allergic to quince")
    chat.transcripts.say("I have a dentist appointment tomorrow.")

    def given(job):
        return chat.ask({"action": "job", "job": job, "prompt": "Write the briefing"})[0]

    assert given(BRIEFING) == {"context": ""}
    refused, unknown, _, listed = chat.type(
        "jobs allow club", "jobs allow x", "jobs allow morning", "jobs", jobs=[BRIEFING, DIGEST]
    )
    assert "could reach someone other than you" in refused
    assert "No job has that name" in unknown
    assert "Morning briefing: has your memory" in listed

    served = given(BRIEFING)
    assert "quince" in served["core"]
    assert "dentist" in served["context"]
    assert "has not replied" in chat.memory("why")  # A job does not show that the owner is here.
    assert given(BRIEFING | {"private": False}) == given(BRIEFING | {"id": "j3"}) == {"context": ""}

    chat.memory("jobs deny “Morning briefing”", jobs=[BRIEFING])
    assert given(BRIEFING) == {"context": ""}


def test_nothing_is_read_or_written_before_the_owner_agrees(fresh):
    fresh.transcripts.say("I keep bees.")
    config = fresh.host.config

    terms, other, agreed = fresh.ask(
        *({"action": "command", "text": text} for text in ("", "list", "Agree."))
    )

    assert terms == other
    assert all(words in terms["text"] for words in ("mock through OpenClaw", "180 days", "agree"))
    assert not fresh.ws.root.exists()
    assert fresh.host.config == config

    *progress, done = fresh.ask({"action": "set_up", **agreed["set_up"]})

    assert {"progress": "connecting to OpenClaw"} in progress
    assert "Memory is on" in done["text"]
    assert len(fresh.host.jobs) == 2
    assert "Messages still to read: 1" in fresh.memory("status")


def test_an_update_does_not_agree_for_the_owner(fresh):
    assert "error" in fresh.ask({"action": "set_up"})[-1]
    assert "plugins" not in fresh.host.config


def test_a_plugin_that_the_host_installed_is_not_linked_again(fresh):
    (fresh.ws.folder / "install.py").touch()
    notes = fresh.ws.host / "hippocampus-plugin-notes"
    notes.mkdir()
    (notes / "package.json").write_text(json.dumps({"folder": str(fresh.ws.folder)}))

    fresh.ws.run("install", "--yes")

    assert "load" not in fresh.host.config["plugins"]
    assert [path.name for path in (fresh.ws.host / "hippocampus-plugin").iterdir()] == [
        "agents.json"
    ]


@pytest.mark.parametrize("plugins", [{}, {"plugins": {"slots": {"memory": "memory-lancedb"}}}])
def test_uninstall_gives_the_memory_slot_back_to_whoever_had_it(fresh, plugins):
    fresh.host.configure(**plugins)
    before = fresh.host.config

    fresh.ws.run("install", "--yes")
    assert fresh.host.config["plugins"].get("slots") == before.get("plugins", {}).get("slots")
    fresh.ws.run("install", "--yes", "--memory-slot")
    fresh.ws.run("install", "--yes")
    assert fresh.host.config["plugins"]["slots"] == {"memory": "hippocampus"}

    fresh.ws.run("uninstall")
    assert fresh.host.config == before


def test_the_slot_is_switched_from_the_chat(chat):
    for choice, slots in (("on", {"memory": "hippocampus"}), ("off", None)):
        (asked,) = chat.ask({"action": "command", "text": f"slot {choice}"})
        assert "error" not in chat.ask({"action": "set_up", **asked["set_up"]})[-1]
        assert chat.host.config["plugins"].get("slots") == slots


@pytest.mark.parametrize("answer", ["y", "n"])
def test_install_offers_the_slot_once(chat, monkeypatch, answer):
    monkeypatch.setattr("hippocampus.cli.terminal.is_attended", lambda: True)

    assert "Replace it?" in chat.ws.run("install", stdin=f"{answer}\n").err
    assert "Replace it?" not in chat.ws.run("install").err
    assert ("slots" in chat.host.config["plugins"]) == (answer == "y")
