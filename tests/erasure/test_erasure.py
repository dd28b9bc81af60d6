import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.erasure import assert_only_bees_remain, tell
from tests.support.transcripts import JsonlHost
from tests.support.workspace import COMMAND


@pytest.fixture
def told(ws):
    return tell(ws)


def days_ago(days):
    return str((datetime.now(UTC) - timedelta(days)).date())


@pytest.mark.parametrize(
    "how",
    [
        ["mem_001"],
        ["c1m0"],
        ["--match", "PRETZEL"],
        ["--about", "my cat"],
        ["--session", "c1"],
        ["--before", days_ago(2)],
    ],
    ids=["id", "message", "match", "about", "session", "before"],
)
def test_each_form_of_forget_leaves_no_trace_and_nothing_brings_it_back(ws, told, how):
    receipt = ws.json("forget", *how, "--yes")

    assert (receipt["memories"], receipt["turns"], receipt["traces"]) == (["mem_001"], 2, [])
    assert_only_bees_remain(ws)
    ws.run("import", told)
    ws.run("encode", "--whole", "--no-llm")
    assert_only_bees_remain(ws)


def test_the_id_that_recall_prints_can_be_forgotten(ws):
    ws.run("remember", "The spare key is with Runa")
    printed = ws.run("recall", "spare key").out.splitlines()[2].split(" · ")[1]

    ws.run("forget", printed, "--yes")

    assert ws.holding("Runa") == []


def test_forget_shows_its_matches_and_waits_for_a_yes(ws, told):
    assert "Pretzel" in ws.run("forget", "--match", "pretzel", code=3).err
    assert "Pretzel" in ws.run("forget", "--match", "pretzel", "--dry-run").out
    assert len(ws.contents()) == 2


@pytest.mark.parametrize(
    "how",
    [
        [],
        ["mem_404"],
        ["--match", " "],
        ["--before", "soon"],
        ["mem_001", "--session", "c1"],
        ["--before", "2020-01-01", "--before", "2099-01-01"],
        ["mem_001", "mem_404"],
        ["mem_001", "--keep", "c2m0"],
    ],
)
def test_an_unclear_request_erases_nothing(ws, told, how):
    ws.run("forget", *how, "--yes", code=2)
    assert len(ws.contents()) == 2


def test_match_takes_whole_words_only(ws):
    ws.chat("I keep bees.", "My sister is called Bee.")

    assert ws.json("forget", "--match", "bee", "--yes")["traces"] == []
    assert ["bees" in content for content in ws.contents()] == [True]


@pytest.mark.skipif(os.name == "nt", reason="needs a pty")
def test_forgetting_everything_needs_a_yes_at_a_terminal(ws, told):
    def at_terminal(answer):
        keyboard, terminal = os.openpty()
        with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as typed:
            keys.write(answer)
            command = [*COMMAND, "forget", "--all", "--yes"]
            subprocess.run(command, stdin=typed, check=True, capture_output=True, timeout=60)

    ws.run("seal", "My boat is called Tern.")
    ws.run("forget", "--all", "--yes", stdin="y\n", code=3)
    at_terminal(b"n\n")
    assert len(ws.contents()) == 2

    at_terminal(b"y\n")
    assert ws.holding("Pretzel") == ws.holding("keep bees") == ws.holding("called Tern") == []


@pytest.mark.parametrize("by_id", [True, False])
def test_the_other_fact_of_a_sentence_survives_with_its_own_quote(ws, by_id):
    ws.chat("I live in Zwartsluis and I keep bees.")
    home = next(m["id"] for m in ws.json("list") if "Zwartsluis" in m["content"])

    ws.run("forget", *([home] if by_id else ["--match", "Zwartsluis"]), "--yes")

    assert ws.holding("Zwartsluis") == []
    [survivor] = ws.json("list")
    assert "keep bees" in survivor["sources"][0]["quote"]


def test_forgetting_by_id_reaches_history_and_the_agents_later_echo(ws, told):
    ws.chat("Any gift ideas?", "> A toy for your cat, who is called Pretzel.")
    edited = ws.json("edit", "mem_001", "User's cat is called Pretzel the Second")

    ws.run("forget", edited["id"], "--yes")

    assert_only_bees_remain(ws)


def test_a_restatement_not_yet_encoded_cannot_undo_forgetting_by_id(ws, told):
    JsonlHost(ws.host).say("My cat is called Pretzel.")

    ws.run("forget", "mem_001", "--yes")
    ws.run("encode", "--no-llm")

    assert_only_bees_remain(ws)


