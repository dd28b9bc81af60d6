"""What the rules make of a message, with no model of any kind unless a test is marked."""

from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hippocampus.capture.rules import extract
from hippocampus.capture.rules.claims import claim_of
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.language import dates, speech
from hippocampus.language.text import clean, sentences
from tests.support.clock import stopped_at

TUESDAY = date(2026, 3, 10)


def facts(text, **context):
    message = extract.Message("User", TUESDAY, Meaning(None))
    return [fact.content for fact in extract.facts(text, message, **context)]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("I live in Cádiz and work as a vet.", ["User lives in Cádiz", "User works as a vet"]),
        ("Bo, my uncle, mends clocks.", ["User's uncle Bo mends clocks"]),
        ("Ines is my landlady.", ["User's landlady is Ines"]),
        ("We raised the quota to 90 GB.", ["The quota is now 90 GB"]),
        ("For years I've lived on a barge.", ["User has lived on a barge for years"]),
        ("I play the banjo, drives my wife crazy.", ["User plays the banjo"]),
        ("I'm vegan, have been since school.", ["User is vegan"]),
        ("I'm coeliac, in case that matters.", ["User is coeliac"]),
        ("I carry a coat in case it rains.", ["User carries a coat in case it rains"]),
        ("I have asthma so no candles please", ["User has asthma"]),
        ("I'm a back end developer.", ["User is a back end developer"]),
        ("Whistling drives me mad.", ["Whistling drives User mad"]),
        ("My dad is being treated for gout.", ["User's dad is being treated for gout"]),
        ("I'm at the gym every Monday.", ["User is at the gym every Monday"]),
        ("My wife is a vet, we met at college.", ["User's wife is a vet"]),
        ("im a glazier btw", ["User is a glazier"]),
        ("I DON'T EAT OFFAL", ["User does not eat offal"]),
        ("My wife and I run a bakery.", ["User's wife and User run a bakery"]),
        ("Since I'm coeliac, suggest a lunch.", ["User is coeliac"]),
        ("As a pilot I sleep in hotels.", ["User is a pilot", "User sleeps in hotels"]),
        ("What suits my aunt Bo, who breeds ferrets?", ["User's aunt Bo breeds ferrets"]),
        ("I prefer aisles when I fly.", ["User prefers aisles when they fly"]),
        ("I got a kitten. She's called Fig.", ["User got a kitten", "User's kitten is called Fig"]),
        ("Our shed's behind the chapel.", ["User's shed is behind the chapel"]),
        ("Let's use Valkey for the cache.", ["User decided to use Valkey for the cache"]),
        ("From now on keep replies short.", ["User wants the agent to keep replies short"]),
        ("pls never use emojis", ["User wants the agent to never use emojis"]),
        ("The boiler was serviced yesterday.", ["The boiler was serviced on 2026-03-09"]),
        ("My passport runs out in May.", ["User's passport runs out in May 2026"]),
        ("I moved to Riga in May.", ["User moved to Riga in May 2025"]),
        ("My birthday is on 2 May.", ["User's birthday is on 2 May"]),
        ("Remember: bins go out on Mondays.", ["Bins go out on Mondays"]),
        ("Souviens-toi que j'habite à Nantes.", ["j'habite à Nantes"]),
        ("Запомни, что я не ем грибы.", ["я не ем грибы"]),
        ("私の猫はモモです、覚えておいて。", ["私の猫はモモです"]),
    ],
)
def test_a_statement_becomes_facts_that_name_their_subject(said, kept):
    assert facts(said) == kept


@pytest.mark.parametrize(
    "said",
    [
        "I drive my wife crazy.",
        "My boss is driving me up the wall.",
        "My brother is being a pain.",
        "I'm dying for a coffee.",
        "I'm shattered.",
        "I'm such an idiot.",
        "I'm at the airport.",
        "I give up.",
        "My birthday is going to be great.",
        "Do I like oysters?",
        "I need a recipe for tonight.",
        "I'm tired, can you keep it brief?",
        "I just ran the tests and they failed.",
        "I love it!",
        "I appreciate you explaining the differences.",
        "I think I might move to Spain.",
        "If I owned a boat I would sail to Cork.",
        "Imagine that I am a surgeon. I live in Lima.",
        "I own a castle, just kidding.",
        "Proofread this:\nI am a retired judge.",
        'My friend wrote "I am moving to Peru".',
        "See below.\n> I keep llamas.",
        "```\nI keep llamas.\n```",
        "Do you think we will live on Mars in the future?",
        "Remember when we talked about llamas?",
    ],
)
def test_what_is_not_a_lasting_fact_of_the_speakers_gives_nothing(said):
    assert facts(said) == []


