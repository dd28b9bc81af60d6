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
        ("God I love jazz.", "I really do love jazz."),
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
        ("I live in Bath.", "Just moved house, I'm in Derby now."),
        ("I'm a waiter.", "I work as a paralegal now."),
        ("I work as a chef at Luigi's.", "I'm a teacher now."),
        ("I'm a nurse at St Mary's.", "I got a job as a lecturer."),
        ("I'm a barista.", "I've started working as a surveyor."),
        ("I work at Veltrix.", "I got laid off yesterday."),
        ("I'm a teacher.", "I retired last month."),
        ("I'm unemployed.", "I got a job at Veltrix."),
        ("I'm vegetarian.", "I've started eating meat again."),
        ("My boyfriend Ivo mends clocks.", "Ivo and I split up last week."),
        ("My wife is called Ann.", "My wife and I have separated."),
        ("My girlfriend is a vet.", "I broke up with my girlfriend yesterday."),
        ("My girlfriend is called Mia.", "Mia dumped me."),
        ("My girlfriend is called Mia.", "I'm single again."),
        ("I'm single.", "My girlfriend is called Mia."),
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
        ("I live in Tartu.", "I live on the third floor."),
        ("I work at Veltrix.", "I work at Brewhouse on Saturdays."),
        ("I speak Welsh.", "I speak Dutch."),
        ("I live in Tartu.", "I'm in Riga now."),
        ("I'm a nurse.", "I got a job as a waiter in 2009."),
        ("I'm a nurse.", "I've worked as a waiter before."),
        ("I'm a nurse.", "I took a job as a waiter in college."),
        ("I'm a nurse.", "I got a weekend job as a barista."),
        ("I'm a nurse.", "I'm a keen baker these days."),
        ("I'm a nurse.", "My brother is a plumber now."),
        ("I'm a terrible teacher.", "I work as a paralegal now."),
        ("I got a job at Veltrix.", "I quit my job."),
        ("My wife is called Ann.", "I got divorced in 2015."),
        ("My girlfriend is called Mia.", "I broke up with Zoe last month."),
        ("I'm single.", "My sister's boyfriend is called Tom."),
        ("I have a check-up on 8 April.", "I have a check-up on 19 April."),
    ],
)
def test_facts_that_only_look_alike_both_stay(ws, earlier, later):
    assert [memory["status"] for memory in after(ws, earlier, later)] == ["active", "active"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I live in Tartu.", "I moved to the living room."),
        ("My name is Karl.", "My name is misspelled on the ticket."),
        ("My girlfriend is called Mia.", "Mia and I split up the chores."),
        ("My son is called Bo.", "I have a long drive with my son."),
    ],
)
def test_a_passing_remark_that_looks_like_a_change_is_not_kept(ws, earlier, later):
    (memory,) = after(ws, earlier, later)
    assert (memory["status"], memory["sources"][-1]["quote"]) == ("active", earlier)


@pytest.mark.embeddings
def test_moving_to_a_tool_is_no_change_of_home(ws):
    old, _ = after(ws, "I live in Tartu.", "I moved to MariaDB last month.")
    assert old["status"] == "active"


@pytest.mark.parametrize(
    ("said", "stays"),
    [
        ("I'm Noor, nice to meet you.", True),
        ("I have a nine year old son called Bo.", True),
        ("I was born in Tartu.", True),
        ("My wife Ann mends clocks.", True),
        ("Ivo and I got married.", True),
        ("I'm in Paris.", False),
    ],
)
def test_who_the_owner_is_stays_in_the_core_but_not_where_they_happen_to_be(ws, said, stays):
    ws.chat(said, days_ago=100)
    assert len(ws.contents()) == 1
    assert (ws.contents()[0] in ws.run("load-core").out) is stays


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


@pytest.mark.parametrize(("days_ago", "active"), [(30, 2), (1, 1)])
def test_a_new_date_replaces_a_plan_only_while_that_is_still_ahead(ws, days_ago, active):
    ws.chat("The plumber is coming in 5 days.", days_ago=days_ago)
    ws.chat("The plumber is coming in 9 days.")
    assert len(ws.contents()) == active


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


@pytest.mark.parametrize(
    ("wording", "day"),
    [
        ("User is flying to Bergen on 2031-05-04", "2031-05-04"),
        ("User is flying to Oslo on 2031-05-09", "2031-05-09"),
        ("User has given up flying", None),
    ],
)
def test_an_edited_plan_has_the_date_of_its_new_wording(ws, wording, day):
    [plan] = ws.json("remember", "I am flying to Oslo on 2031-05-04")
    assert plan["until"] == "2031-05-04"

    new = ws.json("edit", plan["id"], wording)

    assert (new.get("eventDate"), new.get("until")) == (day, day)
