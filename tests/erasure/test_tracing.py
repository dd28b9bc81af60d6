"""The scan after an erasure finds what is left, in whichever file and spelling."""

import random
from datetime import date

import pytest

from hippocampus.erasure import selections, verify_erasure
from hippocampus.erasure.erase import Plan
from hippocampus.memories import forget
from hippocampus.records.memory import Memory
from hippocampus.wiring import open_workspace


def traces(ws, typed, erased):
    plan = Plan([Memory.fresh("mem_1", erased, 0.5, date(2026, 1, 1))])
    found = verify_erasure.scan(open_workspace(ws.root).layout, selections.by_text(typed), plan)
    return [path.name for path in found if found[path]]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("quince jam", "QUINCE\nJam"),
        ("strasse", "Straße"),
        ("quince", "ｑｕｉｎｃｅ"),
        ("ТРОМСЁ", "Тромсё"),
        ("o'brien", "O’Brien"),
        ("过敏", "我对花生过敏了"),
    ],
)
def test_words_left_among_the_databases_bytes_are_found_across_a_block(ws, typed, written):
    ws.run("recall", "anything")
    database = ws.home / "cache" / "search.sqlite"
    assert traces(ws, typed, written) == []
    room = 2 * verify_erasure._BLOCK_BYTES - database.stat().st_size - 3
    with database.open("ab") as file:
        file.write(random.Random(0).randbytes(room) + f" {written} ".encode())

    assert traces(ws, typed, written) == ["search.sqlite"]


def test_an_unusual_spelling_is_found_in_a_long_file(ws):
    (ws.home / "backups").mkdir()
    (ws.home / "backups" / "old.json").write_text("plain\n" * 5_000 + "STRASSE ﬁve\n", "utf-8")

    assert traces(ws, "straße five", "") == ["old.json"]


def test_what_is_stored_while_the_owner_reads_the_preview_is_erased_too(ws):
    ws.chat("I am allergic to quince.")

    def approve(plan):
        ws.chat("My sister grows quince.")
        return True

    receipt = forget.forget(open_workspace(ws.root), selections.by_text("quince"), approve)

    assert receipt.turns == 2 and ws.holding("quince") == []
