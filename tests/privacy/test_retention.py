from datetime import UTC, datetime, timedelta

import pytest

from tests.support import stored
from tests.support.clock import stopped_at

DAY = timedelta(days=1)
FACT = "I love herring."


@pytest.fixture
def clock(bare):
    """Ahead of the real one, which stamps the files."""
    with stopped_at(datetime.now(UTC) + DAY) as stopped:
        yield stopped


@pytest.fixture
def live(bare, clock):
    """Lets days pass, with the daily job run often enough for the clock to be trusted."""

    def pass_days(days):
        while days:
            step = min(days, 7)
            clock.tick(step * DAY)
            days -= step
            ran = bare.run("decay")
        return ran

    return pass_days


@pytest.fixture(params=["--standard", "--strict"])
def brief(request, bare, clock):
    """A store that keeps things for 20 days, and has held one fact since today."""
    bare.run("install", "--yes", "--standalone")
    bare.run("consent", "retention", request.param, "--days", 20)
    bare.chat(FACT)
    return bare


@pytest.mark.slow
def test_a_standard_store_warns_then_archives_on_day_180(bare, live):
    bare.run("install", "--yes", "--standalone")
    chat = bare.chat(FACT, "> Pickled, I hope.", "I am allergic to quince.", days_ago=400)

    assert "renew" not in live(165).out
    assert "renew" in live(1).out
    assert "renew" in bare.run("load-core").out
    live(13)
    assert [m["daysLeft"] for m in bare.json("renew")] == [1]
    assert bare.holding("Pickled")

    for _ in ("the day of", "the day after"):
        live(1)
        assert ["herring" in content for content in bare.contents("archived")] == [True]
        assert ["quince" in content for content in bare.contents()] == [True]
        assert bare.holding("Pickled") == []
    assert bare.json("import", chat)["added"] == 0


def test_a_strict_store_erases_everything_but_sealed_notes_on_day_90(bare, live):
    bare.run("install", "--yes", "--standalone", "--strict")
    chat = bare.chat(FACT, "I am allergic to quince.", days_ago=400)
    bare.run("pin", "mem_001")
    bare.run("seal", "My boat is called Tern.")

    live(89)
    assert len(bare.contents()) == 2

    for _ in ("the day of", "the day after"):
        live(1)
        assert bare.holding("herring") == bare.holding("quince") == []
    assert bare.json("import", chat)["added"] == 0
    assert "Tern" in bare.run("notes").out


def test_recall_never_extends_retention(brief, live):
    live(19)
    assert brief.json("recall", "love herring")["status"] == "found"
    live(1)
    assert brief.contents() == []


@pytest.mark.slow
@pytest.mark.parametrize("how", [["renew", "mem_001"], ["renew", "--all"], ["remember", FACT]])
def test_renewing_or_restating_starts_the_period_afresh(brief, live, how):
    live(19)
    brief.run(*how)
    live(19)
    assert len(brief.contents()) == 1
    live(1)
    assert brief.contents() == []


def test_days_of_rest_count_for_neither_retention_nor_decay(brief, live, clock):
    live(10)
    [before] = brief.json("list")
    brief.run("rest")
    clock.tick(100 * DAY)
    assert "resting" in brief.run("decay").err
    brief.run("wake")
    assert brief.json("list")[0]["importance"] == before["importance"]

    live(9)
    assert len(brief.contents()) == 1
    live(1)
    assert brief.contents() == []


@pytest.mark.slow
@pytest.mark.parametrize("has_run_a_job", [True, False])
def test_a_jump_forward_destroys_nothing_and_says_so(brief, live, clock, has_run_a_job):
    if has_run_a_job:
        live(19)
    else:
        stored.set_state(brief, jobs={}, clock=None)
    clock.tick(400 * DAY)

    assert "jumped 400 days" in brief.run("decay").err
    assert "jumped" in live(2).err
    assert len(brief.contents()) == 1

    brief.run("wake")
    live(1)
    live(1)
    assert brief.contents() == []


def test_a_clock_that_ran_backward_is_doubted_for_a_week(brief, live, clock):
    live(19)
    clock.tick(-2 * DAY)

    assert "backward" in brief.run("decay").err
    assert "backward" in live(6).err
    assert len(brief.contents()) == 1
    live(1)
    assert brief.contents() == []


def test_the_warning_comes_first_even_when_the_period_is_cut_short(bare, live):
    bare.run("install", "--yes", "--standalone")
    bare.chat(FACT)
    live(14)
    bare.run("consent", "retention", "--days", 5)

    assert "renew" in bare.run("decay").out
    assert len(bare.contents()) == 1
    live(1)
    assert bare.contents() == []


def test_an_archived_memory_is_labelled_in_recall_and_never_offered(bare, live):
    def offered():
        request = '{"prompt": "Do I love herring?"}'
        return (
            bare.run("load-core").out + bare.run("recall", "--batch", "--hook", stdin=request).out
        )

    bare.run("install", "--yes", "--standalone")
    bare.run("consent", "retention", "--days", 2)
    bare.chat(FACT)
    live(1)
    assert "herring" in offered()

    live(1)
    assert "herring" not in offered()
    assert "ARCHIVED" in bare.run("recall", "love herring").out

    bare.run("renew", "mem_001")
    assert "herring" in offered()


@pytest.mark.parametrize(("said", "is_raised"), [("I lent my drill to Ivo.", False), (FACT, True)])
def test_once_expiry_is_routine_the_core_only_raises_what_would_be_missed(
    bare, live, said, is_raised
):
    bare.run("install", "--yes", "--standalone")
    bare.run("consent", "retention", "--days", 20)
    bare.chat("I bought a kettle in Tartu.")
    live(7)
    bare.chat(said)
    assert "renew" in bare.run("load-core").out

    assert "renew" in live(13).out

    assert len(bare.contents("archived")) == 1
    assert ("renew" in bare.run("load-core").out) is is_raised


def test_the_owner_can_decline_to_keep_standing_facts(bare, live):
    ran = bare.run("install", "--yes", "--standalone")
    assert "--expire-standing" in ran.out + ran.err
    bare.run("consent", "retention", "--days", 2, "--expire-standing")
    bare.chat("I am allergic to quince.")

    live(1)
    live(1)

    assert len(bare.contents("archived")) == 1
