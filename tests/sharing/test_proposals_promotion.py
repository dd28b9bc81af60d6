"""What brings a proposal into use, and what the owner's words do to it."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from hippocampus.admin import review
from hippocampus.memories import tamper_events
from hippocampus.sharing.proposals import answers
from hippocampus.wiring import open_workspace
from tests.support import stored
from tests.support.clock import stopped_at
from tests.support.signing import Sender, audit_entries

PORTO = ["The user lives in Porto", "The owner is based in Porto", "The user's home is in Porto"]
IN_PORTO = "User lives in Porto"


@pytest.fixture
def trio(ws):
    return [Sender(ws, name) for name in ("hermes", "apollo", "athena")]


def report(senders, wordings=PORTO, *, hours_ago=9):
    for position, (sender, wording) in enumerate(zip(senders, wordings, strict=True)):
        sender.send(wording, hours_ago=hours_ago - position)
    return senders[0].ws.json("inbox")


def injected(ws, message):
    asked = json.dumps({"prompt": message})
    return json.loads(ws.run("recall", "--batch", "--hook", stdin=asked + "\n").out)["context"]


def test_ten_copies_from_one_sender_promote_nothing(ws, trio):
    for hour in range(10):
        trio[0].send(PORTO[hour % 3], hours_ago=hour)

    assert ws.json("inbox")["accepted"] == 10
    assert (ws.contents(), ws.contents("proposed")) == ([], [IN_PORTO])
    assert "1 of 3 independent senders" in ws.run("proposals", "list").out
    assert "Porto" not in ws.run("load-core").out + injected(ws, "does the user live in Porto?")
    assert "PROPOSED" in ws.run("recall", "does the user live in Porto?").out


def test_independent_senders_promote_it_with_their_names_and_not_as_standing(ws, trio):
    assert report(trio)["promoted"] == ["mem_001"]

    (memory,) = ws.json("list")
    assert (memory["content"], memory.get("standing")) == (IN_PORTO, None)
    assert "corroborated, from hermes and apollo and athena" in ws.run("list").out
    assert f"{IN_PORTO} (reported by another agent)" in ws.run("load-core").out
    assert [entry["by"] for entry in audit_entries(ws, "promote")] == ["corroboration"]


def test_only_the_part_that_all_of_them_said_is_promoted(ws, trio):
    said = [
        "The user likes strong green tea",
        "Tea is what the user prefers",
        "The user enjoys tea",
    ]
    report(trio, said)

    assert ws.contents() == ["Tea is what the user prefers"]
    ws.run("proposals", "reject", "mem_001")
    assert ws.holding("strong green") == []


def test_unsigned_clients_and_rotated_keys_add_no_sender(ws, trio):
    report(trio[:2], PORTO[:2])
    trio[0].key = ws.json("senders", "rotate", "hermes")["key"]
    answers.from_client(open_workspace(), "athena", "observation", PORTO[2], 1.0)

    assert report(trio[:1], PORTO[2:], hours_ago=1)["promoted"] == []
    assert ws.json("proposals", "list")[0]["support"]["independent"] == 2


def test_a_revoked_senders_support_stops_counting_for_good(ws, trio):
    report(trio)
    assert ws.json("senders", "revoke", "athena")["demoted"] == ["mem_001"]
    ws.run("senders", "add", "athena")

    assert ws.json("inbox")["promoted"] == []
    assert "Porto" not in ws.run("load-core").out


def test_what_the_owner_accepted_outlives_its_senders_and_their_next_report(ws, trio):
    report(trio[:1], ["The user lives in Bath"], hours_ago=20)
    ws.run("proposals", "accept", "mem_001")
    assert report(trio)["promoted"] == []
    ws.run("senders", "revoke", "hermes")

    assert ws.contents() == ["User lives in Bath"]
    ws.run("proposals", "accept", "mem_001", code=2)


def test_a_later_corroborated_report_replaces_an_earlier_one(ws, trio):
    report(trio, hours_ago=20)
    report(trio, [wording.replace("Porto", "Leeds") for wording in PORTO])
    assert (ws.contents(), ws.contents("superseded")) == (["User lives in Leeds"], [IN_PORTO])


def test_promotion_waits_while_the_store_is_slowed(ws, trio, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(tamper_events, "slowed", lambda context: "A spike was seen.")
        assert report(trio)["promoted"] == []
    assert ws.json("inbox")["promoted"] == ["mem_001"]


@pytest.mark.parametrize("said", ["I live in Bath.", "Seal this: I live in Bath."])
def test_what_conflicts_with_the_owners_words_is_not_promoted(ws, trio, said):
    ws.chat(said, days_ago=3)
    before = ws.json("list")

    assert report(trio)["promoted"] == []
    assert ws.json("list") == before
    assert "conflicts with your own words" in ws.run("proposals", "list").out


def test_the_owner_is_known_by_name_too(ws, trio):
    ws.chat("My name is Ada.", "I live in Bath.")
    wordings = ["Ada lives in Porto", "Ada is based in Porto", "Ada currently resides in Porto"]
    assert report(trio, wordings)["promoted"] == []
    assert ws.json("proposals", "list")[0]["conflicts"] == ["mem_002"]


def test_even_an_accepted_proposal_leaves_the_owners_words_standing(ws, trio):
    ws.chat("I live in Bath.")
    report(trio[:1], PORTO[:1])

    assert "mem_001" in ws.run("proposals", "accept", "mem_002").err
    ws.run("consolidate", "--yes")
    assert ws.contents() == ["User lives in Bath", IN_PORTO]
    (item,) = review.items(open_workspace())
    item.answers["mine is right"]()
    assert ws.contents() == ["User lives in Bath"]


def test_repeating_the_owner_reinforces_nothing(ws, trio):
    ws.chat("I live in Porto.", days_ago=30)
    before = ws.json("list", "--all")
    assert report(trio)["accepted"] == 3
    assert ws.json("list", "--all") == before


@pytest.mark.parametrize("senders", [1, 3])
@pytest.mark.parametrize("city", ["Bath", "Porto"])
def test_the_owners_later_statement_takes_over(ws, trio, senders, city):
    report(trio[:senders], PORTO[:senders])
    ws.chat(f"I live in {city}.")

    (own,) = ws.json("list")
    assert (own["content"], own.get("voice"), len(own["sources"])) == (
        f"User lives in {city}",
        None,
        1,
    )
    assert ws.contents("superseded") == [IN_PORTO]


def test_an_edited_report_is_the_owners_and_no_later_one_replaces_it(ws, trio):
    report(trio, hours_ago=20)
    assert "voice" not in ws.json("edit", "mem_001", "User lives in Bath")
    report(trio, [wording.replace("Porto", "Leeds") for wording in PORTO])
    assert ws.contents() == ["User lives in Bath"]


def test_a_note_sealed_later_takes_a_report_out_of_use(ws, trio):
    report(trio)
    ws.run("seal", "I live in Bath")
    ws.run("inbox")
    assert IN_PORTO not in ws.contents()


def test_rejecting_erases_only_the_proposal_and_keeps_it_out(ws, trio):
    ws.chat("Porto is no place for me to live, honestly.")
    journal = stored.turns(ws.root)
    (proposed,) = report(trio[:1], PORTO[:1])["proposed"]

    ws.run("proposals", "reject", proposed)

    assert ws.holding("lives in Porto") == []
    assert stored.turns(ws.root) == journal
    assert report(trio)["refused"] == {"rejected_before": 3}


def test_a_proposal_that_nobody_answers_is_erased(ws, trio):
    path = ws.home / "consent.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"retention": {"days": 3}}))
    report(trio[:1], PORTO[:1])
    assert ws.holding("Porto")

    with stopped_at(datetime.now(UTC) + timedelta(days=3)):
        ws.run("decay")

    assert ws.holding("Porto") == []
