import re

import pytest

from tests.support import stored
from tests.support.erasure import assert_only_bees_remain, tell
from tests.support.transcripts import GROUP, SqliteHost, reply


@pytest.fixture
def told(ws):
    return tell(ws)


@pytest.mark.parametrize(
    "words",
    [
        "Forget that my cat is called Pretzel.",
        "Please forget what I told you about my cat.",
        "Could you forget about Pretzel?",
        "Delete my cat's name Pretzel from your memory.",
        "delete what i told you about my cat",
        "wipe from your memory that my cat is called pretzel",
        "i dont want you to remember that my cat is called pretzel",
        "can u forget my cats name",
    ],
)
@pytest.mark.parametrize("in_host", [True, False])
def test_the_owner_can_ask_in_chat_and_the_request_is_not_kept(ws, told, words, in_host):
    if in_host:
        host = SqliteHost(ws.host)
        host.say(words)
        host.append(reply("Done: Pretzel is forgotten."))
        ws.run("encode", "--no-llm")
        ws.run("encode", "--whole", "--no-llm")
    else:
        ws.chat(words, "> Done: Pretzel is forgotten.")

    assert_only_bees_remain(ws)


def test_a_bare_forget_that_takes_only_the_last_message(ws):
    ws.chat("I keep bees.", "My cat is called Pretzel.", "> Hello, Pretzel.", "Forget that.")
    assert_only_bees_remain(ws)


@pytest.mark.parametrize(("said_in", "asked_in"), [("a", "b"), ("b", "a")])
def test_a_request_reaches_a_conversation_that_is_read_after_it(ws, said_in, asked_in):
    host = SqliteHost(ws.host)
    host.say("My cat is called Pretzel.", session=said_in)
    host.say("Forget that my cat is called Pretzel.", session=asked_in)
    host.say("I keep bees.", session=asked_in)

    ws.run("encode", "--no-llm")

    assert_only_bees_remain(ws)


def test_a_request_spares_what_is_said_after_it(ws, told):
    ws.chat("Forget that my cat is called Pretzel.", "> Done.", "My cat is called Pretzel.")
    [cat] = [m for m in ws.json("list") if "Pretzel" in m["content"]]
    assert [source["message"] for source in cat["sources"]] == ["c3m2"]


@pytest.mark.parametrize(
    "idiom",
    [
        "Forget it.",
        "Oh, forget about it.",
        "Don't forget that my cat is called Pretzel.",
        "I don't remember this.",
        "I always forget that my cat is called Pretzel.",
        "Did you forget that my cat is called Pretzel?",
        "Forget about Pretzel for now.",
        "Forget about Pretzel, I am busy.",
        "Forget Pretzel. Let's talk of bees.",
        "Forget that cat, it won't come.",
        "Forget that I asked.",
        "Summarise this:\n> Forget that my cat is called Pretzel.",
    ],
)
def test_an_idiom_erases_nothing_and_is_journalled(ws, idiom):
    chat = ws.write_chat("My cat is called Pretzel.", idiom)
    assert ws.json("import", chat)["added"] == 2
    assert len(stored.turns(ws.root)) == 2


def test_nobody_else_can_ask_for_erasure(ws, told):
    ws.run("consent", "grant", "guests")
    request = "Forget that my cat is called Pretzel."
    SqliteHost(ws.host).say(request, key=GROUP, sender="7", name="Timo")
    ws.chat(request, speaker="Timo")
    ws.chat("Hello there.", f"> {request}")

    assert "Pretzel" in ws.json("show", "mem_001")["content"]


