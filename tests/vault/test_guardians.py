"""Dealing shares, and recovering with them."""

import json
from datetime import timedelta

import pytest

from hippocampus.memories import tamper_events
from hippocampus.vault.keys import Key, WrongKeyError
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Context
from tests.support.guarded import COUNCIL


def test_a_quorum_hands_a_locked_store_to_a_new_key_and_reads_nothing(ws, council):
    ws.run("vault", "lock")
    council.ripe_recovery("cai", "pia")
    paper = council.token()
    released = [council.answer(paper, name) for name in ("cai", "pia")]
    for name in COUNCIL:
        with pytest.raises(WrongKeyError):
            sent = json.loads(released[0].read_text())["statement"]["shares"]
            Key.parse(council.key_of(name).read_bytes(), name).decrypt(sent.encode(), "share")

    assert council.submit(released[0]).startswith("waiting")
    assert council.submit(released[1]) == "done"

    assert council.status()["locked"] and ws.holding("quince") == []
    assert not list((ws.folder / "keys").rglob("request-*"))
    assert "not open" in ws.run("guardians", "submit", *released, code=3).err
    ws.run("vault", "unlock", "--key", council.key_of("cai"), code=2)
    ws.run("vault", "unlock", "--key", council.key_of("heir"))
    assert "quince" in ws.contents()[0]
    assert {"request", "answer", "consent-token", "closed"} <= set(council.audited())


@pytest.mark.parametrize("locked", [True, False])
def test_a_recovery_does_not_shut_the_owner_out(ws, council, locked):
    if locked:
        ws.run("vault", "lock")
    council.ripe_recovery("cai", "pia")
    council.agree(council.token(), "cai", "pia")
    ws.run("vault", "lock")
    council.as_owner("vault", "unlock")
    ws.run("guardians", "revoke", "cai", "--key", council.key_of("heir"), code=3)
    council.as_owner("guardians", "revoke", "cai")


def test_the_time_lock_runs_from_the_quorum(ws, council):
    paper = council.ask("recovery", "--to", council.card("heir"))
    assert "asked the guardians" in ws.run("load-core").out
    council.agree(paper, "cai")
    council.wait(days=10)
    assert "quorum" in council.token(code=3).err
    council.agree(paper, "sol")
    council.wait(hours=71, minutes=59)
    assert "time-lock" in council.token(code=3).err
    council.wait(minutes=1)
    assert council.agree(council.token(), "cai", "sol") == "done"


def test_a_core_file_that_others_can_see_does_not_tell_of_a_request(ws, council, monkeypatch):
    monkeypatch.setattr(Context, "others_can_reach", lambda self: ["anyone can message it"])
    council.ask("recovery", "--to", council.card("heir"))
    assert "asked the guardians" in ws.run("load-core").out
    assert "guardians" not in (ws.root / "HIPPOCAMPUS_CORE.md").read_text()


def test_a_guardians_own_clock_holds_the_time_lock_when_the_stores_is_set_forward(council):
    truly = council.clock.now + timedelta(minutes=5)
    council.ripe_recovery("cai", "pia")
    refused = council.answer(council.token(), "cai", code=3, their_time=truly)
    assert "your own clock" in refused.err and refused.out == ""


def test_a_clock_set_back_stops_every_deadline(ws, council):
    council.ripe_recovery("cai", "pia")
    paper = council.token()
    council.wait(hours=1)
    ws.run("encode")
    council.wait(hours=-1)
    answers = [council.answer(paper, name) for name in ("cai", "pia")]
    assert "backward" in ws.run("guardians", "submit", *answers, code=3).err


@pytest.mark.parametrize(("mode", "minutes"), [("--standard", 30), ("--strict", 10)])
def test_a_token_expires_and_a_new_one_voids_its_answers(ws, council, mode, minutes):
    ws.run("consent", "retention", mode)
    council.ripe_recovery("cai", "pia")
    council.wait(hours=96)
    answers = [council.answer(paper := council.token(), "cai"), council.answer(paper, "pia")]
    council.wait(minutes=minutes - 1)
    council.submit(answers[0])
    council.wait(minutes=1)
    assert "expired" in ws.run("guardians", "submit", answers[1], code=3).err
    council.token()
    assert "expired" in ws.run("guardians", "submit", *answers, code=3).err


def test_a_token_needs_the_owners_consent(ws, council):
    council.ripe_recovery("cai", "pia")
    assert "consent" in ws.run("guardians", "token", council.open_id(), code=3).err
    ws.run("guardians", "token", council.open_id(), "--key", council.key_of("cai"), code=3)
    council.as_owner("guardians", "token", council.open_id())


def test_no_recovery_during_a_spike(council):
    council.ripe_recovery("cai", "pia")
    paper = council.token()
    for _ in range(3):
        tamper_events.note(open_workspace(), "bulk read")
    assert "spike" in council.agree(paper, "cai", "pia")
    council.wait(minutes=15)
    assert council.agree(paper, "cai") == "done"


