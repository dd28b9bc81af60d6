from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hippocampus.erasure import selections
from hippocampus.memories import forget
from hippocampus.memories.recall import Recaller
from hippocampus.search.results import Options
from hippocampus.wiring import open_workspace
from tests.support import stored
from tests.support.erasure import assert_only_bees_remain, tell
from tests.support.stub_model import HOLD, StubModel, knowing
from tests.support.transcripts import JsonlHost, SqliteHost


@pytest.fixture
def told(ws):
    return tell(ws)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damaged",
    [
        "../index.json",
        "consent.json",
        "config.toml",
        "database/store.sqlite",
        "tombstones/*",
        "audit.*",
        "cache/search.sqlite",
        "../../hippocampus-notes/ledger.json",
        "../../../host/openclaw.json",
    ],
)
def test_no_damaged_file_can_veto_erasure(ws, told, damaged):
    JsonlHost(ws.host)
    ws.run("seal", "My boat is called Tern.")
    ws.run("forget", "c2m1", "--yes")
    ws.run("forget", "--match", "fine name", "--yes")
    paths = list(ws.home.glob(damaged))
    assert paths
    for path in paths:
        path.write_bytes(b'{"torn": \xff\n' + path.read_bytes())

    ws.run("forget", "--match", "Pretzel", "--yes")

    assert_only_bees_remain(ws)


@pytest.mark.parametrize("table", ["state", "turns", "memories"])
def test_no_damaged_row_can_veto_erasure(ws, told, table):
    stored.damage_state(ws) if table == "state" else stored.damage_first(ws, table)

    ws.run("forget", "--match", "Pretzel", "--yes")

    assert_only_bees_remain(ws)


def test_an_index_with_no_good_copy_loses_only_the_lines_that_hold_the_text(ws, told):
    stored.as_format_1(ws)
    (ws.home / "backups" / "index.last-good.json").unlink()
    ws.index.write_bytes(ws.index.read_bytes()[:-20])

    ran = ws.run("forget", "--match", "Pretzel", "--yes")

    assert ws.holding("Pretzel") == []
    [kept] = ws.home.glob("backups/damaged.*")
    assert kept.name in ran.err
    assert "keep bees" in kept.read_text()


@pytest.mark.parametrize("scrap", ['{"text": "Pretzel was', '{"text": "Pretzel was\n'])
def test_a_damaged_journal_day_is_still_erased_for_good(ws, told, scrap):
    stored.as_format_1(ws)
    with min(ws.home.glob("journal/*")).open("a") as day:
        day.write(scrap)

    ws.run("forget", "--match", "Pretzel", "--yes")
    ws.run("import", told)

    assert_only_bees_remain(ws)


def test_a_warm_recall_neither_keeps_nor_shows_what_was_erased(ws, told):
    with closing(Recaller(open_workspace())) as warm:
        assert warm.recall("Pretzel", Options()).results
        ws.run("forget", "--match", "Pretzel", "--yes")

        assert warm.recall("Pretzel", Options()).results == []
        assert_only_bees_remain(ws)


@pytest.mark.server
def test_an_encode_in_flight_cannot_write_it_back(bare):
    host = SqliteHost(bare.host)
    answer = knowing({"My locker is at Vikbad": "User's locker is at Vikbad"})

    def forget_meanwhile():
        try:
            assert stub.holding.wait(60)
            context = open_workspace()
            forget.prepare(context)
            return forget.forget(context, selections.by_text("Vikbad"), lambda plan: True)
        finally:
            stub.release()

    with StubModel(answer, HOLD, answer) as stub, ThreadPoolExecutor() as pool:
        stub.install(bare)
        host.say("My locker is at Vikbad.")
        bare.run("encode")
        host.say("My locker is at Vikbad, as I said.")
        erasure = pool.submit(forget_meanwhile)
        bare.run("encode")
        assert bare.holding("Vikbad") == []
        bare.run("encode", "--whole")

    assert bare.holding("Vikbad") == []
    receipt = erasure.result().summary()
    for promise in ("1 memory", "no trace", "transcripts", "sessions delete agent:main:main"):
        assert promise in receipt
    for place in ("openclaw memory index", "git history", "model providers"):
        assert place in receipt
