"""Forgetting a fact leaves it in no cue or episode, and takes a joint statement whole."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import readings
from tests.support.clock import stopped_at
from tests.support.machines import machines
from tests.support.readings import cues, learn, lines, stored, talk, tell, turns_of
from tests.support.stored import as_format_1

TRAIN, PLUMBER = "Booked the night train", "Found a plumber"


def story(ws):
    """The cat's name is in its own conversation, and wherever a careless model put it."""
    one = talk(ws, "My cat is called Pretzel.", "> Lovely.", "Book the night train.", "> Booked.")
    two = talk(ws, "Find a vet and a plumber.", "> Here are both.")
    cat = learn(ws, "User's cat is called Pretzel", one[0], cues=["pet names"])
    hints = ["getting to Vienna", "who feeds pretzel", "is my cat alone"]
    learn(ws, "User takes the night train", one[2], topic="Pretzel", cues=hints)
    tell(ws, one, {"Introduced a pet": [0], "Spoke of the cat": [2], TRAIN: [2, 3]})
    tell(ws, two, {"Found a vet for Pretzel": [0], PLUMBER: [0, 1]})
    ws.run("recall", "vet", "--peek")
    assert "search.sqlite" in "".join(ws.holding("vet for Pretzel"))
    return cat


def assert_only_the_cat_is_gone(ws):
    assert ws.holding("Pretzel") == []
    assert lines(ws) == [TRAIN, PLUMBER]
    assert list(cues(ws).values()) == [["getting to Vienna"]]


@pytest.mark.parametrize("how", [["mem_001"], ["--match", "Pretzel"], ["c1m0"]])
def test_a_fact_leaves_every_cue_and_episode(ws, how):
    story(ws)
    previewed = ws.json("forget", *how, "--dry-run")["episode_lines"]

    receipt = ws.json("forget", *how, "--yes")

    assert_only_the_cat_is_gone(ws)
    assert (receipt["episode_lines"], len(previewed), receipt["traces"]) == (3, 3, [])
    refs = {turn.ref for turn in turns_of(ws)}
    assert all(refs >= {episode.id, *episode.turns} for episode in stored(ws))


def test_a_request_in_chat_reaches_them_too(ws):
    story(ws)
    ws.chat("Forget that my cat is called Pretzel.")
    assert_only_the_cat_is_gone(ws)


def test_a_line_goes_with_its_turns_by_the_id_that_recall_gives(ws):
    tell(ws, talk(ws, "Plan the trip.", "Fix the tap."), {"Planned Zanzibar": [0], PLUMBER: [1]})
    [found] = ws.json("recall", "Zanzibar")["results"]

    ws.run("forget", found["id"], "--yes")

    assert ws.holding("Zanzibar") == ws.holding("the trip") == []
    assert lines(ws) == [PLUMBER]
    ws.run("forget", found["id"], "--yes", code=2)


def test_words_that_only_a_line_holds_are_previewed_before_they_go(ws):
    tell(ws, talk(ws, "Plan the trip.", "> Done."), {"Planned Zanzibar": [0]})

    assert "Planned Zanzibar" in ws.run("forget", "--match", "Zanzibar", code=3).err
    assert "lost 1 line" in ws.run("forget", "--match", "Zanzibar", "--yes").out
    assert readings.stored(ws) == []


@pytest.mark.embeddings
def test_a_paraphrase_in_another_conversations_episode_goes(ws):
    nurse = learn(ws, "User is a nurse", talk(ws, "I'm a nurse.")[0])
    said = {"User works in nursing and swapped a shift": [0], PLUMBER: [0]}
    tell(ws, talk(ws, "Swap my Friday, and find a plumber."), said)

    ws.run("forget", nurse, "--yes")

    assert lines(ws) == [PLUMBER]


@pytest.mark.parametrize("scope", ["sensitive", "capture"])
def test_revoking_a_scope_takes_what_it_admitted(ws, scope, monkeypatch):
    monkeypatch.setattr("hippocampus.cli.consent.is_attended", lambda: True)
    monkeypatch.setattr("hippocampus.cli.forget.approval", lambda *a, **k: lambda shown: True)
    turns = talk(ws, "Move my Tuesday slot.", "> Moved.")
    learn(ws, "User is busy on Tuesdays", turns[0], cues=["when is my therapy", "free evenings"])
    tell(ws, turns, {"Moved the weekly session": [0]}, sensitive=True)

    ws.run("consent", "revoke", scope)

    assert lines(ws) == []
    assert list(cues(ws).values()) == ([["free evenings"]] if scope == "sensitive" else [])


def test_an_episode_expires_though_a_memory_keeps_its_turn(ws):
    turns = talk(ws, "I keep bees.", days_ago=400)
    learn(ws, "User keeps bees", turns[0], pinned=True, cues=["honey"])
    tell(ws, turns, {"Talked about the hives": [0]})
    ws.run("decay")
    assert lines(ws), "age counts from the import"

    with stopped_at(datetime.now(UTC) + timedelta(days=181)):
        ws.run("wake")
        ws.run("decay")

    assert (stored(ws), turns_of(ws), cues(ws)) == ([], turns, {"mem_001": ["honey"]})