def test_an_answer_that_was_altered_or_is_a_strangers_is_refused(ws, council):
    paper = council.ask("recovery", "--to", council.card("heir"))
    objection = council.answer(paper, "cai", "--object")
    objection.write_text(objection.read_text().replace('"agrees": false', '"agrees": true'))
    for answer in (objection, council.answer(paper, "heir")):
        assert "not signed" in ws.run("guardians", "submit", answer, code=3).err
    silent = ws.run("guardians", "answer", paper, "--key", council.key_of("cai"), code=3)
    assert "--agree-freely" in silent.err and silent.out == ""


def test_an_objection_replaces_an_agreement_and_the_old_one_cannot_be_replayed(ws, council):
    paper = council.ask("recovery", "--to", council.card("heir"))
    agreed = council.answer(paper, "cai")
    council.submit(agreed, council.answer(paper, "pia"))
    council.wait(hours=80)
    assert "quorum" in council.submit(council.answer(paper, "cai", "--object"))
    assert "again since" in ws.run("guardians", "submit", agreed, code=3).err


def test_a_guardian_cannot_be_the_one_who_opens_it(ws, council):
    ws.run("guardians", "request", "recovery", "--reason", "x", "--to", council.card("cai"), code=3)


def test_a_new_guardian_waits_out_the_cooldown(ws, council):
    council.add("nia", "safety", "BR")
    council.as_owner("guardians", "deal", "--quorum", 3)
    answer = council.answer(council.ask("pause"), "nia")
    assert "is new" in ws.run("guardians", "submit", answer, code=3).err
    council.wait(days=7)
    assert council.submit(answer) == "done"


def test_only_the_owner_revokes_and_that_rotates_the_key_even_while_locked(ws, council):
    ws.run("vault", "lock")
    lock = ws.home / "vault" / "lock.json"
    before = json.loads(lock.read_text())["deals"][0]["recipient"]
    stale = council.answer(council.ask("recovery", "--to", council.card("heir")), "pia")
    ws.run("guardians", "revoke", "cai", "--key", council.key_of("sol"), code=3)

    council.as_owner("guardians", "revoke", "Cai")

    (deal,) = json.loads(lock.read_text())["deals"]
    assert deal["recipient"] != before and sorted(deal["sealed"]) == ["omar", "pia", "sol"]
    ws.run("guardians", "submit", stale, code=3)
    council.ripe_recovery("sol", "pia")
    assert council.agree(council.token(), "sol", "pia") == "done"


ROLES = ["custodian", "safety", "privacy", "ombud", "custodian"]


@pytest.mark.parametrize(
    ("places", "roles", "quorum", "mode", "fault"),
    [
        ("NO no DE", ROLES, 2, "--standard", "jurisdiction `no` holds a quorum"),
        ("NO DE CA", ["safety", "safety", "ombud"], 2, "--standard", "role `safety` holds"),
        ("NO NO NO DE DE", ROLES, 4, "--standard", "entropy is 0.42, under 0.58"),
        ("NO NO DE DE CA", ROLES, 3, "--strict", "entropy is 0.66, under 0.68"),
        ("NO NO DE DE CA", ROLES, 3, "--standard", ""),
        ("NO DE", ROLES, 1, "--standard", "at least 2"),
        ("NO DE", ROLES, 3, "--standard", "at most"),
    ],
)
def test_a_layout_must_be_spread(ws, vault, places, roles, quorum, mode, fault):
    ws.run("consent", "retention", mode)
    for number, (place, role) in enumerate(zip(places.split(), roles, strict=False)):
        vault.add(f"g{number}", role, place)
    assert (
        fault in vault.as_owner("guardians", "deal", "--quorum", quorum, code=3 * bool(fault)).err
    )
    assert bool(vault.status()["holders"]) != bool(fault)


@pytest.mark.parametrize("cause", ["moved", "silent", "too few"])
def test_drift_pauses_recovery_and_limits_the_store_until_a_new_deal(ws, council, cause):
    if cause == "moved":
        council.add("sol", "safety", "NO")
    elif cause == "silent":
        council.wait(days=380)
        assert "due to check in" in ws.run("decay").err
        council.agree(council.ask("check-in"), "cai", "pia", "omar")
        council.wait(days=20)
        ws.run("decay")
    else:
        for name in ("sol", "omar", "pia"):
            council.as_owner("guardians", "revoke", name)
    assert "limited mode" in ws.run("remember", "I keep bees", code=3).err
    assert ws.json("doctor", code=1)["limited"]
    assert "quince" in ws.run("recall", "allergic to quince").out
    if cause != "too few":
        council.ripe_recovery("cai", "pia")
        assert "dealt anew" in council.token(code=3).err

    council.add("sol", "safety", "DE")
    council.as_owner("guardians", "deal", "--quorum", 2)
    ws.run("remember", "I keep bees")


def test_a_roster_edited_in_the_workspace_is_not_believed(ws, council):
    record = ws.home / "vault" / "vault.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"guardians": {}, "deal": None}))
    assert len(council.status()["holders"]) == 4
    assert "changed by hand" in ws.run("encode").err
