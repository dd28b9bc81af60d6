"""Changing thresholds, pauses, deadlocks, break-glass and succession."""

import json
import re

import pytest

from hippocampus.memories import tamper_events
from hippocampus.privacy.ratified import GOVERNED
from hippocampus.wiring import open_workspace
from tests.support.workspace import ROOT


def value(ws, name):
    return next(row["value"] for row in ws.json("policy", "show") if row["name"] == name)


def loosen(council, name, to):
    return council.saved(council.as_owner("policy", "set", name, to, "--reason", "a test"))


def test_every_threshold_is_read_by_some_guard():
    source = "".join(p.read_text("utf-8") for p in (ROOT / "hippocampus").rglob("*.py"))
    assert [name for name in GOVERNED if not re.search(rf"\.{name}\b", source)] == []


def test_without_guardians_the_owner_sets_any_value_in_bounds(ws):
    ws.run("policy", "set", "Client-Calls-Per-Minute", "90")
    assert open_workspace().policy().client_calls_per_minute == 90
    for name, typed in [("public_epsilon", "1.5"), ("spike_events", "2.5"), ("plurality", "nan")]:
        assert "takes a" in ws.run("policy", "set", name, typed, code=2).err
    assert "`plurality`" in ws.run("policy", "set", "pluralty", "1", code=2).err


def test_strict_mode_overrides_only_looser_choices(ws):
    ws.run("policy", "set", "plurality", "0.65")
    ws.run("policy", "set", "consent_token_minutes", "5")
    ws.run("consent", "retention", "--strict")
    assert (value(ws, "plurality"), value(ws, "consent_token_minutes")) == (0.7, 5)


def test_tightening_is_immediate_and_cannot_be_undone_alone(ws, council):
    ws.run("policy", "set", "client_calls_per_minute", "10")
    ws.run("consent", "retention", "--strict")
    assert value(ws, "client_calls_per_minute") == 10
    for command in (
        ["policy", "set", "client_calls_per_minute", "11"],
        ["consent", "retention", "--standard"],
        ["consent", "retention", "--days", "91"],
    ):
        assert "guardians" in ws.run(*command, code=3).err


@pytest.mark.parametrize(
    ("name", "to", "too_few", "last"),
    [
        ("proposal_age_hours", 100, ["sol", "pia", "omar"], "cai"),
        ("plurality", 0.5, ["sol"], "omar"),
        ("sensitive_grant_minutes", 60, ["sol", "pia"], "omar"),
        ("retention_days", 900, ["sol", "cai", "omar"], "pia"),
        ("recovery_delay_hours", 24, ["pia", "cai", "omar"], "sol"),
    ],
)
def test_loosening_needs_its_tiers_approvals(ws, council, name, to, too_few, last):
    before, paper = value(ws, name), loosen(council, name, to)
    assert f"`{name}` is to be loosened" in ws.run("load-core").out
    council.wait(days=2)
    assert "it needs" in council.agree(paper, *too_few)
    assert value(ws, name) == before
    assert council.agree(paper, last) == "done"
    assert value(ws, name) == to
    ws.run("policy", "set", name, json.loads(paper.read_text())["request"]["change"]["rollback"])
    assert value(ws, name) == before


def test_an_approved_change_waits_a_day_and_a_job_applies_it(ws, council):
    assert "delay" in council.agree(loosen(council, "plurality", 0.5), "cai", "sol")
    for minutes, expected in ((24 * 60 - 1, 0.62), (1, 0.5)):
        council.wait(minutes=minutes)
        ws.run("encode")
        assert value(ws, "plurality") == expected


def test_a_guardian_refuses_a_change_that_the_owner_did_not_sign(council):
    paper = loosen(council, "plurality", 0.5)
    paper.write_text(paper.read_text().replace('"value": 0.5', '"value": 0.1'))
    assert "did not sign" in council.answer(paper, "cai", code=3).err


def test_a_value_edited_behind_the_process_is_ignored_and_reported(ws, council):
    consent = json.loads((ws.home / "consent.json").read_text())
    consent["thresholds"] = {"spike_events": 99, "client_calls_per_minute": 5}
    consent["retention"]["days"] = 9000
    (ws.home / "consent.json").write_text(json.dumps(consent))
    (ws.home / "vault" / "ratified.json").unlink()
    in_force = [value(ws, n) for n in ("spike_events", "retention_days", "client_calls_per_minute")]
    assert in_force == [3, 180, 5]
    assert "`spike_events` was loosened" in ws.run("decay").err
    assert ws.json("doctor", "--fix")["fixed"] == ["policy-edited"]
    assert "ignored-edit" in council.audited()


def test_safety_or_ombud_pause_everything_for_a_day(ws, council):
    change = loosen(council, "plurality", 0.5)
    council.wait(days=1)
    pause = council.ask("pause")
    assert "safety or ombud" in council.agree(pause, "cai", "pia")
    assert council.agree(pause, "omar") == "done"
    assert "paused" in tamper_events.slowed(open_workspace())
    assert "halted" in council.agree(change, "cai", "sol")
    council.wait(hours=24)
    ws.run("encode")
    assert (tamper_events.slowed(open_workspace()), value(ws, "plurality")) == ("", 0.5)


