"""A year of daily chat and both jobs. Growth is judged by counts, never by the time taken."""

from datetime import timedelta

import pytest

from benchmarks import life
from benchmarks.year import NEW_YEAR, QUARTER, live, per_day
from hippocampus.records.scores import ACTIVE
from hippocampus.storage import state
from hippocampus.views import core_memories

pytestmark = pytest.mark.slow

LAST_DAY = NEW_YEAR.date() + timedelta(life.DAYS - 1)
# By then even a memory at full strength has faded out of the core.
FADED = timedelta(days=36)


@pytest.fixture(scope="module")
def year(tmp_path_factory, models):
    folder = tmp_path_factory.mktemp("year")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HIPPOCAMPUS_MODELS", str(models))
        patch.setenv("HIPPOCAMPUS_KEYS", str(folder / "keys"))
        patch.setenv("OPENCLAW_STATE_DIR", str(folder / "host"))
        for name in ("AGENT_ID", "OPENCLAW_CONFIG_PATH"):
            patch.delenv(name, raising=False)
        patch.setattr("os.fsync", lambda descriptor: None)
        yield live(folder / "workspace", folder / "host", timed=False)


@pytest.fixture(scope="module")
def memories(year):
    return year.context.store.index(LAST_DAY).memories


def holding(memories, cue):
    return [memory for memory in memories if cue in memory.content]


def test_a_standing_fact_is_in_the_core_on_every_day_after_it_was_said(year):
    for remark in life.STANDING:
        assert all(remark.cue in day.core for day in year.days[remark.day - 1 :]), remark.text


@pytest.mark.parametrize("topic", life.CHANGING)
def test_only_the_latest_word_on_what_changed_is_current(memories, topic):
    *earlier, latest = life.CHANGING[topic]
    for remark in earlier:
        assert [m.status for m in holding(memories, remark.cue)] == ["superseded"], remark.text
    assert [m.status for m in holding(memories, latest.cue)] == ["active"]


@pytest.mark.parametrize("topic", ["home", "job", "diet", "partner"])
def test_on_each_day_the_core_holds_what_was_true_on_that_day(year, topic):
    story = life.CHANGING[topic]
    for number, day in enumerate(year.days, 1):
        true = [remark.cue for remark in story if remark.day <= number][-1:]
        assert [remark.cue for remark in story if remark.cue in day.core] == true, number


@pytest.mark.parametrize("cue", life.RESTATED)
def test_what_is_said_again_in_other_words_is_one_memory_and_stays(year, memories, cue):
    [memory] = holding(memories, cue)
    assert memory.times_reinforced > 15
    assert not memory.standing
    assert cue in year.days[-1].core


def test_of_the_plans_only_those_still_ahead_are_in_the_core(year, memories):
    shown = core_memories.load(year.context).memories
    past = {memory.id for memory in memories if memory.until and memory.until < LAST_DAY}

    assert len(past) > 25
    assert past.isdisjoint(memory.id for memory in shown)
    assert holding(shown, life.LAST_PLAN.cue)


def test_the_core_is_within_its_budget_and_leaves_nothing_out(year):
    assert max(len(day.core) for day in year.days) <= year.context.settings().core_chars
    assert not any("did not fit" in day.core for day in year.days)


def test_small_talk_gives_no_memory(memories):
    assert [m.content for m in memories if life.is_small_talk(m.sources[0].quote)] == []


def test_one_off_chatter_fades_and_is_then_archived(year, memories):
    chatter = [memory for memory in memories if life.is_one_off(memory.sources[0].quote)]
    kept_for = timedelta(year.context.consent().retention.days)

    def older(age):
        found = [memory for memory in chatter if LAST_DAY - memory.last_said.date() >= age]
        assert len(found) > 40
        return found

    assert not any(memory.standing for memory in chatter)
    assert not any(memory.is_core(LAST_DAY) for memory in older(FADED))
    assert all(memory.importance < ACTIVE for memory in older(3 * FADED))
    assert not any(memory.status == "active" for memory in older(kept_for))


def test_what_is_in_use_levels_off_once_retention_sets_in(year):
    first, second, third, fourth = (quarter[-1] for quarter in year.quarters())
    measures = {
        "turns": lambda day: day.turns,
        "active memories": lambda day: day.memories["active"],
    }
    for name, of in measures.items():
        assert of(second) > 1.4 * of(first), name
        assert of(fourth) < 1.1 * of(third), name
    assert len(state.as_json(year.context.store.records())) < 2_000


def test_history_that_must_be_kept_grows_slowly(year):
    """Archived memories, tombstones and the two logs are never deleted, so it cannot be flat."""
    first, second, third, fourth = (quarter[-1].bytes for quarter in year.quarters())
    assert fourth.total() - third.total() < (second.total() - first.total()) / 2
    for kind in ("tombstones", "audit log", "event log"):
        assert 0 < fourth[kind] - third[kind] < 500 * QUARTER, kind
    for kind, share in (("search cache", 1 / 3), ("database", 1)):
        assert fourth[kind] - third[kind] < (second[kind] - first[kind]) * share, kind


def test_a_days_work_levels_off(year):
    *_, third, fourth = year.quarters()
    assert per_day(fourth, "calls") < 1.25 * per_day(third, "calls")
    assert 0 < per_day(fourth, "files_opened") < 1.1 * per_day(third, "files_opened")
