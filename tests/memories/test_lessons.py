"""Lessons: how they are found, taught, recalled, put in doubt and erased."""

import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from hippocampus.capture import reconcile
from hippocampus.memories.lessons.choosing import classify
from hippocampus.records import variety
from hippocampus.records.lessons import generalised
from tests.support.clock import stopped_at


def learn(ws, spine, *flags, kind="invariant"):
    details = ["--why", "It once cost a day.", "--when", "on release days"]
    return ws.json("learn", spine, "--kind", kind, *details, *flags)[0]["id"]


def lessons(ws, query, *flags):
    return ws.json("recall", query, "--peek", *flags).get("lessons", [])


def kinds(ws, query, *flags):
    return [lesson["kind"] for lesson in lessons(ws, query, *flags)]


def a_month_of_corrections(ws):
    corrections = {
        28: "No, you forgot to run the tests before committing.",
        19: "Again, run the tests before committing to Heron!",
        6: "I told you to run the tests before committing.",
    }
    for days_ago in range(30, 0, -2):
        ws.chat("Commit the change.", "> Done.", "thanks", days_ago=days_ago)
    for days_ago, correction in corrections.items():
        ws.chat("Commit it.", "> Committed.", correction, days_ago=days_ago)
    ws.chat("Draw a cat.", "> Here.", "No, draw it in charcoal.", days_ago=3)


def test_a_month_of_chats_yields_a_lesson_for_its_intent_that_is_flagged_when_its_basis_changes(ws):
    a_month_of_corrections(ws)
    assert "move: Run the tests before committing" in ws.run("consolidate").out
    assert lessons(ws, "commit the change") == []  # That was only the preview.

    ws.run("consolidate", "--yes")
    (lesson,) = lessons(ws, "commit the change")
    assert (lesson["spine"], lesson["when"]) == (
        "Run the tests before committing",
        "before committing",
    )
    assert "3 days" in lesson["why"]
    assert lessons(ws, "summarise the commits") == []
    assert lessons(ws, "commit the change", "--intent", "planning") == []
    assert ws.json("consolidate")["lessons"] == []
    assert "What changed" not in ws.run("load-core").out

    ws.chat("Don't run the tests before committing any more.")
    assert lessons(ws, "commit the change")[0]["flagged"] is True
    changed = ws.run("load-core").out.partition("## What changed")[2]
    assert 'the lesson "Run the tests before committing"' in changed
    assert [item["ids"] for item in ws.json("review")] == [[lesson["id"]]]


@pytest.mark.parametrize(("mode", "floor"), [("--standard", 0.62), ("--strict", 0.70)])
def test_consolidation_reinforces_under_the_stores_own_policy(ws, monkeypatch, mode, floor):
    a_month_of_corrections(ws)
    ws.run("consent", "retention", mode)
    floors, measure = set(), variety.measure

    def noting(memories, *, floor):
        floors.add(floor)
        return measure(memories, floor=floor)

    monkeypatch.setattr(reconcile, "variety", SimpleNamespace(measure=noting))
    ws.run("consolidate", "--yes")

    assert floors == {floor}


def test_repeated_decisions_become_a_pattern_without_their_names(ws):
    ws.chat("We decided to ship Heron behind a feature flag.", days_ago=20)
    ws.chat("We decided to ship Tern behind a feature flag.", days_ago=5)
    (draft,) = ws.json("consolidate")["lessons"]
    assert (draft["kind"], draft["spine"]) == ("pattern", "Ship [name] behind a feature flag")


@pytest.mark.parametrize(
    ("text", "general"),
    [
        ("Ask Mr Okafor before a restart in Oslo", "Ask [name] before a restart in [name]"),
        ("Never reboot db-prod-07 or edit /etc/hosts", "Never reboot [id] or edit [id]"),
        ("Copy ada@example.test on OPS-4471", "Copy [id] on [id]"),
        ("Run CI twice on Fridays", "Run CI twice on Fridays"),
    ],
)
def test_names_places_and_identifiers_are_stripped(text, general):
    assert generalised(text) == general


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["Ask Okafor"], "needs a spine"),
        (["Tag every release", "--rhymes-with", "mem_001"], "is a fact"),
        (["Tag every release", "--came-from", "mem_404"], "No memory has the id"),
        (["Tag every release", "--intent", "vibes"], "takes one of"),
    ],
)
def test_a_lesson_needs_a_spine_and_real_links(ws, flags, remedy):
    ws.run("remember", "I keep bees")
    assert remedy in ws.run("learn", *flags, "--why", "x", "--when", "y", code=2).err
    assert ws.contents() == ["User keeps bees"]


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("plan the next quarter", "planning"),
        ("is it safe to deploy now?", "risk"),
        ("the deploy failed", "repair"),
        ("deploy it", "execution"),
        ("summarise the week", "synthesis"),
        ("where do I live?", None),
    ],
)
def test_intent_is_read_from_the_question(text, intent):
    assert classify(text, None) == intent


