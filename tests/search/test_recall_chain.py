"""The steps that follow meaning, and what a long-lived recall holds on to."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from hippocampus.memories.recall import Recaller
from hippocampus.privacy import consent
from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import Memory
from hippocampus.search.results import Options
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing
from tests.search.test_recall import best, contents, day, injected

SISTER, JOB = "User's sister is Runa", "Runa works at Equinor"
WHERE = "where does my sister work?"


def store(*texts, **fields):
    """Memories in these very words, whatever the rules would make of them."""
    with changing(open_workspace()) as transaction:
        for text in texts:
            memory = Memory.fresh(transaction.index.new_id(), text, 0.6, transaction.today)
            for name, value in fields.items():
                setattr(memory, name, value)
            transaction.index.memories.append(memory)


def ask(question, only=lambda document: True, **options):
    with closing(Recaller(open_workspace(), only=only)) as recaller:
        return recaller.recall(question, Options(**options), peek=True)


def linked(answer):
    return [result.content for result in answer.results if result.step == "linked"]


def test_an_id_gives_its_record_however_it_is_typed(ws):
    ws.chat("I own a kayak.", "I keep bees.")
    for typed in ("mem_002", "MEM_2", "`mem_002`", "what does mem_002 say?"):
        answer = ws.json("recall", typed)
        first = answer["results"][0]
        assert (answer["status"], first["id"], first["step"]) == ("found", "mem_002", "exact")
    assert ws.json("recall", "mem_003")["status"] == "no_record"
    assert best(ws, "kayak")["step"] == "meaning"


def test_an_outdated_id_is_labelled_and_followed_by_what_holds_now(ws):
    ws.chat("I live in Bath.", days_ago=40)
    ws.chat("I moved to Turin.")
    assert [(r.id, r.status) for r in ask("mem_001").results] == [
        ("mem_001", "superseded"),
        ("mem_002", "active"),
    ]


def test_a_message_id_gives_the_message_then_its_memory(ws):
    ws.chat("I own a kayak.", "I keep bees.")
    for typed in ("c1m1", "C1M1", "what was in message c1m1?"):
        assert contents(ws, typed) == ["I keep bees.", "User keeps bees"]


def test_a_sealed_note_is_found_by_its_words_or_its_name(ws):
    name = ws.json("seal", "The spare key is under the third flowerpot")["name"]
    answer = ask("where is the spare key?")
    assert (answer.status, answer.results[0].step) == ("found", "note")
    for typed in (name, f"note:{name}", f"{name.upper()}.md"):
        assert (best(ws, typed)["id"], best(ws, typed)["step"]) == (f"note:{name}", "exact")


def test_a_note_that_answers_is_not_buried_by_talk_of_its_subject(ws):
    ws.run("seal", "The boiler's reset code is 7741, as printed inside the lower service hatch")
    ws.chat(*(f"what is the boiler reset code {n}?" for n in range(70)), "Boiler. Boiler reset.")
    answer = ask("boiler reset code", top=1)
    assert (answer.status, answer.results[0].step) == ("found", "note")


def test_a_name_that_no_index_of_words_holds_is_found_exactly(ws):
    store("User's brother is Will", "User will travel to Oslo")
    answer = ask("who is Will?")
    assert [(r.content, r.step) for r in answer.results] == [("User's brother is Will", "exact")]


def test_exact_steps_obey_filters_and_visibility(ws):
    ws.chat("I own a kayak.", days_ago=10)
    for typed in ("mem_001", "c1m0"):
        assert contents(ws, typed)
        assert contents(ws, typed, "--since", day(2)) == []
        assert contents(ws, typed, "--domain", "world") == []
        assert ask(typed, only=lambda document: False).results == []


@pytest.mark.embeddings
def test_a_role_leads_to_a_name_and_on_to_the_answer(ws):
    for said in ("My sister is Runa.", "Runa works at Equinor.", "Olav works at Telenor."):
        ws.chat(said, days_ago=3)
    ws.chat("Runa's husband is Olav.")
    answer = ws.json("recall", WHERE)
    first, second = answer["results"][:2]
    assert (answer["status"], first["content"], first["step"]) == ("found", JOB, "linked")
    assert (first["via"], second["content"]) == (["mem_001"], SISTER)
    assert answer["confidence"] < ask("where does Runa work?").confidence
    assert "linked through mem_001" in ws.run("recall", WHERE).out
    store("User's vet is Ada", "Ada sails a dinghy")
    assert all(part in injected(ws, "what does my vet sail?") for part in ("dinghy", "vet is Ada"))
    further = ask("where does my sister's husband work?")
    assert (further.status, further.results[0].content) == ("found", "Olav works at Telenor")
    assert further.results[0].via == ["mem_001", "mem_004"]


@pytest.mark.embeddings
def test_a_link_reaches_an_answer_that_has_no_word_of_the_question(ws):
    ws.chat("My brother is Sam.", "Sam doesn't eat meat.", "Sam works at Aker as a welder.")
    answer = ask("is my brother vegetarian?")
    assert (answer.status, linked(answer)[0]) == ("uncertain", "Sam does not eat meat")
    answer = ask("what is my brother's job?")
    assert (answer.status, linked(answer)[0]) == ("found", "Sam works at Aker as a welder")


@pytest.mark.parametrize(
    ("question", "link", "fact"),
    [
        ("where does my mum live", "Inês is the user's mother", "Inês lives in Porto"),
        ("what does my dog eat", "User has a dog called Biscuit", "Biscuit eats salmon"),
        ("when is my boss's birthday", "User's boss Mei Lin is kind", "Mei's birthday is 4 May"),
        ("where does Jon's wife teach", "Jon's wife is Dr. Berg", "Dr. Berg teaches at NTNU"),
        ("what does my app use", "User is building an app called Kestrel", "Kestrel uses Redis"),
        ("where does my son study", "User's eldest son is Will", "Will studies in Leeds"),
    ],
)
def test_links_hold_in_other_words(ws, question, link, fact):
    store(link, fact)
    answer = ask(question)
    assert (answer.status, answer.results[0].content) == ("found", fact)


@pytest.mark.parametrize(
    "memories",
    [
        (SISTER, "Runa's husband works at Telenor"),
        (SISTER, "Runa said Olav works at Telenor"),
        (SISTER, "Runa visited Olav, who works at Telenor"),
        (SISTER, "Runa has a friend working at Telenor"),
        (SISTER, "Runa from the gym works at Telenor"),
        (SISTER, "Runa Dahl works at Telenor"),
        (SISTER, "User's dentist is Runa", JOB),
        (SISTER, "User's other sister is Edda", JOB),
        ("User's sister is Runa Berg", "Runa Dahl is a plumber", JOB),
        ("User's sister met Runa", JOB),
        ("User's sister is not Runa", JOB),
        ("User's sister is Runa's friend", JOB),
        ("User's sister's boss is Runa", JOB),
        ("User's sister-in-law is Runa", JOB),
        ("Jon's sister is Runa", JOB),
        ("User told the user's sister Runa had left", JOB),
        ("User's sister is Norwegian", "Norwegian works with Boeing"),
    ],
    ids=lambda memories: " + ".join(memories),
)
def test_a_link_never_makes_a_strangers_fact_a_sure_answer(ws, memories):
    store(*memories)
    assert ask(WHERE).status != "found"


def test_somebody_elses_sister_does_not_stand_in_for_mine(ws):
    store("Jon's sister works at Cisco")
    assert ask(WHERE).status == "uncertain"
    assert ask("where does Jon's sister work?").status == "found"
    store(SISTER, JOB)
    assert (ask(WHERE).status, ask(WHERE).results[0].content) == ("found", JOB)


def test_the_turn_after_an_introduction_need_not_be_about_her(ws):
    ws.chat("My sister is Runa.", "Olav works at Telenor.", "I keep bees.")
    assert ask(WHERE).status == "uncertain"


@pytest.mark.parametrize(
    "fields", [{"status": "proposed"}, {"status": "superseded"}, {"voice": "agent"}]
)
def test_only_what_the_owner_holds_now_is_a_link(ws, fields):
    store(SISTER, **fields)
    store(JOB)
    assert linked(ask(WHERE)) == []


def test_one_speakers_sister_is_not_anothers(ws):
    ws.chat("My sister is Runa.", "Runa works at Equinor.", speaker="Ann")
    ws.chat("I keep bees.", speaker="Raj")
    assert ask("where does Ann's sister work?").status == "found"
    assert ask("where does Raj's sister work?").status != "found"
    assert ask(WHERE).status != "found"


def test_a_hidden_or_filtered_memory_is_no_link(ws):
    store(SISTER, sensitive=True)
    store(JOB, domain="world")
    assert linked(ask(WHERE)) == [JOB]
    assert linked(ask(WHERE, domain="world")) == []
    assert linked(ask(WHERE, domain="user")) == []
    assert linked(ask(WHERE, only=lambda document: document.id != "mem_001")) == []
    assert linked(ask(WHERE, only=lambda document: document.id != "mem_002")) == []
    ws.run("consent", "revoke", "sensitive")
    assert linked(ask(WHERE)) == []


def test_a_link_reaches_the_fact_of_the_day_asked_about(ws):
    ws.chat("My sister is Runa.", days_ago=60)
    ws.chat("Runa works at Equinor.", days_ago=50)
    ws.chat("Runa works at Aker now.", days_ago=5)
    assert "Aker" in best(ws, WHERE)["content"]
    assert best(ws, WHERE, "--as-of", day(20))["content"] == JOB


def test_a_shared_name_gives_a_lead_but_no_certainty(ws):
    store("User builds Heron with Mei", "Heron is written in Rust", "User's diary is written daily")
    answer = ask("what is the thing I build with Mei written in?")
    (lead,) = (result for result in answer.results if result.step == "linked")
    assert (lead.content, lead.via) == ("Heron is written in Rust", ["mem_001"])
    assert lead.confidence < 0.7


def test_a_proposal_is_labelled_never_sure_and_never_injected(ws):
    store("User's plumber is Bastian", status="proposed", voice="peer")
    for question in ("plumber Bastian", "mem_001", "Bastian"):
        answer = ask(question)
        assert (answer.status, answer.results[0].status) == ("uncertain", "proposed")
    shown = ws.run("recall", "plumber Bastian").out
    assert "PROPOSED" in shown
    assert "said by another agent" in shown
    assert injected(ws, "plumber Bastian?") == ""


def test_proposals_cannot_crowd_out_the_owners_words(ws):
    store("User's plumber is Bastian Roux of Lyon")
    store(*(f"The plumber is P{n}" for n in range(300)), status="proposed", voice="peer")
    answer = ask("who is my plumber?")
    assert (answer.status, answer.results[0].id) == ("found", "mem_001")


def test_an_index_of_an_earlier_version_is_built_again(ws):
    ws.chat("I own a kayak.")
    with closing(sqlite3.connect(open_workspace().layout.search)) as db:
        db.executescript("drop table messages; pragma user_version = 5")
    assert best(ws, "c1m0")["content"] == "I own a kayak."


def test_a_recall_reads_consent_once(ws, monkeypatch):
    ws.chat("I own a kayak.")
    reads, read = [], consent.read
    monkeypatch.setattr(consent, "read", lambda *args: reads.append(args) or read(*args))
    with closing(Recaller(open_workspace())) as warm:
        assert warm.recall("kayak", Options()).results
    assert len(reads) == 1


def test_a_warm_recall_sees_a_commit_at_once(ws):
    ws.chat("The ferry leaves from pier nine.", "ok", days_ago=3)
    with closing(Recaller(open_workspace())) as warm:

        def finds(word):
            return any(word in r.content for r in warm.recall(word, Options(), peek=True).results)

        assert finds("ferry")
        ws.run("import", ws.write_chat("The hovercraft is late."))
        assert finds("hovercraft")


def test_a_warm_recall_lets_go_of_a_store_that_is_gone_and_takes_it_up_again(ws, monkeypatch):
    ws.chat("I own a kayak.")
    opened, connect = [], sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda *a, **k: opened.append(connect(*a, **k)) or opened[-1]
    )
    with closing(Recaller(open_workspace())) as warm:
        assert warm.recall("kayak", Options()).results
        shutil.rmtree(ws.home / "cache")
        away = ws.root.rename(ws.folder / "away")
        with pytest.raises(BadInputError):
            warm.recall("kayak", Options())
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            opened[0].execute("select 1")
        assert not ws.root.exists()
        away.rename(ws.root)
        assert warm.recall("kayak", Options()).results


def test_every_result_names_its_step(ws):
    ws.chat("My sister is Runa.", "Runa works at Equinor.", "Seal this: the oar is in the shed")
    lines = ws.run("recall", "--batch", "--json", stdin=f"{WHERE}\nmem_001\noar shed\n").out
    steps = {r["step"] for line in lines.splitlines() for r in json.loads(line)["results"]}
    assert steps == {"meaning", "exact", "linked", "note"}
