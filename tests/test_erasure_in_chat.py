import pytest
from erasure import assert_only_bees_remain, tell
from transcripts import GROUP, SqliteHost, reply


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
    assert len(min(ws.home.glob("journal/*")).read_text().splitlines()) == 2


def test_nobody_else_can_ask_for_erasure(ws, told):
    ws.run("consent", "grant", "guests")
    request = "Forget that my cat is called Pretzel."
    SqliteHost(ws.host).say(request, key=GROUP, sender="7", name="Timo")
    ws.chat(request, speaker="Timo")
    ws.chat("Hello there.", f"> {request}")

    assert "Pretzel" in ws.json("show", "mem_001")["content"]