def test_a_speakers_name_can_be_forgotten(ws):
    ws.chat("I love herring.", speaker="Timoteus")
    ws.run("forget", "--match", "Timoteus", "--yes")
    assert ws.holding("Timoteus") == []


@pytest.mark.parametrize("how", [["mem_001"], ["--match", "Žofka"]])
def test_a_legacy_index_and_its_backup_are_cleaned(bare, how):
    bare.index.parent.mkdir(parents=True)
    memories = [
        {"id": "mem_001", "content": 'The cat is "Žofka"', "importance": 0.9, "note": "Žofka"},
        {"id": "mem_002", "content": "User keeps bees", "importance": 0.9},
    ]
    bare.index.write_text(json.dumps({"version": 1, "memories": memories}))
    bare.run("install", "--yes", "--standalone")
    assert any(name.startswith("index.before-") for name in bare.holding("ofka"))

    bare.run("forget", *how, "--yes")

    assert (bare.holding("ofka"), bare.contents()) == ([], ["User keeps bees"])


def test_words_in_unknown_fields_and_our_events_go_too(ws, told):
    index = json.loads(ws.index.read_text())
    index["memories"][1] |= {"tags": ["Pretzel"], "likes": {"Pretzel": 1}}
    ws.index.write_text(json.dumps(index))
    ws.run("log-event", "note", "about=Pretzel")

    ws.run("forget", "--match", "Pretzel", "--yes")

    assert_only_bees_remain(ws)


def test_what_was_said_but_not_yet_read_is_forgotten_too(ws):
    host = JsonlHost(ws.host)
    host.say("My cat is called Pretzel.")
    host.say("I keep bees.")

    ws.run("forget", "--match", "Pretzel", "--yes")
    ws.run("encode", "--whole", "--no-llm")

    assert_only_bees_remain(ws)


@pytest.mark.parametrize("by_id", [True, False])
def test_the_owners_markdown_is_left_alone_but_no_longer_searched(ws, by_id):
    page = ws.root / "memory" / "user" / "pets.md"
    page.write_text(written := "The cat is called Pretzel.\n\nThe hens are brown.\n")
    [found] = ws.json("recall", "Pretzel")["results"]

    receipt = ws.run("forget", *([found["id"]] if by_id else ["--match", "Pretzel"]), "--yes").out

    assert (page.read_text(), ws.holding("Pretzel")) == (written, ["pets.md"])
    assert "pets.md" in receipt
    assert ws.json("recall", "Pretzel")["results"] == []
    assert ws.json("recall", "hens")["results"]


def test_forgetting_a_memory_takes_the_agents_later_use_of_its_name(ws):
    ws.chat("My therapist is Dr Quaxley.", days_ago=3)
    ws.chat("What is on this week?", "> You see Quaxley on Monday.")
    ws.run("forget", "mem_001", "--yes")
    assert ws.holding("Quaxley") == []


@pytest.mark.embeddings
def test_a_broad_topic_reaches_the_sensitive_memories_under_it(ws):
    ws.chat("I have diabetes.", "I keep bees.")
    ws.run("forget", "--about", "health", "--yes")
    assert ws.contents() == ["User keeps bees"]


@pytest.mark.embeddings
def test_a_narrow_sensitive_topic_only_names_what_else_is_sensitive(ws):
    ws.chat("I am allergic to penicillin.", days_ago=2)
    ws.chat("I see a therapist on Mondays.", "> How is it?", "ok, she has me on sertraline 50mg")

    receipt = ws.json("forget", "--about", "my therapist", "--yes")

    assert ws.holding("Mondays") == [] and "User is allergic to penicillin" in ws.contents()
    assert any("sertraline" in left["text"] for left in receipt["left"])


@pytest.mark.embeddings
def test_a_topic_names_the_turns_that_have_its_word_in_another_form(ws):
    ws.chat("so wenna is getting divorced, its messy", "> Sorry.", "the kettle broke")

    [left] = ws.json("forget", "--about", "divorce", "--dry-run")["left"]

    assert "divorced" in left["text"]


@pytest.mark.embeddings
def test_the_preview_lists_the_turns_that_go_with_a_probable_memory(ws):
    ws.chat("I have diabetes.", "> That takes care.")
    assert "That takes care" in ws.run("forget", "--about", "health", "--dry-run").out
