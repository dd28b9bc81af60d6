"""How memories reinforce and replace each other, and how the owner puts them right."""

import pytest


def after(ws, earlier, later):
    ws.chat(earlier, days_ago=9)
    ws.chat(later)
    return ws.json("list", "--all")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I prefer brief replies.", "I like it when you keep your answers short."),
        ("I'm allergic to kiwi.", "I have a kiwi allergy."),
        ("I work as a midwife.", "I'm a midwife."),
        ("I love jazz.", "I'm a big fan of jazz."),
    ],
)
def test_a_paraphrase_reinforces_and_adds_its_source(ws, earlier, later):
    (memory,) = after(ws, earlier, later)
    assert memory["timesReinforced"] == 2
    assert [source["quote"] for source in memory["sources"]] == [earlier, later]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I like olives.", "I hate olives."),
        ("I drink coffee every day.", "I gave up coffee."),
        ("I live in Bath.", "We moved to Turin."),
        ("I have two goats.", "I have three goats."),
        ("My landlord is Mr Adeyemi.", "My landlord is Ms Roux."),
        ("I prefer window seats.", "I prefer aisle seats."),
        ("We decided to use Redis for Heron.", "We decided to use Valkey for Heron."),
        ("I use Vim.", "I switched from Vim to Zed."),
        ("My brother Ivo lives in Split.", "Ivo moved to Graz."),
    ],
)
def test_a_negation_or_new_value_supersedes_and_keeps_history(ws, earlier, later):
    old, new = after(ws, earlier, later)
    assert (old["status"], old["supersededBy"], new["status"]) == (
        "superseded",
        new["id"],
        "active",
    )


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I'm allergic to kiwi.", "I'm now allergic to latex."),
        ("My cat is called Fig.", "My cat is called Juno."),
        ("The Oslo server runs on port 80.", "The Lima server runs on port 81."),
        ("I love running.", "I don't like running in the rain."),
        ("My dentist is Dr Roux.", "My dentist is expensive."),
        ("We decided to use Redis for Heron.", "We decided to use Redis for Tern."),
        ("I live in Tartu.", "I moved to the living room."),
        ("I live in Tartu.", "I live on the third floor."),
        ("My name is Karl.", "My name is misspelled on the ticket."),
        ("I work at Veltrix.", "I work at Brewhouse on Saturdays."),
        ("I speak Welsh.", "I speak Dutch."),
    ],
)
def test_facts_that_only_look_alike_both_stay(ws, earlier, later):
    assert [memory["status"] for memory in after(ws, earlier, later)] == ["active", "active"]


@pytest.mark.embeddings
def test_moving_to_a_tool_is_no_change_of_home(ws):
    old, _ = after(ws, "I live in Tartu.", "I moved to MariaDB last month.")
    assert old["status"] == "active"


def test_reinforcement_adds_a_tenth_and_never_passes_one(ws):
    strengths = []
    for _ in range(4):
        ws.chat("I love jazz.")
        strengths.append(ws.json("list")[0]["importance"])
    assert strengths == [0.8, 0.88, 0.968, 1.0]


def test_order_is_by_when_it_was_said(ws):
    ws.chat("I live in Turin.", days_ago=2)
    ws.chat("I live in Bath.", days_ago=300)
    assert ws.contents() == ["User lives in Turin"]
    assert ws.contents("superseded") == ["User lives in Bath"]


def test_a_bare_correction_replaces_the_value_just_given(ws):
    ws.chat("My choir meets on Mondays.", "> Noted.", "oops, Thursdays, not Mondays")
    assert ws.contents() == ["User's choir meets on Thursdays"]


def test_one_speaker_never_supersedes_another(ws):
    ws.chat("I live in Bath.", speaker="Ann", days_ago=1)
    ws.chat("I live in Turin.", speaker="Raj")
    assert ws.contents() == ["Ann lives in Bath", "Raj lives in Turin"]


def test_a_plan_leaves_the_core_once_its_date_has_passed(ws):
    ws.chat("Remember that my audition is tomorrow.", days_ago=3)
    ws.chat("Remember that my viva is tomorrow.")
    core = ws.run("load-core").out
    assert "viva" in core
    assert "audition" not in core
    assert len(ws.contents()) == 2


def test_edit_keeps_the_old_wording_as_history(ws):
    ws.run("remember", "My bike is green")
    new = ws.json("edit", "mem_001", "User's bike is teal")
    versions = [(m["content"], m["status"]) for m in ws.json("history", new["id"])]
    assert versions == [("User's bike is green", "superseded"), ("User's bike is teal", "active")]
    assert ws.json("recall", "green bike")["results"][0]["content"] == "User's bike is teal"
    assert "successor" in ws.run("edit", "mem_001", "User's bike is red", code=2).err


def test_a_pin_holds_a_faded_memory_in_the_core_until_it_is_taken_out(ws):
    ws.chat("I love jazz.", days_ago=100)
    assert "jazz" not in ws.run("load-core").out
    ws.run("pin", "mem_001")
    assert "jazz" in ws.run("load-core").out
    ws.run("unpin", "mem_001")
    assert "jazz" not in ws.run("load-core").out


def test_an_unknown_id_names_the_way_to_find_one(ws):
    assert "hippocampus list" in ws.run("show", "mem_404", code=2).err
