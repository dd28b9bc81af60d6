"""The rules are right or silent, and what they are unsure of does no harm."""

import pytest

from hippocampus.capture.decision import MAX_FACT_CHARS
from tests.capture.test_capture import facts
from tests.capture.test_change import after


@pytest.mark.parametrize(
    "said",
    [
        "I handed him the spanner.",
        "I water them on Sundays.",
        "I am the treasurer.",
        "I walked nine blocks.",
        "I had soup yesterday.",
        "I'm practically a plumber now.",
        "I can taste sounds.",
        "My knees are aching.",
        "Everything is in Trello now.",
        "I adore queueing 🙄",
        "put that I hold a pilot's licence and I speak Basque",
        "tell the landlord I work from home",
        "This just came:\n\nHello Ottla,\nI prefer cheques.",
        "I live in Cobh, right?",
        "The kettle is off.",
        "I left my scarf in the taxi.",
        "I picked up stamps.",
        "In my daydreams, I own a vineyard.",
        "My spreadsheet shows a blank column.",
        "Stop running the script.",
    ],
)
def test_what_leans_on_the_conversation_or_is_not_meant_gives_no_memory(ws, said):
    ws.chat(said)
    assert ws.contents() == []


@pytest.mark.parametrize(
    "said",
    [
        "In this spreadsheet, never merge cells.",
        "Never abbreviate units in these slides.",
        "Only for tonight, always reply in rhyme.",
        "Until Thursday, always copy in Ottla.",
        "While we sort out the invoice, never round anything.",
        "For the next hour always ask before saving.",
        "Draft a note to the council. Don't use jargon.",
        "For the grant report, always round up.",
        "This one is for my bank. For this letter keep things formal. Never use slang.",
    ],
)
def test_an_order_for_one_task_is_no_lasting_instruction(said):
    assert facts(said) == []


@pytest.mark.parametrize(
    "said",
    [
        "Never ring me while I'm teaching.",
        "Always wait until I confirm.",
        "I hated that. From today on, never use slang.",
        "Keep your replies short.",
    ],
)
def test_an_order_with_no_end_lasts(said):
    (kept,) = facts(said)
    assert kept.startswith("User wants the agent to")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (
            "Always use Poetry to manage dependencies.",
            "Going forward, manage dependencies with uv.",
        ),
        ("Always reply in Dutch.", "From now on, answer in Polish."),
        ("Always keep summaries short.", "From now on keep summaries detailed."),
        ("Always send the digest at 6am.", "In future send the digest at 9am."),
        ("Always book morning trains.", "From now on book evening trains."),
        (
            "Always check with me before you pay a bill.",
            "Stop checking with me before paying bills.",
        ),
        ("Always add a footer to reports.", "No need to add a footer any more."),
        ("Always end with a proverb.", "No more proverbs please."),
        ("Always file my receipts in Dropbox.", "From now on file my receipts in Paperless."),
        ("Always push to the staging branch.", "From now on push to the release branch."),
        ("Always address me as Captain.", "From now on call me Ottla."),
        ("Never text me on Sundays.", "From now on you can text me on Sundays."),
        ("Never use tables.", "You can use tables again."),
    ],
)
def test_a_new_instruction_retires_the_one_that_it_contradicts(ws, earlier, later):
    old, new = after(ws, earlier, later)
    assert (old["status"], old["supersededBy"]) == ("superseded", new["id"])
    assert old["content"] not in ws.run("load-core").out


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Always use Cargo for the daemon.", "Always use Gradle for the app."),
        ("Always check the tides before a swim.", "Always check the wind before a swim."),
        ("Always reply in Dutch.", "Always reply in short paragraphs."),
        ("Never use tables.", "Never use footnotes."),
        ("Always ask before deleting photos.", "Stop asking before renaming folders."),
    ],
)
def test_instructions_that_can_both_be_followed_both_stay(ws, earlier, later):
    assert [memory["status"] for memory in after(ws, earlier, later)] == ["active", "active"]


@pytest.mark.parametrize(
    ("stopped", "resumed"),
    [
        ("I don't knit any more.", "I've taken up knitting again."),
        ("I quit pilates.", "I've picked pilates back up."),
        ("I gave up fencing.", "I've started fencing again."),
        ("I stopped going to the sauna.", "I'm back at the sauna."),
    ],
)
def test_taking_a_habit_up_again_retires_the_stop(ws, stopped, resumed):
    assert [memory["status"] for memory in after(ws, stopped, resumed)] == ["superseded", "active"]


