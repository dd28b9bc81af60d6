"""What a model is shown, and what its facts, episodes and second reading do to the store."""

import json
import re
import shutil

import pytest

from hippocampus.storage.layout import Layout
from tests.support import readings
from tests.support.stub_model import Request, StubModel, answer, fact, line


def shown(ws):
    """Return the agent's next window, as a model's request."""
    task = ws.json("summarize-pending")["text"].rpartition("\n")[2]
    return Request({"messages": [{"content": task}]}, "")


def tell(ws, *turns, **options):
    ws.run("import", ws.write_chat(*turns, **options))
    return shown(ws)


def apply(ws, *facts, code=0, **more):
    return ws.run("encode", "--apply", "-", stdin=answer(*facts, **more), code=code)


def go_on(ws, *turns, start=0):
    """Continue one conversation, whose turns are a second apart."""
    rows = [
        {"id": f"g{n}", "session": "going", "timestamp": f"2025-03-10T12:{n // 60:02}:{n % 60:02}Z"}
        | {"role": "assistant" if text.startswith("> ") else "user", "text": text.lstrip("> ")}
        for n, text in enumerate(turns, start)
    ]
    (path := ws.folder / "going.jsonl").write_text("\n".join(map(json.dumps, rows)))
    ws.run("import", path)
    return shown(ws)


def start_with(ws, facts):
    memories = [{"id": f"mem_{n:03}", "content": text} for n, text in enumerate(facts, 1)]
    Layout(ws.root).index.write_text(json.dumps({"version": 1, "memories": memories}))


def diary(ws):
    found = readings.stored(ws)
    return [[(one.kind, one.text) for one in episode.lines] for episode in found]


def test_a_choice_is_stored_with_both_turns_its_topic_and_its_cues(ws):
    window = tell(ws, "> Shall we use Redis, or Postgres?", "ok go with the second")
    quotes = (1, "Redis, or Postgres?"), (2, "go with the second")

    apply(ws, fact("User chose Postgres", *quotes, topic="Tools", cues=["set up the database"]))

    assert [turn["by"] for turn in window.turns.values()] == ["Agent", "User"]
    (memory,) = ws.json("list")
    assert [source["quote"] for source in memory["sources"]] == [words for _, words in quotes]
    assert (memory["topic"], memory["cues"]) == ("tools", ["set up the database"])


def test_a_fact_is_superseded_and_another_ended_within_one_window(ws):
    tell(ws, "I drive a Corsa", "off to Porto soon", "sold it, I drive a Fabia", "Porto is off")

    apply(
        ws,
        fact("User drives a Corsa", "I drive a Corsa", id="f1"),
        fact("User is going to Porto", (2, "off to Porto"), id="f2"),
        fact("User drives a Fabia", (3, "I drive a Fabia"), action="supersede", memory="f1"),
        fact("", (4, "Porto is off"), action="end", memory="f2"),
    )

    assert ws.contents() == ["User drives a Fabia"]
    assert sorted(ws.contents("superseded")) == ["User drives a Corsa", "User is going to Porto"]


def test_a_reinforcement_in_other_words_is_honoured_and_a_detail_is_added(ws):
    tell(ws, "I'm vegetarian", "my dog is Rex", days_ago=2)
    apply(
        ws,
        fact("User is vegetarian", "I'm vegetarian"),
        fact("User's dog is Rex", (2, "my dog is Rex")),
    )
    tell(ws, "no steak for me, as ever", "rex is a beagle")

    apply(
        ws,
        fact("User skips steak", "no steak for me", action="reinforce", memory="m1"),
        fact("User's dog Rex is a beagle", (2, "rex is a beagle"), action="reinforce", memory="m2"),
    )

    assert ws.contents() == ["User is vegetarian", "User's dog Rex is a beagle"]
    assert [len(memory["sources"]) for memory in ws.json("list")] == [2, 2]


def test_the_rules_do_not_overrule_a_model_that_saw_both_facts(ws):
    tell(ws, "I work at Tesco", days_ago=2)
    apply(ws, fact("User works at Tesco", "I work at Tesco", id="f1"))
    tell(ws, "I work at Greggs too, weekends")

    apply(ws, fact("User works at Greggs", "I work at Greggs", id="f1"))

    assert len(ws.contents()) == 2