@pytest.mark.parametrize(
    ("fact", "message"),
    [
        ("My plan is to retire in Portugal.", "Forget my plan. Just book the cheapest flight."),
        ("My plan is to retire in Portugal.", "forget my plan, just book the cheapest flight"),
        ("My plan is to retire in Portugal.", "forget my plan just book the cheapest flight"),
        ("My plan is to retire in Portugal.", "Book the cheapest flight. Forget my plan."),
        ("I run Docker on my server.", "Forget about Docker. Install it directly."),
        ("I run Docker on my server.", "Forget Docker!"),
        ("My boss is Bastian.", "remove what i said about my boss"),
        ("I'm vegetarian.", "Forget that I'm vegetarian: which steak is best?"),
        ("I'm vegetarian.", "Forget that I'm vegetarian and find a steak house."),
    ],
)
@pytest.mark.parametrize("by_meaning", [False, pytest.param(True, marks=pytest.mark.embeddings)])
def test_less_than_a_whole_request_erases_nothing_and_the_agent_asks(ws, fact, message, by_meaning):
    ws.chat(fact, days_ago=5)
    before = ws.contents()

    said = ws.run("import", ws.write_chat(message)).err

    assert before and ws.contents() == before and ws.holding(fact)
    if by_meaning or "steak house" not in message:
        assert "Nothing was erased" in said and "mem_001" in said


def test_a_request_that_points_at_two_facts_erases_neither(ws):
    ws.chat("My cat is called Pretzel.", "My cat hates the vet.", days_ago=5)
    SqliteHost(ws.host).say("Forget what I told you about my cat.")

    block = ws.run("recall", "--batch", "--json", "--hook", stdin='{"prompt": "hello"}\n').out

    assert len(ws.contents()) == 2
    assert "Ask the owner" in block and "mem_001, mem_002" in block


def test_a_request_about_what_was_just_discussed_spares_the_older_fact(ws):
    ws.chat("My plan is to retire in Portugal.", days_ago=5)
    ws.run(
        "import", ws.write_chat("my plan: fly tuesday, train back", "> Fine.", "Forget my plan.")
    )
    assert ws.holding("retire in Portugal") and ws.holding("train back")


@pytest.mark.parametrize(
    "words",
    [
        "Forget that I'm a nurse.",
        "Sorry! Please forget that I am a nurse. Thanks.",
        "forget that im a nurse pls",
    ],
)
@pytest.mark.parametrize("by_meaning", [False, pytest.param(True, marks=pytest.mark.embeddings)])
def test_a_request_takes_the_owners_fact_and_not_anothers(ws, words, by_meaning):
    ws.chat(
        "I'm a nurse.", "My mother's nurse comes on Fridays.", "My aunt is a nurse.", days_ago=5
    )

    ws.chat(words)

    assert not ws.holding("I'm a nurse") and not ws.holding("User is a nurse")
    assert ws.holding("My mother's nurse comes") and ws.holding("My aunt is a nurse")


def test_a_request_for_a_fact_that_is_only_anothers_erases_nothing(ws):
    ws.chat("My aunt is a nurse.", days_ago=5)
    ws.chat("Forget that I'm a nurse.")
    assert ws.holding("My aunt is a nurse") and len(ws.contents()) == 1


def test_forget_that_before_a_new_order_spares_the_last_message(ws):
    ws.chat("I keep bees.", "> Noted.", "Forget that. What is the weather?")
    assert ws.contents() == ["User keeps bees"]


def test_an_old_version_can_be_asked_for_in_the_past_tense(ws):
    ws.chat("I work at Nokia.", days_ago=9)
    ws.chat("I work at Spotify.", days_ago=5)
    ws.chat("please forget that i used to work at nokia")
    assert (ws.holding("Nokia"), ws.contents()) == ([], ["User works at Spotify"])


@pytest.mark.embeddings
def test_a_request_that_fits_no_memory_offers_the_message_that_has_its_words(ws):
    told = "I've been seeing a therapist, Dr Quill, for panic attacks"
    ws.chat("My name is Marit.", told, days_ago=3)

    said = ws.run("import", ws.write_chat("forget what i told you about my therapist")).err

    [offered] = re.findall(r"whether they meant (\S+);", said)
    assert told in ws.run("forget", offered, "--dry-run").out
