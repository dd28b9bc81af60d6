"""What a model adds to the store, as recall and the block use it."""

import pytest

from hippocampus.records.memory import Source
from tests.search.test_block import FILLER, block
from tests.support.episodes import remembered, said, summed_up

LETTER = ["can you help with mr okoro", "> Here is a draft.", "make it firmer"]


@pytest.mark.embeddings
def test_a_cue_brings_its_memory_but_is_not_shown_and_proves_nothing(ws):
    for fact in [*FILLER, "User likes booking window seats"]:
        remembered(fact)
    remembered("Ilse cannot manage stairs", cues=["book a hotel for the family"])
    ws.run("config", "inject_results", "1")

    shown = block(ws, "book a hotel for the family")
    answer = ws.json("recall", "book a hotel for the family")

    assert "stairs" in shown
    assert (answer["status"], answer["results"][0]["content"]) == (
        "uncertain",
        "Ilse cannot manage stairs",
    )
    assert "hotel" not in shown + str(answer)


def test_without_a_model_the_words_of_a_cue_find_it_until_it_is_erased(ws):
    memory = remembered("Ilse cannot manage stairs", cues=["choose a guesthouse"])

    answer = ws.json("recall", "guesthouse")
    assert (answer["status"], [r["id"] for r in answer["results"]]) == ("no_record", [memory])

    ws.run("forget", memory, "--yes")
    assert "search.sqlite" not in ws.holding("guesthous")


@pytest.mark.embeddings
def test_a_topic_brings_the_other_members_of_a_list(ws):
    for fact in ("User pays rent monthly", "User pays a cleaner", *FILLER):
        remembered(fact)
    remembered("User pays monthly for Netflix", topic="outgoings")
    remembered("A Riverford box comes on Tuesdays", topic="Outgoings")
    ws.run("config", "inject_results", "3")

    assert "Riverford" in block(ws, "what do I pay for monthly, like netflix?")


@pytest.mark.embeddings
@pytest.mark.parametrize(
    "prompt", ["where were we?", "what did we do yesterday?", "the complaint we wrote"]
)
def test_a_question_about_a_conversation_gets_its_episode_first(ws, prompt):
    summed_up(said(ws, "which plum tree?", days_ago=6), done="Chose a plum tree")
    summed_up(said(ws, *LETTER, days_ago=1), done="Wrote a complaint", open="Post it by Friday")

    first = ws.json("recall", prompt)["results"][0]
    assert (first["kind"], first["content"]) == ("episode", "Wrote a complaint")
    assert "firmer" in block(ws, prompt)

    ws.run("config", "inject_results", "2")
    assert '(summary: "Wrote a complaint") (left open: "Post it by Friday")' in block(ws, prompt)
    assert ws.json("why", "--last")["added"][0]["content"] == "Wrote a complaint"


@pytest.mark.embeddings
def test_a_line_that_a_later_fact_outdates_is_not_offered_as_knowledge(ws):
    turns = said(ws, "go with that one", days_ago=9)
    summed_up(turns, decided="The party is at the Anchor")
    new = remembered("The party is at the Crown")
    remembered("The party is at the Anchor", *turns, status="superseded", superseded_by=new)

    shown = block(ws, "where is my party?")

    assert "Crown" in shown
    assert "Anchor" not in shown


@pytest.mark.embeddings
def test_any_turn_gets_a_line_of_the_nearest_conversation(ws):
    for n, fact in enumerate(FILLER * 5):
        remembered(f"{fact}, says entry {n} of the family chronicle", cues=["the van judders"])
    summed_up(said(ws, "the van judders when cold"), done="It was the EGR valve")

    assert "EGR" in block(ws, "that juddering van, remind me of the cause")


@pytest.mark.embeddings
def test_the_agents_question_recurring_does_not_hide_the_fact_that_answered_it(ws):
    asked, answer = said(ws, "> Which town should I search in?", "hucknall")
    sources = [Source.of(asked, asked.text, supports=answer.ref), Source.of(answer, answer.text)]
    remembered("User lives in Hucknall", sources=sources, cues=["the town where I live"])

    assert "User lives" in block(ws, "where I live", "find a plumber", f"> {asked.text}")
