import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.clock import stopped_at


@pytest.fixture
def clock():
    with stopped_at(datetime.now(UTC).replace(hour=12)) as frozen:
        yield frozen


def events(ws):
    lines = (ws.root / "memory" / "brain-events.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize("steps", [[30], [1] * 30, [7, 0, 0, 23]], ids=["once", "daily", "uneven"])
def test_0_9_stands_at_0_666_after_30_days_however_often_decay_ran(ws, clock, steps):
    assert ws.json("remember", "The spare key is with Runa")[0]["importance"] == 0.9

    for days in steps:
        clock.tick(timedelta(days=days))
        ws.run("decay")

    assert json.loads(ws.index.read_bytes())["memories"][0]["importance"] == 0.666


def test_a_faded_memory_is_reported_and_kept(ws, clock):
    (memory,) = ws.json("remember", "The spare key is with Runa")
    clock.tick(timedelta(days=160))

    faded = ws.json("decay")
    assert (faded["decayed"], faded["total"], faded["low_importance"]) == (1, 1, [memory["id"]])
    assert ws.json("decay")["decayed"] == 0
    assert ws.contents() == [memory["content"]]


@pytest.mark.slow
def test_the_core_of_3000_memories_stays_in_budget_all_year(ws, clock):
    contents = [f"Crate {n} holds apples from the north orchard" for n in range(3000)]
    memories = [
        {"id": f"mem_{n}", "content": content, "importance": 0.95, "pinned": n < 300}
        for n, content in enumerate(contents)
    ]
    ws.index.write_text(json.dumps({"version": 1, "memories": memories}))

    for days, in_core in [(0, 3000), (20, 3000), (100, 300), (245, 300)]:
        clock.tick(timedelta(days=days))
        ws.run("decay")

        core = (ws.root / "HIPPOCAMPUS_CORE.md").read_text()
        entries = re.findall(r"(?m)^- (.*)", core)
        left_out = int(re.findall(r"([\d,]+) more memories", core)[0].replace(",", ""))
        assert len(core) <= 6000
        assert set(entries) <= set(contents)
        assert len(entries) + left_out == in_core
    assert len(list(ws.home.glob("backups/*"))) == 1


def test_brain_events_hold_counts_only(ws):
    ws.chat("I am allergic to quince.")
    ws.run("decay")
    ws.run("recall", "quince")

    logged = events(ws)[-3:]

    assert {(event.pop("type"), event.pop("ts")[-1]) for event in logged} == {("hippocampus", "Z")}
    assert logged[:2] == [
        {"event": "encoding", "new": 1, "reinforced": 0, "total": 1},
        {"event": "decay", "decayed": 0, "low_importance": 0},
    ]
    assert logged[2] == {"event": "recall", "results": 1}


def test_log_event_keeps_numbers_as_numbers(ws):
    ws.run("log-event", "review", "new=3", "mood=-0.5", "zip=007", 'note=a "b"=c', "size=nan")

    assert list(events(ws)[-1].items())[2:] == [
        ("event", "review"),
        ("new", 3),
        ("mood", -0.5),
        ("zip", "007"),
        ("note", 'a "b"=c'),
        ("size", "nan"),
    ]


def test_an_event_is_not_glued_to_another_skills_torn_line(ws):
    log = ws.root / "memory" / "brain-events.jsonl"
    log.write_text('{"type": "amygdala"')

    ws.run("decay")

    theirs, ours = log.read_text().splitlines()
    assert (theirs, json.loads(ours)["event"]) == ('{"type": "amygdala"', "decay")