@pytest.mark.parametrize(
    ("news", "is_off"),
    [
        ("Tromsø is off.", True),
        ("The Tromsø trip fell through.", True),
        ("We had to cancel Tromsø because of the storm.", True),
        ("I'm not going to Tromsø after all.", True),
        ("I've decided not to go to Tromsø.", True),
        ("The Tromsø hotel is cancelled.", False),
        ("The Tromsø trip is not cancelled.", False),
        ("I want to cancel Tromsø.", False),
        ("The Bergen trip is cancelled.", False),
    ],
)
def test_a_cancelled_plan_leaves_the_core(ws, news, is_off):
    ws.chat(
        "Remember that I'm sailing to Tromsø in 20 days.", "My dad lives in Tromsø.", days_ago=1
    )
    ws.chat(news)
    core = ws.run("load-core").out
    assert ("sailing" not in core, "dad lives" in core) == (is_off, True)


def test_what_the_rules_are_unsure_of_stays_out_of_the_core_however_often_it_is_said(ws):
    for _ in range(5):
        ws.chat("The ferry leaves from pier nine.")
    assert len(ws.contents()) == 1
    assert "ferry" not in ws.run("load-core").out


def test_what_the_rules_are_unsure_of_replaces_no_pinned_or_standing_fact(ws):
    ws.chat("The ferry leaves from pier nine.", "My sister Runa has two ferrets.", days_ago=1)
    ws.run("pin", "mem_001")
    ws.chat("The ferry leaves from pier four.", "Runa has three ferrets.")
    assert (len(ws.contents()), ws.contents("superseded")) == (4, [])


def test_a_joke_that_is_owned_up_to_is_retired_and_the_truth_restored(ws):
    ws.chat("I live in Cobh.", days_ago=5)
    ws.chat("I moved to Atlantis.", "> Really?", "haha just kidding")
    assert ws.contents() == ["User lives in Cobh"]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("I'm coeliac what should I order?", "User is coeliac"),
        ("I keep goats, which fence is best?", "User keeps goats"),
        ("I moved to Cobh, decent barbers around?", "User moved to Cobh"),
        ("Remember that the hut code is 7731, can you text Ottla?", "The hut code is 7731"),
        ("I play the tuba. Where can I rehearse?", "User plays the tuba"),
    ],
)
def test_a_statement_is_not_lost_because_a_question_follows_it(said, kept):
    assert facts(said) == [kept]


@pytest.mark.parametrize(
    ("said", "question", "kept"),
    [
        ("Post the parcel to my niece Ottla.", "", "User's niece is Ottla"),
        ("my lodger", "Who is Ottla?", "User's lodger is Ottla"),
        ("write to ottla, shes my landlady", "", "Ottla is User's landlady"),
    ],
)
def test_who_is_who_is_kept_when_said_in_passing(said, question, kept):
    assert facts(said, question=question) == [kept]


def test_a_limit_that_opens_the_sentence_stays_with_the_fact():
    assert facts("On Tuesdays, I work from home.") == ["User works from home on Tuesdays"]


def test_a_request_to_remember_covers_the_statements_that_continue_it():
    said = "Remember: the stopcock is under the stairs. Bins go out late. Is it cold out?"
    assert facts(said) == ["The stopcock is under the stairs", "Bins go out late"]


@pytest.mark.parametrize("count", [40, 300])
@pytest.mark.parametrize("by_command", [True, False])
def test_all_of_a_long_request_to_remember_is_kept(ws, count, by_command):
    items = [f"the tulips of row {number}" for number in range(count)]
    said = f"my nursery order is {', '.join(items)}"
    if by_command:
        ws.run("remember", said)
    else:
        ws.chat(f"Remember that {said}.")
    kept = ws.contents()
    assert all(item in " ".join(kept) for item in items)
    assert all(
        one.startswith("User's nursery order") and len(one) <= MAX_FACT_CHARS for one in kept
    )


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("My war cry is\r\nOnward, ducks", ["User's war cry is Onward, ducks"]),
        ("My uncle Bo\nmends clocks", ["User's uncle Bo mends clocks"]),
        ("My address is 4 Quay Row\nCobh", ["User's address is 4 Quay Row Cobh"]),
        ("My sizes:\n- hat 58\n- boots 44", ["User's sizes: - hat 58 - boots 44"]),
        ("I keep goats\nMy van is red", ["User keeps goats", "User's van is red"]),
    ],
)
@pytest.mark.parametrize("by_command", [True, False])
def test_a_line_break_does_not_cut_a_fact_in_two(ws, said, kept, by_command):
    if by_command:
        ws.run("remember", said)
    else:
        ws.chat(f"Remember: {said}")
    assert ws.contents() == kept