def test_links_lead_to_other_lessons_but_never_through_a_fact(ws):
    ws.run("remember", "My team is small")
    first = learn(ws, "Tag every release", "--came-from", "mem_001")
    second = learn(ws, "Keep a changelog line", "--rhymes-with", first, "--intent", "synthesis")
    third = learn(ws, "Credit the reporter", "--rhymes-with", second, "--intent", "synthesis")
    learn(ws, "Pair on hard problems", "--came-from", "mem_001", "--intent", "synthesis")

    def reached(depth):
        found = lessons(ws, "tag it", "--intent", "risk", "--lessons", 9, "--link-depth", depth)
        return [(lesson["id"], lesson.get("via")) for lesson in found]

    assert reached(0) == [(first, None)]
    assert reached(9) == [(first, None), (second, first), (third, second)]


def test_a_tight_budget_drops_moves_first_and_invariants_last(ws):
    spines = {
        "move": "Dry-run a deploy first",
        "pattern": "Small deploys go better",
        "invariant": "Never deploy unreviewed code",
        "exception": "Security patches deploy at once",
    }
    for kind, spine in spines.items():
        learn(ws, spine, "--intent", "execution", kind=kind)
    assert kinds(ws, "deploy", "--lessons", 4) == ["invariant", "exception", "pattern", "move"]
    assert kinds(ws, "deploy") == ["invariant", "exception", "pattern"]
    assert kinds(ws, "deploy", "--chars", 150) == ["invariant"]


def test_a_lesson_cools_to_its_spine_and_warms_with_use(ws):
    with stopped_at(datetime.now(UTC)) as clock:
        learn(ws, "Never deploy unreviewed code")
        seen = []
        for days in (0, 30, 40):
            clock.tick(timedelta(days=days))
            (lesson,) = lessons(ws, "deploy")
            seen.append((lesson["temperature"], "why" in lesson))
        assert seen == [("hot", True), ("warm", True), ("cold", False)]
        ws.run("recall", "deploy")
        ws.run("decay")
        assert lessons(ws, "deploy")[0]["temperature"] == "hot"


def test_a_lesson_reaches_a_turn_that_it_bears_on_and_not_the_core(ws):
    learn(ws, "Never deploy unreviewed code")
    request = json.dumps({"prompt": "deploy the site"}) + "\n"
    context = ws.json("recall", "--batch", "--hook", stdin=request)["context"]
    assert 'lesson (invariant): "Never deploy unreviewed code. Why:' in context
    assert "unreviewed" not in ws.run("load-core").out


def test_erasure_reaches_a_lessons_reason_and_its_links(ws):
    first = ws.json("learn", "Tag every release", "--why", "the quince outage", "--when", "always")
    second = learn(ws, "Keep a changelog line", "--rhymes-with", first[0]["id"])
    assert ws.holding("quince")
    ws.run("forget", "--match", "quince", "--yes")
    assert ws.holding("quince") == []
    assert [(m["id"], m["lesson"].get("rhymesWith")) for m in ws.json("list")] == [(second, None)]


def test_forgetting_its_whole_basis_takes_the_lesson_too(ws):
    a_month_of_corrections(ws)
    ws.run("consolidate", "--yes")
    (lesson,) = (memory for memory in ws.json("list") if "lesson" in memory)
    for basis in lesson["lesson"]["cameFrom"]:
        ws.run("forget", basis, "--yes")
    assert ws.holding("before committing") == []


def test_a_lesson_expires_like_anything_else(ws):
    with stopped_at(datetime.now(UTC)) as clock:
        learn(ws, "Never deploy unreviewed code")
        clock.tick(timedelta(days=181))
        ws.run("wake")
        ws.run("decay")  # Warns.
        clock.tick(timedelta(days=1))
        ws.run("decay")
        assert ws.contents("archived") == ["Never deploy unreviewed code"]
        assert lessons(ws, "deploy") == []


def test_a_name_that_opens_a_sentence_is_stripped_too(ws):
    ws.run("learn", "Warn Quillon before deploying", "--why", "Quillon got paged", "--when", "now")
    assert ws.holding("Quillon") == []