@pytest.mark.parametrize("how", [["mem_001"], ["--session", "c2"], ["--before", "2001-01-01"]])
def test_every_erasure_drops_the_pending_window(ws, how):
    story(ws)
    ws.run("import", ws.write_chat("I sail a dinghy."))
    ws.run("encode", "--no-spawn")
    pending = ws.root / "memory" / "pending-memories.json"
    assert "dinghy" in pending.read_text()

    ws.run("forget", *how, "--yes")

    assert not pending.exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-40],
        lambda text: text.replace('"done"', '"undone"', 1),
        lambda text: text.replace('Z"', '"', 1),
        lambda text: json.dumps({"episodes": text}),
    ],
)
def test_a_damaged_file_of_episodes_does_not_stop_an_erasure(ws, damage):
    cat = story(ws)
    as_format_1(ws)
    [path] = ws.home.glob("episodes/*")
    path.write_text(damage(path.read_text()))

    ws.run("forget", cat, "--yes")

    assert ws.holding("Pretzel") == []


def test_migrating_keeps_the_whole_episodes_and_sets_the_file_aside(ws):
    story(ws)
    as_format_1(ws)
    [path] = ws.home.glob("episodes/*")
    path.write_text(damaged := path.read_text().replace('"done"', "7", 1))

    assert "could not be read" in ws.run("repair").err

    assert lines(ws) == ["Found a vet for Pretzel", PLUMBER]
    assert [copy.read_text() for copy in ws.home.glob("backups/damaged.*")] == [damaged]


def test_an_edit_leaves_no_cue_of_the_old_fact(ws):
    [turn] = talk(ws, "I rent a small flat in Tartu.")
    old = learn(ws, "User rents a small flat in Tartu", turn, topic="home", cues=["Estonian rents"])

    moved = ws.json("edit", old, "User rents a small flat in Porto")
    other = ws.json("edit", moved["id"], "User plays the oboe")

    assert (cues(ws)[moved["id"]], moved["topic"], other.get("topic")) == ([], "home", None)


def test_cues_are_shown_only_by_list(ws):
    memory = learn(ws, "User keeps bees", talk(ws, "I keep bees.")[0], cues=["honey"], pinned=True)
    for command in (["show", memory], ["why", memory], ["history", memory], ["load-core"]):
        assert "honey" not in ws.run(*command).out + ws.run(*command, "--json").out
    assert cues(ws) == {memory: ["honey"]}


class TestJointStatements:
    @pytest.fixture
    def turns(self, ws):
        return talk(
            ws,
            "Ola started this week. How do I patch a tyre?",
            "> Use a plug kit.",
            "> Say hello to Ola.",
            "Which role was free?",
            "> Dispatcher or mechanic.",
            "She has the first one.",
            "> Noted.",
        )

    @pytest.fixture
    def memory(self, ws, turns):
        return learn(ws, "User's dispatcher is Ola", [turns[0], turns[4], turns[5]])

    def test_forgetting_the_memory_spares_an_unrelated_reply(self, ws, memory):
        ws.run("forget", memory, "--yes")
        assert [turn.text for turn in turns_of(ws)] == ["Use a plug kit.", "Which role was free?"]

    @pytest.mark.parametrize("message", ["c1m0", "c1m4", "c1m5"])
    def test_the_memory_goes_with_any_of_its_turns(self, ws, memory, message):
        assert ws.json("forget", message, "--yes")["memories"] == [memory]

    def test_another_whole_statement_keeps_it(self, ws, turns):
        [again] = talk(ws, "Ola is my dispatcher.")
        memory = learn(ws, "User's dispatcher is Ola", [turns[4], turns[5]], again)

        ws.run("forget", "c1m5", "--yes")

        assert [source["message"] for source in ws.json("show", memory)["sources"]] == ["c2m0"]

    def test_an_erased_reply_is_not_left_as_a_survivors_context(self, ws, memory):
        ws.run("forget", "c1m3", "--yes")
        assert ws.holding("mechanic") == []

    def test_why_says_who_said_each_part(self, ws, memory):
        assert "agent, as context: Dispatcher or mechanic." in ws.run("why", memory).out
        assert [said["by"] for said in ws.json("why", memory)["evidence"]] == [
            "owner",
            "agent",
            "owner",
        ]
        assert "is context for" in ws.run("why", "--message", "c1m4").out


class TestOtherCopies:
    def test_an_old_export_revives_nothing(self, ws):
        [here] = machines(ws, 1)
        cat = story(here)
        old = here.export()
        here.run("forget", cat, "--yes")

        here.take(old)

        assert_only_the_cat_is_gone(here)

    def test_an_erasure_travels_to_another_machine(self, ws):
        here, there = machines(ws, 2)
        cat = story(here)
        there.take(here)
        here.run("forget", cat, "--yes")

        there.take(here)

        assert_only_the_cat_is_gone(there)
        assert stored(there) == stored(here)

    def test_a_backup_revives_no_line_or_cue_that_went_alone(self, ws):
        turns = talk(ws, "Plan the trip.", "> Done.")
        learn(ws, "User travels in May", turns[0], topic="Zanzibar", cues=["zanzibar", "visas"])
        tell(ws, turns, {"Planned Zanzibar": [0], "Planned a trip": [0]})
        key, backup = ws.folder / "my.key", ws.folder / "old.age"
        ws.run("backup", backup, "--key", key)
        ws.run("forget", "--match", "Zanzibar", "--yes")

        ws.run("restore", backup, "--key", key, "--yes")

        assert ws.holding("Zanzibar") == []
        assert (lines(ws), cues(ws)) == (["Planned a trip"], {"mem_001": ["visas"]})