@pytest.mark.parametrize(
    ("question", "answer", "kept"),
    [
        ("Where do you live?", "Lyon", ["User lives in Lyon"]),
        ("Nice. What's your cat called?", "it's Fig", ["User's cat is called Fig"]),
        ("Are you vegan?", "nope", ["User is not vegan"]),
        ("How many kids do you have?", "two", ["User has two kids"]),
        ("Do you want me to go on?", "yes", []),
        ("What's your address?", "rather not say", []),
    ],
)
def test_a_short_answer_is_read_with_its_question(question, answer, kept):
    assert facts(answer, question=question) == kept


@pytest.mark.parametrize(
    ("said", "tense", "meant"),
    [
        ("last Tuesday", "past", "on 2026-03-03"),
        ("on Friday", "future", "on Friday 2026-03-13"),
        ("on Friday", "past", "on Friday 2026-03-06"),
        ("two weeks ago", "past", "in the week of 2026-02-23"),
        ("since last year", "past", "since 2025"),
        ("next month", "future", "in April 2026"),
        ("on 31 February", "future", "on 31 February"),
        ("on Fridays", "future", "on Fridays"),
    ],
)
def test_relative_dates_count_from_the_day_they_were_said(said, tense, meant):
    assert dates.resolve(said, TUESDAY, tense)[0] == meant


def test_an_old_message_is_dated_and_faded_from_when_it_was_said(bare):
    chat = bare.folder / "old.jsonl"
    chat.write_text(
        '{"id": "1", "session": "s", "timestamp": "2025-03-10T09:00:00Z", "role": "user", '
        '"text": "The boiler was serviced yesterday."}\n'
    )
    with stopped_at(datetime(2025, 6, 8, tzinfo=UTC)):
        bare.run("install", "--yes", "--standalone")
        bare.run("import", chat)
        bare.run("encode")
        (memory,) = bare.json("list")
    assert (memory["eventDate"], memory["importance"]) == ("2025-03-09", 0.283)


def test_role_play_lasts_until_it_is_ended(ws):
    ws.chat("Pretend you are my butler.", "> Yes, sir.", "I own a castle.", "Anyway, I keep bees.")
    assert ws.contents() == ["User keeps bees"]


def test_the_agents_commitments_and_shared_moments_are_marked_as_its_words(ws):
    ws.chat(
        "That was the wrong file!",
        "> Sorry. From now on I will check paths before deleting. You are probably a painter.",
        "> We finally shipped the Heron release together.",
    )
    found = [(m["domain"], m["voice"], m["content"]) for m in ws.json("list")]
    assert found == [
        ("self", "agent", "Agent will check paths before deleting"),
        ("relationship", "agent", "Agent and user finally shipped the Heron release together"),
    ]


def test_a_language_that_the_rules_do_not_know_is_searchable_and_reported(ws):
    ws.chat("Ich vertrage keine Walnüsse.")
    assert ws.json("recall", "Walnüsse")["results"][0]["content"] == "Ich vertrage keine Walnüsse."
    assert "language that the rules do not know: 1 message" in ws.run("status").out


@pytest.mark.embeddings
def test_the_embedding_model_tells_passing_states_from_lasting_ones(ws):
    ws.chat("I'm exhausted.", "I have a question about taxes.", "I'm ambidextrous.")
    assert ws.contents() == ["User is ambidextrous"]


WORDS = "I my we you is am not and , . ? : ' \" 's who remember that always 3 May Bo 猫 \n if the"


@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=4), max_size=14))
def test_any_text_gives_only_quotes_that_were_said(parts):
    text = clean(" ".join(parts))
    assert all(sentence in text for sentence in sentences(text) + speech.own_sentences(text))
    for fact in extract.facts(text, extract.Message("User", TUESDAY, Meaning(None)), earlier=text):
        assert fact.quote in text
        assert claim_of(fact.content).text is not None
