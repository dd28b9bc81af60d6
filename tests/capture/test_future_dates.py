"""A turn dated in the future is reported, and never outranks what the owner says today."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from hippocampus.records import future_dates
from tests.support import stored
from tests.support.clock import stopped_at
from tests.support.transcripts import SqliteHost

BERGEN, PORTO = "User lives in Bergen", "User lives in Porto"
YEARS, HOURS, MINUTES = -13_000, -5 / 24, -3 / 1440
REPORT = "1 turn dated in the future"


def findings(ws):
    return ws.run("doctor", "--json", code=None).out


def as_the_release_stored_it(ws):
    stored.as_format_1(ws)
    (ws.home / "backups" / "index.last-good.json").unlink()
    for path in (ws.index, *(ws.home / "journal").iterdir()):
        records = [path.read_text()] if path == ws.index else path.read_text().splitlines()
        without = (
            json.loads(one, object_hook=lambda o: {k: o[k] for k in o if k != "counted_at"})
            for one in records
        )
        path.write_text("".join(f"{json.dumps(record)}\n" for record in without))


@pytest.mark.parametrize("days_ago", [YEARS, HOURS, MINUTES])
@pytest.mark.parametrize("how", ["chat", "remember"])
def test_what_is_said_next_replaces_it(ws, days_ago, how):
    ws.chat("I live in Bergen.", days_ago=days_ago)

    ws.chat("I live in Porto.") if how == "chat" else ws.run("remember", "I live in Porto")

    assert ws.contents() == [PORTO]
    assert "Porto" in ws.json("recall", "where do I live?")["results"][0]["content"]


@pytest.mark.parametrize("days_ago", [YEARS, HOURS])
def test_it_does_not_replace_what_was_said_earlier_today(ws, days_ago):
    ws.chat("I live in Porto.")

    ws.chat("I live in Bergen.", days_ago=days_ago)

    assert ws.contents() == [PORTO]


def test_it_still_yields_once_its_time_has_come(ws):
    ws.run("import", ws.write_chat("I live in Bergen.", days_ago=HOURS))
    ws.run("import", ws.write_chat("I live in Porto."))

    with stopped_at(datetime.now(UTC) + timedelta(hours=6)):
        ws.run("encode")

        assert ws.contents() == [PORTO]


def test_a_clock_that_is_minutes_ahead_is_believed_and_not_reported(ws):
    ws.chat("I live in Porto.")

    ran = ws.run("import", ws.write_chat("I live in Bergen.", days_ago=MINUTES))
    ws.run("encode")

    assert ws.contents() == [BERGEN]
    assert "future" not in ran.err + findings(ws)


def test_turns_with_wrong_dates_keep_their_own_order(ws):
    ws.chat("I live in Porto.", days_ago=YEARS - 1)
    ws.chat("I live in Bergen.", days_ago=YEARS)

    assert ws.contents() == [PORTO]


def test_import_encode_and_doctor_report_it(ws):
    ran = ws.run("import", ws.write_chat("I keep bees.", days_ago=YEARS), "--json")

    assert REPORT in ran.err
    assert json.loads(ran.out)["misdated"] == 1
    assert REPORT in findings(ws)

    host = SqliteHost(ws.host)
    host.append(host.message("I row.", at=datetime.now(UTC) + timedelta(days=2)))

    assert REPORT in ws.run("encode").err


def test_importing_it_again_changes_nothing_and_erasure_holds(ws):
    chat = ws.chat("I live in Bergen.", days_ago=YEARS)
    ws.run("export", copy := ws.folder / "copy.json")

    with stopped_at(datetime.now(UTC) + timedelta(days=3)):
        assert ws.json("import", chat)["added"] == 0

        ws.run("forget", "mem_001", "--yes")
        ws.run("import", chat)
        ws.run("import", copy)

        assert ws.holding("Bergen") == []


def test_it_fades_and_expires_like_anything_stored_that_day(ws):
    ws.run("consent", "retention", "--strict", "--days", 5)
    ws.chat("I prefer green tea.", days_ago=YEARS)
    (fresh,) = ws.json("list")
    said = ws.json("recall", "green tea", "--peek")["results"][0]["said"]

    assert max(said[:10], fresh["created"]) <= f"{datetime.now(UTC):%Y-%m-%d}"
    with stopped_at(datetime.now(UTC) + timedelta(days=3)):
        assert ws.json("list")[0]["importance"] < fresh["importance"]
    with stopped_at(datetime.now(UTC) + timedelta(days=6)):
        ws.run("decay")

    assert ws.holding("green tea") == []


def test_a_store_in_which_it_already_won_is_mended(ws):
    ws.chat("I live in Bergen.", days_ago=YEARS)
    ws.run("remember", "I live in Porto")
    as_the_release_stored_it(ws)
    index = json.loads(ws.index.read_text())
    bergen, porto = index["memories"]
    bergen["status"], porto["status"] = "active", "superseded"
    del bergen["supersededBy"], bergen["supersededAt"]
    porto |= {"supersededBy": bergen["id"], "supersededAt": bergen["sources"][0]["timestamp"]}
    ws.index.write_text(json.dumps(index))

    assert "mem_001 was dated in the future" in ws.run("decay").err

    assert (ws.contents(), ws.contents("superseded")) == ([PORTO], [BERGEN])
    assert "future" not in ws.run("decay").err


def test_one_that_the_release_left_waiting_yields_too(ws):
    ws.run("import", ws.write_chat("I live in Bergen.", days_ago=YEARS))
    ws.run("remember", "I live in Porto")
    as_the_release_stored_it(ws)

    ws.run("encode")

    assert ws.contents() == [PORTO]


def test_what_was_stored_while_our_own_clock_was_ahead_yields_too(ws):
    ws.run("remember", "I live in Porto")
    with stopped_at(datetime.now(UTC) + timedelta(days=400)):
        ws.run("remember", "I live in Bergen")

    ws.chat("I live in Porto.")

    assert ws.contents() == [PORTO]


def test_a_clock_that_runs_behind_rewrites_no_memory(ws):
    ws.chat("I live in Bergen.")

    with stopped_at(datetime.now(UTC) - timedelta(days=400)):
        ws.run("decay")

    assert "counted_at" not in ws.index.read_text()


def test_no_date_is_too_far_ahead():
    now = datetime(2027, 1, 1, tzinfo=UTC)

    assert future_dates.counted_at(datetime(9998, 1, 1, tzinfo=UTC), now) < now
