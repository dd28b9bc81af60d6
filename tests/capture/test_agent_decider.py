"""The agent reads a batch and answers it from its own turn."""

import json
import re

import pytest

from tests.support.stub_model import decision, reply

BEES = decision("create", "I keep bees", "User keeps bees")


@pytest.fixture
def waiting(ws):
    ws.run("import", ws.write_chat("I keep bees.", "What time is it?"))
    return ws


def answer_to(printed, *decisions):
    name = re.search(r'"batch": "(\w+)"', printed)[1]
    return json.dumps({"batch": name, "decisions": decisions})


def test_no_spawn_leaves_a_batch_that_apply_settles(waiting):
    assert waiting.json("encode", "--no-spawn")["waiting"] == 2
    batch = json.loads((waiting.root / "memory" / "pending-memories.json").read_text())
    assert [item["raw_text"] for item in batch["pending"]] == ["I keep bees.", "What time is it?"]
    path = waiting.folder / "answer.json"
    path.write_text(reply(BEES, decision("skip", signal=2)))

    waiting.run("encode", "--apply", path)

    assert waiting.contents() == ["User keeps bees"]
    assert "No signals are waiting" in waiting.run("summarize-pending").out


def test_the_agent_can_supersede_a_memory_that_it_was_shown(ws):
    ws.chat("I live in Cork.", days_ago=1)
    ws.run("import", ws.write_chat("We moved to Galway."))
    printed = ws.run("summarize-pending").out
    moved = decision("supersede", "We moved to Galway", "User lives in Galway", memory=1)

    ws.run("encode", "--apply", "-", stdin=answer_to(printed, moved))

    assert ws.contents() == ["User lives in Galway"]


def test_an_invention_is_refused_with_its_reason(waiting):
    waiting.run("summarize-pending")
    kayak = reply(decision("create", "I own a kayak", "User owns a kayak"))

    ran = waiting.run("encode", "--apply", "-", stdin=kayak, code=1)

    assert "quote was not in its message" in ran.err
    assert (waiting.contents(), waiting.json("status")["waiting"]) == ([], 2)


def test_a_repeated_answer_is_not_applied_to_the_next_batch(waiting):
    printed = waiting.run("summarize-pending", "--batch-size", 1).out
    answer = answer_to(printed, decision("skip"))
    waiting.run("encode", "--apply", "-", stdin=answer)

    waiting.run("encode", "--apply", "-", stdin=answer, code=2)

    assert waiting.json("status")["waiting"] == 1


def test_an_answer_to_a_batch_that_was_decided_meanwhile_is_refused(waiting):
    waiting.run("summarize-pending")
    waiting.run("encode", "--no-llm")

    ran = waiting.run("encode", "--apply", "-", stdin=reply(BEES), code=2)

    assert "no longer waiting" in ran.err


def test_an_answer_in_prose_changes_nothing(waiting):
    waiting.run("summarize-pending")

    waiting.run("encode", "--apply", "-", stdin="All done!", code=2)

    assert waiting.json("status")["waiting"] == 2


def test_a_turn_with_no_words_of_its_own_does_not_wait_for_the_agent(ws):
    ws.run("import", ws.write_chat("```\nprint('pasted')\n```"))

    assert ws.json("summarize-pending") == {"signals": 0, "waiting": 0, "text": ""}
    assert ws.json("status")["waiting"] == 0
