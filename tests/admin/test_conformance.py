"""`conformance` passes as shipped, and each check fails when its guard is broken."""

import dataclasses
import os
import socket
import tempfile

import pytest

from hippocampus.admin import conformance
from hippocampus.erasure import erase, reapply_erasures
from hippocampus.memories import expiry
from hippocampus.privacy import retention
from hippocampus.records import variety
from hippocampus.records.policy import REGISTRY
from hippocampus.sharing import corroboration
from hippocampus.sharing.clients.gate import ClientGate
from hippocampus.storage import locked_store
from hippocampus.vault import approvals, noise, outcomes, public_stats, spread
from hippocampus.vault.record import VaultRecord

NAMES = [
    "dormancy trigger",
    "corroboration gate",
    "plurality floor",
    "revocation deadline",
    "break-glass scope",
    "metadata surface",
    "retention boundary",
    "guardian diversity",
    "jurisdiction conflict",
    "erasure finality",
]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.slow
def test_all_pass_and_nothing_of_the_users_is_touched(ws, vault, monkeypatch):
    (ws.folder / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(ws.folder / "tmp"))
    monkeypatch.setattr(socket.socket, "connect", lambda *a: pytest.fail("it used the network"))
    ws.host.mkdir()
    (ws.host / "openclaw.json").write_text("{ a config that would stop whoever read it")
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", str(ws.host / "openclaw.json"))
    before = snapshot(ws.folder), dict(os.environ)

    assert ws.json("conformance") == [
        {"name": name, "mode": mode, "passed": True}
        for name in NAMES
        for mode in ("standard", "strict")
    ]
    assert (snapshot(ws.folder), dict(os.environ)) == before


def without_fault(word):
    real = spread.faults
    return lambda *args: [fault for fault in real(*args) if word not in fault]


def a_day_late(*args, real=retention.days_left):
    return real(*args) + 1


BROKEN_GUARDS = [
    ("dormancy trigger", VaultRecord, "has_spike", lambda *a: False, "did not lock"),
    ("dormancy trigger", VaultRecord, "recent_harm", lambda self, *a: self.harm, "still counted"),
    ("dormancy trigger", locked_store, "_sweep", lambda *a, **k: None, "plaintext"),
    ("corroboration gate", corroboration.Verdict, "promotes", True, "promoted by 2 senders"),
    ("corroboration gate", corroboration, "same_words", lambda *a: False, "copies"),
    ("plurality floor", variety.Variety, "is_dominant", lambda *a: False, "was reinforced"),
    ("revocation deadline", ClientGate, "confirm", lambda *a: None, "in flight"),
    ("break-glass scope", outcomes, "obstacle_to_glass", lambda *a: "", "more than 2 a day"),
    ("break-glass scope", approvals, "rule_for", lambda request: "tuning", "without privacy"),
    ("metadata surface", public_stats, "MEMORIES_PER_CONVERSATION", 3, "moved the counts by 4"),
    ("metadata surface", noise, "laplace", lambda scale: 0, "no noise"),
    ("retention boundary", retention, "days_left", a_day_late, "not archived on day 180"),
    ("retention boundary", expiry, "check_clock", lambda context: True, "jump of the clock"),
    ("guardian diversity", spread, "entropy", lambda guardians: 1.0, "entropy under 0.58"),
    ("guardian diversity", spread, "faults", without_fault("role"), "one role"),
    ("jurisdiction conflict", spread, "faults", without_fault("jurisdiction `"), "held a quorum"),
    ("jurisdiction conflict", spread, "drift", lambda *a: [], "unnoticed"),
    ("erasure finality", erase, "_erase_turns", lambda *a: None, "after `forget`"),
    (
        "erasure finality",
        reapply_erasures,
        "within",
        lambda *a, **k: reapply_erasures.Reburied(),
        "restoring",
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "place", "guard", "broken", "why"),
    BROKEN_GUARDS,
    ids=[f"{row[0]}: {row[2]}" for row in BROKEN_GUARDS],
)
def test_a_broken_guard_fails_its_check(monkeypatch, name, place, guard, broken, why):
    monkeypatch.setattr(place, guard, broken)
    assert why in conformance.run_one(name, "standard").failure


def test_every_check_has_such_a_test():
    assert {row[0] for row in BROKEN_GUARDS} == set(conformance.CHECKS)


def set_strict_value(monkeypatch, threshold, value):
    monkeypatch.setitem(REGISTRY, threshold, dataclasses.replace(REGISTRY[threshold], strict=value))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "threshold", "value", "why"),
    [
        ("dormancy trigger", "spike_minutes", 9, "did not lock"),
        ("corroboration gate", "corroboration_gap_minutes", 59, "minutes apart"),
        ("corroboration gate", "corroborating_senders", 5, "did not promote"),
        ("plurality floor", "plurality", 0.69, "was reinforced"),
        ("plurality floor", "plurality", 0.71, "held back"),
        ("break-glass scope", "break_glass_per_day", 2, "more than 1"),
        ("metadata surface", "public_epsilon", 0.51, "too far"),
        ("metadata surface", "public_group_size", 39, "group of 39"),
        ("guardian diversity", "jurisdiction_entropy", 0.7, "just over 0.68"),
    ],
)
def test_a_check_holds_its_own_numbers(monkeypatch, name, threshold, value, why):
    set_strict_value(monkeypatch, threshold, value)
    assert why in conformance.run_one(name, "strict").failure


def test_a_failure_exits_1_and_says_why(bare, monkeypatch):
    set_strict_value(monkeypatch, "revocation_seconds", 46)
    ran = bare.run("conformance", "--only", "Revocation-Deadline", code=1)
    assert ran.out.splitlines() == [
        "passed  revocation deadline (standard)",
        "FAILED  revocation deadline (strict)",
    ]
    assert "deadline of 45 s" in ran.err
    assert not bare.root.exists()


def test_a_guard_that_crashes_fails_only_its_check(bare, monkeypatch):
    monkeypatch.setattr(spread, "entropy", lambda guardians: 1 / 0)
    chosen = ["--only", "guardian diversity", "--only", "plurality floor"]
    rows = bare.json("conformance", *chosen, code=1)
    assert [row["passed"] for row in rows] == [False, False, True, True]


def test_an_unknown_check_is_bad_input(bare):
    assert "erasure finality" in bare.run("conformance", "--only", "vibes", code=2).err