def test_a_correction_in_a_later_window_sees_what_it_corrects_and_the_episode_goes_on(ws):
    go_on(ws, "my locker is 14", "> Noted. Shall I label it?")
    lines = [line("done", "Noted the locker", 1), line("open", "Whether to label it", 2)]
    apply(ws, fact("User's locker is 14", "my locker is 14"), diary=lines)

    window = go_on(ws, "sorry 41, and no label", start=2)
    mended = fact("User's locker is 41", (3, "sorry 41"), action="correct", memory="m1")
    again = fact("User's locker is 14", "my locker is 14")
    apply(ws, again, mended, diary=[line("decided", "No label", 3)])

    assert (window.task["signals"], len(window.turns)) == ([3], 3)
    assert ws.contents() == ["User's locker is 41"]
    assert diary(ws) == [[("done", "Noted the locker"), ("decided", "No label")]]


def test_a_retry_keeps_its_context_is_told_why_and_writes_no_second_episode(ws):
    tell(ws, "> Who is that?", "my sister", "she is a vet", "> Good to know.")
    lines = [line("done", "Talked of the sister", 2)]

    refused = apply(ws, fact("User's sister Odalys is a vet", (3, "is a vet")), diary=lines, code=1)
    retry = shown(ws)
    apply(ws, fact("User's sister is a vet", (3, "is a vet")), diary=[line("done", "Again", 2)])

    assert "'Odalys'" in refused.err and "'Odalys'" in retry.task["refused"][0]
    assert (len(retry.turns), retry.texts) == (4, ["she is a vet"])
    assert diary(ws) == [[("done", "Talked of the sister")]]
    assert (ws.contents(), ws.holding("Odalys")) == (["User's sister is a vet"], [])


def test_a_turn_that_arrives_before_the_answer_does_not_shift_its_numbers(ws):
    go_on(ws, "I keep bees")
    name = re.search(r'"batch": "(\w+)"', ws.json("summarize-pending")["text"])[1]
    ws.run("import", ws.write_chat("I keep goats"))

    reply = json.dumps({"batch": name, "facts": [fact("User keeps bees", "I keep bees")]})
    ws.run("encode", "--apply", "-", stdin=reply)

    assert (ws.contents(), shown(ws).texts) == (["User keeps bees"], ["I keep goats"])


def test_a_window_ends_where_a_conversation_does_and_long_replies_stay_within_bounds(ws):
    tell(ws, *(f"crate {n} is full" for n in range(20)), days_ago=2)
    options = " ".join(f"Option {n} is a fine one." for n in range(150))
    talk = ["list them", *(t for n in range(20) for t in (f"> {options} Which?", f"number {n}"))]
    first = tell(ws, *talk)
    apply(ws)

    second = shown(ws)

    assert (len(first.task["conversations"]), len(first.texts)) == (1, 20)
    assert 1 < len(second.texts) < 20 and len(json.dumps(second.task)) < 18_000
    assert second.turns[2]["text"].endswith("Which?")


def test_sensitive_words_are_not_sent_as_context_once_consent_is_revoked(ws):
    go_on(ws, "I was diagnosed with epilepsy.", "> Sorry to hear about the epilepsy.")
    apply(ws, diary=[line("done", "Talked of epilepsy", 1)])
    assert "epilepsy" in json.dumps(go_on(ws, "I keep bees.", start=2).task)

    ws.run("consent", "revoke", "sensitive", "--keep")

    assert shown(ws).texts == ["I keep bees."]
    assert "epilepsy" not in json.dumps(shown(ws).task)


def test_in_a_large_store_the_memory_that_a_turn_changes_is_still_shown(ws):
    facts = ["User drives a Corsa", *(f"Crate {n} in the barn holds jars" for n in range(400))]
    start_with(ws, facts)

    window = tell(ws, "scrapped the old car, got a fabia")

    assert "User drives a Corsa" in [memory["fact"] for memory in window.task["memories"]]
    assert len(window.task["memories"]) < 120


