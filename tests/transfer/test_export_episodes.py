"""Episodes, cues and topics in exports, imports and the vault."""

import json

import pytest
from msgspec.structs import replace

from tests.support.machines import machines, rewritten
from tests.support.readings import cues, learn, lines, stored, talk, tell, turns_of, writing

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def pair(ws):
    here, there = machines(ws, 2)
    turns = talk(here, "Ask Marit about the ferry.", "> Monday or Friday?", "The second.")
    learn(here, "User sails on Friday", turns[1:], topic="travel", cues=["when does marit come"])
    tell(here, turns, {"Asked Marit about the ferry": [0], "Chose Friday": [1, 2]})
    return here, there


def test_a_round_trip_is_equal_and_a_second_import_changes_nothing(pair):
    here, there = pair
    assert there.take(here, dry_run=True).episode_lines.added == 2
    assert stored(there) == []

    there.take(here)
    once = there.sources()

    assert stored(there) == stored(here)
    assert there.json("list") == here.json("list")
    assert there.take(here).episode_lines.already_known == 2
    assert there.sources() == once


def test_two_accounts_of_one_conversation_become_the_fuller(pair):
    here, there = pair
    there.take(here)
    tell(there, turns_of(there)[:2], {"Was asked for a day": [1]})
    shorter = there.export()

    there.take(here)
    here.take(shorter)

    assert lines(here) == lines(there) == ["Asked Marit about the ferry", "Chose Friday"]


def test_cues_given_on_one_machine_reach_the_other(pair):
    here, there = pair
    there.take(here)
    there.edit_index(lambda index: index["memories"][0].pop("cues"))
    here.take(there)
    there.take(here)
    assert cues(there) == cues(here) == {"mem_001": ["when does marit come"]}


def test_a_secret_in_a_cue_topic_or_line_stays_out(pair):
    here, there = pair

    def plant(document):
        document["memories"][0] |= {"cues": [f"use {SECRET}", "boats"], "topic": SECRET}
        document["journalEpisodes"][0]["lines"][0]["text"] = f"Signed in with {SECRET}"

    report = there.take(rewritten(here.export(), plant))

    assert there.holding(SECRET) == []
    assert (lines(there), cues(there)) == (["Chose Friday"], {"mem_001": ["boats"]})
    assert report.episode_lines.left_out == {"holds a secret": 1}


def test_a_line_does_not_enter_without_its_turn(pair):
    here, there = pair
    there.take(rewritten(here.export(), lambda document: document["journal"].pop(0)))
    assert lines(there) == ["Chose Friday"]


@pytest.mark.parametrize(
    "bad", [{"started": "2026-01-01T00:00:00"}, {"turns": ["../../x"]}, {"lines": "none"}]
)
def test_a_damaged_episode_imports_nothing(pair, bad):
    here, there = pair
    path = rewritten(here.export(), lambda document: document["journalEpisodes"][0].update(bad))
    assert "episode 1" in there.run("import", path, code=2).err
    assert turns_of(there) == []


def test_a_redacted_export_names_nobody_and_keeps_its_links(pair):
    text = pair[0].export("--redact").read_text()
    document = json.loads(text)
    [episode], [context, lead] = document["journalEpisodes"], document["memories"][0]["sources"]

    assert "marit" not in text.lower()
    assert not any(turn.key in text for turn in turns_of(pair[0]))
    assert episode["lines"][1]["turns"] == [context["turn"], lead["turn"]]
    assert context["supports"] == lead["turn"]


def test_a_revoked_scope_is_left_out_of_an_export(ws):
    turns = talk(ws, "My insulin ran out.", "Book the ferry.")
    learn(ws, "User takes the ferry", turns[1], cues=["insulin on board", "boats"])
    tell(ws, turns, {"Needed a refill": [0], "Something ran low": [1], "Booked the ferry": [1]})
    ws.run("consent", "revoke", "sensitive", "--keep")

    ws.run("export", ws.folder / "out.json")

    document = json.loads((ws.folder / "out.json").read_text())
    assert [line["text"] for line in document["journalEpisodes"][0]["lines"]] == [
        "Booked the ferry"
    ]
    assert document["memories"][0]["cues"] == ["boats"]


def test_an_episode_that_read_a_guest_needs_that_scope(pair):
    here, there = pair
    here.run("consent", "grant", "guests")
    with writing(here) as transaction:
        transaction.journal.add([replace(turns_of(here)[2], voice="guest")])
    assert there.take(here).episode_lines.left_out.total() == 2

    here.run("consent", "revoke", "guests", "--keep")
    assert json.loads(here.export().read_text())["journalEpisodes"] == []
    assert len(lines(here)) == 2
    here.run("consent", "revoke", "guests", "--yes")
    assert stored(here) == []


def test_the_markdown_export_has_the_diary(pair):
    here, _ = pair
    here.run("export", here.folder / "pages")
    [page] = (here.folder / "pages").glob("Diary/*.md")
    assert "**Done:** Chose Friday" in page.read_text()


def test_a_locked_store_holds_no_episode_in_the_clear(ws, vault):
    tell(ws, turns_of(ws), {"Ruled out a jam": [0]})
    ws.run("vault", "lock")
    assert ws.holding("Ruled out") == []
    vault.as_owner("vault", "unlock")
    assert lines(ws) == ["Ruled out a jam"]


@pytest.mark.parametrize(
    "theirs",
    [
        {"topic": None, "cues": None},
        {"topic": {"name": "pets"}, "cues": "one, two"},
        {"topic": ["a", "b"], "cues": [{"text": "x"}, 3]},
        {"topic": 7, "cues": {"smell": "rain"}},
        {"Topic": "Pets", "topic": "bees", "CUES": ["x"]},
    ],
)
def test_another_tools_topic_and_cues_survive_a_rewrite_and_an_export(ws, theirs):
    here, there = machines(ws, 2)
    here.run("remember", "I keep bees")
    here.edit_index(lambda index: index["memories"][0].update(theirs))

    assert "repair" not in here.run("pin", "mem_001").err
    there.take(here)

    for machine in (here, there):
        [record] = json.loads(machine.index.read_text())["memories"]
        assert {name: record[name] for name in theirs} == theirs


def test_another_tools_cues_move_aside_for_ours(ws):
    learn(ws, "User keeps bees", cues=["honey"], unknown={"cues": "buzz"})
    [record] = json.loads(ws.index.read_text())["memories"]
    assert (record["cues"], record["foreignCues"]) == (["honey"], "buzz")