def test_a_deadlock_limits_the_store_until_it_is_reviewed(ws, council):
    paper = loosen(council, "retention_days", 900)
    council.agree(paper, "cai")
    assert council.submit(council.answer(paper, "pia", "--object")) == "deadlocked"
    ((case_id, review),) = council.status()["reviews"].items()
    council.wait(hours=6)
    assert review["due"] == council.clock.now.isoformat().replace("+00:00", "Z")
    assert "deadlocked" in ws.run("remember", "I keep bees", code=3).err
    ws.run("guardians", "review", case_id, "--key", council.key_of("cai"), code=3)
    council.as_owner("guardians", "review", case_id)
    ws.run("remember", "I keep bees")


def test_a_change_that_nobody_wants_is_refused_without_a_deadlock(ws, council):
    paper = loosen(council, "retention_days", 900)
    assert council.submit(council.answer(paper, "pia", "--object")) == "refused"
    ws.run("remember", "I keep bees")


HIGHEST = ("sol", "pia", "omar")


def test_a_freeze_needs_the_highest_approval_and_expires_by_itself(ws, council):
    ws.run("guardians", "request", "freeze", code=2)
    ws.run("guardians", "request", "read", "--reason", "x", code=2)
    paper = council.ask("freeze")
    assert "it needs" in council.agree(paper, "sol", "cai", "omar")
    assert council.agree(paper, "pia") == "done"
    assert "frozen" in ws.run("remember", "I keep bees", code=3).err
    council.wait(hours=24)
    ws.run("remember", "I keep bees")
    assert "review of a break-glass is owed" in ws.run("load-core").out
    assert "overdue" in ws.run("guardians", "request", "freeze", "--reason", "x", code=3).err


def test_a_break_glass_request_expires(council):
    paper = council.ask("rotate")
    council.wait(minutes=60)
    assert council.agree(paper, *HIGHEST) == "expired"


@pytest.mark.parametrize(("mode", "allowed"), [("--standard", 2), ("--strict", 1)])
def test_break_glass_is_limited_by_the_day(ws, council, mode, allowed):
    ws.run("consent", "retention", mode)
    ws.run("vault", "lock")
    papers = [council.ask("freeze") for _ in range(3)]
    for paper in papers:
        council.agree(paper, *HIGHEST)
    assert len(council.status()["reviews"]) == allowed
    assert "limited to" in ws.run("guardians", "request", "rotate", "--reason", "x", code=3).err


def test_a_re_deal_of_a_locked_store_drops_the_silent_reads_nothing_and_can_be_recovered(
    ws, council
):
    ws.run("vault", "lock")
    archives = {p: p.read_bytes() for p in (ws.home / "vault" / "locked").iterdir()}
    council.wait(days=400)
    assert council.agree(council.ask("re-deal"), *HIGHEST) == "done"
    assert (council.status()["holders"], council.status()["limited"]) == (list(HIGHEST), [])
    assert archives == {path: path.read_bytes() for path in archives} and not ws.holding("quince")
    council.ripe_recovery("sol", "omar")
    assert council.agree(council.token(), "sol", "omar") == "done"
    ws.run("vault", "unlock", "--key", council.key_of("heir"))
    assert ws.holding("quince")


def live(vault, days):
    for _ in range(days):
        vault.wait(days=1)
        vault.ws.run("inbox")


@pytest.mark.slow
def test_with_no_plan_absence_erases_nothing(ws, vault):
    vault.wait(days=3000)
    live(vault, 50)
    assert not vault.status()["locked"] and ws.holding("quince")


@pytest.mark.slow
def test_absence_warns_then_locks_then_erases_however_far_the_clock_jumps(ws, vault):
    vault.as_owner("vault", "succession", "--after-days", 60, "--then", "erase")
    vault.wait(days=58)
    live(vault, 1)
    assert vault.status()["stage"] == "present"
    vault.wait(days=5000)
    live(vault, 14)
    assert not vault.status()["locked"] and "then erased" in ws.run("load-core").out
    live(vault, 30)
    assert vault.status()["locked"] and "then erased" in ws.run("load-core").out
    live(vault, 1)
    assert vault.audited() == ["erase"]
    assert not (ws.home / "vault").exists() and ws.holding("quince") == []


@pytest.mark.slow
@pytest.mark.parametrize("sign", ["chat", "still-here", "a turn while locked"])
def test_a_sign_of_the_owner_starts_the_period_again(ws, vault, sign):
    vault.as_owner("vault", "succession", "--after-days", 30, "--then", "erase")
    vault.wait(days=30)
    live(vault, 20 if "locked" in sign else 10)
    if sign == "chat":
        ws.run("remember", "I keep bees")
    elif sign == "still-here":
        ws.run("vault", "succession", "--still-here")
    else:
        ws.run("recall", "--batch", "--json", "--hook", stdin='{"prompt": "hello"}\n')
    live(vault, 29)
    assert vault.status()["stage"] == "present"


@pytest.mark.slow
def test_a_plan_to_recover_stands_for_the_owners_consent(ws, council):
    council.as_owner("vault", "succession", "--after-days", 30, "--then", "recover")
    council.ripe_recovery("cai", "pia")
    ws.run("guardians", "token", council.open_id(), code=3)
    council.wait(days=30)
    live(council, 15)
    paper = council.saved(ws.run("guardians", "token", council.open_id()))
    assert council.agree(paper, "cai", "pia") == "done"
    ws.run("vault", "unlock", "--key", council.key_of("heir"))
    live(council, 2)
    assert ws.holding("quince")
