"""`found` means that a result answers this question about this person."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.transcripts import SqliteHost
from tests.support.workspace import ROOT

pytestmark = pytest.mark.embeddings


def ask(ws, *question):
    return ws.json("recall", *question, "--peek")


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("I moved to Porto.", "where do I live?"),
        ("I work at Acme.", "who employs me?"),
        ("My GP is Dr Patel.", "who is my doctor?"),
        ("I play the oboe.", "which instrument do I play?"),
        ("My cat is called Pretzel.", "what pet do I have?"),
        ("I am allergic to latex.", "what am I allergic to?"),
    ],
)
def test_an_answer_is_found_also_in_other_words(ws, fact, question):
    ws.chat(fact, "I keep bees.", days_ago=3)

    answer = ask(ws, question)

    assert answer["status"] == "found"
    assert fact.split()[-1].rstrip(".") in answer["results"][0]["content"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Where does Noor live?", "Porto"),
        ("what is noor allergic to", "latex"),
        ("What is Noor's cat called?", "Pretzel"),
        ("Where does Noor Haddad live?", None),
        ("Where does my niece Noor live?", None),
    ],
)
def test_a_question_may_name_the_owner(ws, question, answer):
    told = "My name is Noor.", "I live in Porto.", "I am allergic to latex."
    ws.chat(*told, "My cat is called Pretzel.", days_ago=3)

    found = ask(ws, question)

    assert (found["status"] == "found") == bool(answer)
    assert not answer or answer in found["results"][0]["content"]


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("My sister is allergic to latex.", "What am I allergic to?"),
        ("Zelda is allergic to latex.", "What am I allergic to?"),
        ("My sister has a latex allergy.", "what is my allergy?"),
        ("I am allergic to latex.", "What is my son allergic to?"),
        ("I visited Porto.", "where do I live?"),
        ("I hate my job.", "what is my job?"),
        ("I play tennis.", "which instrument do I play?"),
        ("My dentist is Dr Okafor.", "who is my doctor?"),
        ("Remember that Maren Oksanen plays the oboe.", "Where does Maren Oksanen work?"),
        ("Remember that Maren Tveit works at Solvik.", "Where does Maren Oksanen work?"),
    ],
)
def test_a_record_on_the_subject_is_not_an_answer(ws, fact, question):
    ws.chat(fact, "I keep bees.", days_ago=3)
    assert ask(ws, question)["status"] != "found"


def test_the_owners_own_fact_goes_ahead_of_a_relatives(ws):
    ws.chat("My sister is allergic to latex.", "I have a shellfish allergy.", days_ago=3)
    answer = ask(ws, "What am I allergic to?")
    assert answer["status"] == "found" and "shellfish" in answer["results"][0]["content"]


def test_the_readmes_question_is_found(ws):
    ws.run("import", ROOT / "examples" / "sample-chat.jsonl")
    ws.run("encode", "--no-llm")
    answer = ask(ws, "where do I live?")
    assert answer["status"] == "found" and "Groningen" in answer["results"][0]["content"]


@pytest.mark.parametrize("typed", ["What is my shoe size?", "tell me my shoe size"])
def test_the_message_that_is_being_answered_is_not_its_own_answer(bare, typed):
    host = SqliteHost(bare.host)
    bare.run("install", "--yes")
    host.say(typed)
    assert ask(bare, "what is my shoe size?")["results"] == []


def test_a_period_needs_no_query(ws):
    ws.chat("The gate is green.", days_ago=9)
    ws.chat("prune the plum tree", "> Start with crossing branches.", days_ago=1)
    ws.chat("what did we do yesterday?")
    day = str((datetime.now(UTC) - timedelta(1)).date())

    for asked in (["--since", day, "--until", day], ["what did we do yesterday?"]):
        found = [result["content"] for result in ask(ws, *asked)["results"]]
        assert found == ["prune the plum tree", "Start with crossing branches."]