@pytest.fixture
def old_store(ws):
    """What the rules made of a chat, with one memory since pinned and one edited."""
    ws.chat(
        "I live in Cork.",
        "I am a necromancer.",
        "I am a nurse.",
        "My dog is called Rex.",
        days_ago=9,
    )
    ids = {
        word: next(m["id"] for m in ws.json("list") if word in m["content"])
        for word in ("nurse", "Rex")
    }
    ws.run("pin", ids["nurse"])
    ws.run("edit", ids["Rex"], "User's dog is called Max")
    return ws


def second_reading(request):
    memories = request.task["memories"]
    labels = [
        {"memory": m["id"], "topic": "misc", "cues": ["a cue"]}
        for m in memories
        if m.get("unlabelled")
    ]
    if not request.texts:
        return answer(labels=labels)
    home = next(memory for memory in memories if "Cork" in memory["fact"])
    return answer(
        fact(
            "User's home is Cork",
            "I live in Cork",
            action="reinforce",
            memory=home["id"],
            cues=["rain?"],
        ),
        fact("User's dog is called Rex", (4, "My dog is called Rex")),
        diary=[line("done", "Introductions", 1)],
        labels=labels[:1],
    )


def assert_improved(ws):
    kept = {memory["content"]: memory for memory in ws.json("list")}
    assert sorted(kept) == ["User is a nurse", "User's dog is called Max", "User's home is Cork"]
    assert all(memory["cues"] for memory in kept.values())
    assert kept["User is a nurse"]["pinned"] and kept["User's home is Cork"]["timesReinforced"] == 1
    assert ws.contents("proposed") == ["User is a necromancer"]
    assert "necromancer" in ws.run("review").out
    assert diary(ws) == [[("done", "Introductions")]]


def test_the_agent_rereads_an_old_store_and_no_edit_or_pin_is_lost(old_store):
    old_store.run("config", "decider", "agent")
    old_store.run("consent", "grant", "model")

    assert "queued" in old_store.run("reread").out
    for _ in range(2):
        old_store.run("encode", "--apply", "-", stdin=second_reading(shown(old_store)))

    assert_improved(old_store)
    assert "No signals are waiting" in old_store.run("summarize-pending").out


@pytest.mark.server
def test_rereading_stops_short_of_the_daily_cap_and_a_later_run_goes_on(old_store):
    with StubModel(second_reading) as stub:
        stub.install(old_store, daily_calls=1)
        old_store.run("reread")
        assert len(stub.requests) == 1

        old_store.run("config", "daily_calls", 48)
        old_store.run("encode")
        old_store.run("reread")

    assert len(stub.requests) == 2
    assert_improved(old_store)


def test_the_rules_neither_reread_nor_doubt_anything(old_store):
    before = old_store.json("list", "--all")
    assert "needs a model" in old_store.run("reread", code=2).err
    old_store.run("config", "decider", "agent")
    old_store.run("consent", "grant", "model")
    old_store.run("reread")
    assert shown(old_store).texts

    old_store.run("encode", "--no-llm")

    assert old_store.json("list", "--all") == before
    assert shown(old_store).texts


def test_doctor_offers_rereading_only_where_a_model_decides(ws):
    start_with(ws, [f"Crate {n} holds jars" for n in range(6)])
    assert "reread" not in ws.run("doctor", code=None).out

    ws.run("config", "decider", "agent")

    assert "hippocampus reread" in ws.run("doctor", code=None).out


def test_the_rules_do_not_decide_again_what_a_model_read_before_a_clone(ws):
    chat = ws.write_chat("I drive a Kia.")
    ws.run("import", chat)
    shown(ws)
    apply(ws, fact("User's car is made by Kia", "I drive a Kia", cues=["which car is mine"]))
    shutil.rmtree(Layout(ws.root).database.parent)  # A clone has only `index.json`.

    ws.run("import", chat)

    assert ws.json("encode", "--no-llm")["signals_decided"] == 1
    assert ws.contents() == ["User's car is made by Kia"]
