from datetime import UTC, datetime

import pytest

from tests.support.stored import set_state, state
from tests.support.transcripts import SqliteHost


def fate(ws, message):
    [only] = ws.json("why", "--message", message)
    assert only["reason"] in ws.run("why", "--message", message).out
    return only


def test_a_score_is_explained_by_kind_restatements_and_days(ws):
    ws.chat("I love herring.", days_ago=40)
    ws.chat("I love herring.", days_ago=30)

    score = ws.json("why", "mem_001")

    assert (score["kind"], score["reinforcements"], score["days"]) == ("preference", 1, 30)
    assert (score["importance"], score["band"], score["in_core"]) == (0.651, "active", False)
    assert score["days_left"] == 180
    assert "0.651 = 0.88 × 0.99 ^ 30 days" in ws.run("why", "mem_001").out
    assert "under 0.7" in score["core_reason"]


def test_a_pinned_memory_is_in_the_core_and_does_not_expire(ws):
    ws.chat("I love herring.", days_ago=90)
    ws.run("pin", "mem_001")

    score = ws.json("why", "mem_001")

    assert (score["in_core"], score["days_left"]) == (True, None)
    assert "pinned" in score["core_reason"]


def test_a_superseded_memory_names_its_successor(ws):
    ws.chat("I love herring.")
    ws.run("edit", "mem_001", "User loves mackerel")

    assert ws.json("why", "mem_001")["core_reason"] == "it is superseded by mem_002"


def test_a_memory_that_does_not_fit_the_core_says_so(ws):
    ws.run("config", "core_chars", 500)
    ws.run("remember", "The shed holds " + " and ".join(f"crate{n}" for n in range(25)))

    assert "core_chars" in ws.json("why", "mem_001")["core_reason"]


@pytest.mark.parametrize("args", [["mem_404"], ["mem_001", "--last"], ["--message", " "]])
def test_a_bad_question_is_bad_input(ws, args):
    assert ws.run("why", *args, code=2).out == ""


def test_with_no_argument_it_shows_the_latest_turn(ws):
    assert "not handled a turn" in ws.run("why").out


def test_a_message_names_the_memories_that_it_gave(ws):
    ws.chat("I keep bees.")
    assert fate(ws, "c1m0")["memories"] == ["mem_001"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("ok thanks", "greeting"),
        ("What time is it?", "question"),
        ("> It is noon.", "agent's reply"),
        ("Ich vertrage leider keine Walnüsse und auch keine Äpfel.", "English"),
    ],
)
def test_a_message_that_gave_no_fact_says_why(ws, text, reason):
    ws.chat(text)
    found = fate(ws, "c1m0")
    assert found["outcome"] == "no_fact"
    assert reason in found["reason"]


def test_a_message_is_followed_from_waiting_to_erased(ws):
    assert fate(ws, "c1m0")["outcome"] == "unknown"
    ws.run("import", ws.write_chat("I keep bees."))
    assert fate(ws, "c1m0")["outcome"] == "waiting"

    [ref] = state(ws)["waiting"]
    set_state(ws, waiting={ref: {"set_aside": "the reply was not JSON"}})
    assert "not JSON" in fate(ws, "c1m0")["reason"]

    ws.run("forget", "--match", "bees", "--yes")
    assert fate(ws, "c1m0")["outcome"] == "erased"
    assert fate(ws, "c1m")["outcome"] == "unknown"


def test_a_refused_message_names_its_guard_and_is_not_quoted(ws):
    host = SqliteHost(ws.host)
    guest = host.say("I am vegan.", sender="2002")
    private = host.say("Off the record, I owe Pekka 400.")
    erased = host.say("My cat is called Pretzel.")
    ws.run("encode", "--no-llm")
    ws.run("forget", "--match", "Pretzel", "--yes")
    unread = host.say("I keep bees.")

    assert fate(ws, guest["id"])["guard"] == "someone else's words"
    assert fate(ws, private["id"])["guard"] == "off the record"
    assert "Pekka" not in str(fate(ws, private["id"]))
    assert fate(ws, erased["id"])["outcome"] == "erased"
    assert fate(ws, unread["id"])["outcome"] == "unread"


def test_stats_count_memories_turns_notes_disk_and_tokens(ws):
    ws.chat("I love herring.", "thanks", days_ago=30)
    ws.chat("I love sailing.")
    ws.run("edit", "mem_002", "User loves rowing")
    ws.run("seal", "My boat is called Tern.")
    today = str(datetime.now(UTC).date())
    usage = {"calls": 2, "failed": 1, "tokens": 700}
    set_state(ws, usage={"2020-01-01": usage, today: usage})

    stats = ws.json("stats")

    assert stats["by_status"] == {"active": 2, "superseded": 1, "archived": 0, "proposed": 0}
    assert stats["by_band"] == {"core": 1, "active": 1, "background": 0, "faded": 0}
    assert (stats["by_domain"]["user"], stats["turns"], stats["notes"]) == (2, 4, 1)
    assert stats["disk_bytes"]["sources"] > ws.index.stat().st_size
    assert stats["model_today"] == usage
    assert "4 calls (2 failed), 1,400 tokens" in ws.run("stats").out


def test_stats_of_an_empty_store(ws):
    assert "0 (none)" in ws.run("stats").out
