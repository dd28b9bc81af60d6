"""What an erasure takes for certain, what it takes as probable, and what it leaves and names."""

import json
import shutil

import pytest

from hippocampus import Hippocampus
from hippocampus.cli.terminal import Terminal
from hippocampus.language.matching import whole_words
from tests.support import stored

DATABASE = "memory/hippocampus/database/store.sqlite"


def journal(ws):
    return {turn["text"] for turn in stored.turns(ws.root)}


def store(ws, *turns):
    """Journal each turn as a conversation of its own, without making memories."""
    for turn in turns:
        ws.run("import", ws.write_chat(*(["Go on.", turn] if turn.startswith("> ") else [turn])))


@pytest.mark.embeddings
@pytest.mark.parametrize(
    ("fact", "goes", "stays"),
    [
        (
            "I'm a nurse.",
            ["> As a nurse you will know this already.", "I work in nursing"],
            [
                "My sister is a nurse",
                "My mother's nurse comes on Fridays.",
                "> Nursing every two hours is normal.",
                "Should I become a nurse?",
                "I need a nurse",
                "Zelda is a nurse",
            ],
        ),
        (
            "I live in Reading.",
            ["> Since you are in Reading, walk the Thames path.", "fyi i live in reading"],
            ["I'm reading a good book", "> A read replica works for live data."],
        ),
        (
            "I'm allergic to peanuts.",
            ["> Given your peanut allergy, skip the satay.", "i have a peanut allergy"],
            ["My son is allergic to peanuts", "I'm allergic to cats", "> Peanuts are legumes."],
        ),
        (
            "I work at Acme.",
            ["> With your job at Acme, you get dental cover."],
            ["My wife works at Acme", "> Acme shares fell today."],
        ),
        (
            "My son is allergic to eggs.",
            ["> Your son has an egg allergy, so use flax."],
            ["I am allergic to eggs too", "My daughter is allergic to eggs"],
        ),
        ("I am seventy-eight.", [], ["Eighty-eight."]),
        ("I keep bees.", [], ["It opens like this: 'I keep bees and I fear nothing at all.'"]),
        ("I live in Tallinn.", [], ["> The capital of Estonia is Tallinn."]),
    ],
)
def test_a_restatement_goes_and_a_look_alike_stays(ws, fact, goes, stays):
    ws.chat(fact, days_ago=3)
    store(ws, *goes, *stays)

    ws.run("forget", "mem_001", "--yes")

    assert journal(ws) - {"Go on."} == {text.removeprefix("> ") for text in stays}


def test_without_models_only_the_very_words_go_and_the_receipt_says_so(ws):
    ws.chat("I'm a nurse.", days_ago=3)
    store(ws, "Well, I am a nurse.", "I need a nurse", "> Nursing every two hours is normal.")

    receipt = ws.run("forget", "mem_001", "--yes").out

    assert journal(ws) == {"I need a nurse", "Go on.", "Nursing every two hours is normal."}
    assert "Paraphrases were not looked for" in receipt and "no trace" not in receipt


@pytest.fixture
def echoed(ws):
    ws.chat("My therapist is Dr Quaxley.", days_ago=3)
    store(ws, "> You see Quaxley on Monday.", "> Your letter to Quaxley is ready.")
    return ws.json("forget", "mem_001", "--dry-run")["probable"]


def test_the_preview_lists_the_probable_apart(ws, echoed):
    certain, _, probable = ws.run("forget", "mem_001", "--dry-run").out.partition("go too")

    assert "My therapist is" in certain and "Monday" not in certain
    assert "Monday" in probable and echoed[0]["id"] in probable


@pytest.mark.parametrize("by", ["id", "message"])
def test_a_probable_match_can_be_left_out_and_is_then_named(ws, echoed, by):
    receipt = ws.json("forget", "mem_001", "--keep", echoed[0][by], "--yes")

    assert journal(ws) == {"Go on.", "You see Quaxley on Monday."}
    assert [match["id"] for match in receipt["left"]] == [echoed[0]["id"]]


def test_at_a_terminal_matches_are_left_out_by_number(ws, echoed, monkeypatch):
    answers = iter(["7", "2", "y"])
    monkeypatch.setattr(Terminal, "ask", lambda self, question: next(answers))

    ws.run("forget", "mem_001")

    assert journal(ws) == {"Go on.", "Your letter to Quaxley is ready."}


def test_python_can_leave_a_match_out(ws, echoed):
    with Hippocampus(ws.root) as memory:
        first, _ = memory.preview_forget("mem_001").probable
        assert memory.forget("mem_001", keep=[first]).left == [first]
    assert "You see Quaxley on Monday." in journal(ws)


@pytest.mark.embeddings
def test_a_doubtful_turn_is_left_and_named_and_no_clean_scan_is_claimed(ws):
    ws.chat("I'm allergic to peanuts.", days_ago=3)
    store(ws, "peanuts make my throat swell up")

    receipt = ws.run("forget", "mem_001", "--yes").out

    assert journal(ws) == {"peanuts make my throat swell up"}
    assert "throat swell" in receipt and "no trace" not in receipt
    ws.run("forget", receipt.partition("\n- ")[2].split()[0], "--yes")
    assert ws.holding("peanuts") == []


def test_a_choice_among_the_erased_options_is_named(ws):
    options = "> Two ways to fund the kayak: round up card spending, or a fixed sum each month."
    ws.chat("I am saving for a kayak.", options, "the second one", "> Done.", "Tell me a joke")

    receipt = ws.json("forget", "mem_001", "--yes")

    assert [match["text"] for match in receipt["left"]] == ["the second one"]


@pytest.mark.embeddings
def test_a_clean_erasure_says_so(ws):
    ws.chat("I'm allergic to peanuts.", "I keep bees.")
    assert "found no trace" in ws.run("forget", "mem_001", "--yes").out


@pytest.mark.embeddings
@pytest.mark.parametrize("how", [["forget", "mem_001", "--yes"], "Forget that I live in Zwolle."])
def test_forgetting_an_old_version_leaves_the_current_one(ws, how):
    ws.chat("I live in Zwolle.", days_ago=9)
    ws.chat("I live in Ghent now.", days_ago=3)
    assert ws.contents("superseded")

    ws.chat(how) if isinstance(how, str) else ws.run(*how)

    assert ws.holding("Zwolle") == []
    assert ["Ghent" in content for content in ws.contents()] == [True]
    assert journal(ws) == {"I live in Ghent now."}


@pytest.mark.embeddings
def test_a_correction_that_says_nearly_the_same_outlives_its_old_wording(ws):
    ws.chat("My cat is called Pretzel.")
    edited = ws.json("edit", "mem_001", "User's cat is called Pretzel, and is ginger")

    receipt = ws.json("forget", "mem_001", "--yes")

    assert ws.contents() == [edited["content"]]
    assert [match["id"] for match in receipt["left"]] == [edited["id"]]


def test_a_later_version_that_mentions_the_old_one_is_named(ws):
    ws.chat("I live in Lyon.", days_ago=9)
    ws.chat("I moved from Lyon to Malmo.")

    left = ws.json("forget", "mem_001", "--yes")["left"]

    assert [match["kind"] for match in left] == ["memory", "turn"]
    assert ws.contents() == ["User moved from Lyon to Malmo"]


def test_the_preview_says_what_survives_and_which_words_matched_nothing(ws):
    ws.chat("I keep bees and I play the cello.")

    shown = ws.run("forget", "--match", "bees", "--match", "Zebedee", "--dry-run").out

    assert "mem_002" in shown.partition("and stay")[2] and 'Nothing holds "Zebedee"' in shown


def test_several_ids_and_several_matches_all_count(ws):
    ws.chat("I keep bees.", "I play oboe.", "My vet is Dr Okafor.", "My boss is Bastian.", "I row.")

    ws.run("forget", "mem_001", "mem_002", "--match", "Okafor", "--match", "Bastian", "--yes")

    assert journal(ws) == {"I row."}


def test_an_id_that_two_conversations_use_is_refused(ws, tmp_path):
    rows = [
        {"id": "1", "session": name, "timestamp": "2026-01-05T10:00Z", "role": "user", "text": name}
        for name in ("alpha", "beta")
    ]
    (chat := tmp_path / "two.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    ws.run("import", chat)

    assert "different conversations" in ws.run("forget", "1", "--yes", code=2).err
    assert journal(ws) == {"alpha", "beta"}


def test_a_topic_does_not_take_words_with_the_same_stem(ws):
    ws.chat("I live in Reading.", "Use a read replica.")
    ws.run("forget", "--about", "Reading", "--yes")
    assert journal(ws) == {"Use a read replica."}


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("0612 345 678", "Saved: 0612345678."),
        ("0612345678", "call (0612) 345-678"),
        ("0612 345 678", "+31 612 345 678"),
        ("+1 415 555 0134", "(415) 555-0134"),
        ("415-555-0134", "tel:+14155550134"),
        ("9000", "9,000 euros"),
        ("1,240", "1240 degrees"),
        ("NG15 7AB", "ng157ab"),
        ("NL91ABNA0417164300", "NL91 ABNA 0417 1643 00"),
        ("José Núñez", "jose.nunez@example.org"),
        ("Jose Nunez", "Núñez, José"),
        ("Müller", "Herr Mueller"),
        ("Muller", "Herr Müller"),
        ("O'Brien", "OBrien"),
        ("OBrien", "O’Brien"),
        ("Anne-Marie", "Anne Marie"),
        ("Anne Marie", "AnneMarie"),
        ("Søren", "Soren"),
        ("C++", "I write C++."),
    ],
)
def test_another_spelling_matches(typed, written):
    assert whole_words(typed)(written)


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("bee", "bees"),
        ("therapist", "the rapist"),
        ("no table", "notable"),
        ("we'll", "well"),
        ("Anna", "Annabel"),
        ("1240", "12:40"),
        ("9000", "19000"),
        ("0612 345 678", "0612 345 679"),
        ("0612 345 678", "06123456789"),
    ],
)
def test_another_word_does_not_match(typed, written):
    assert not whole_words(typed)(written)


@pytest.mark.parametrize("how", [["mem_001"], ["--match", "Žofka"]])
@pytest.mark.parametrize(
    ("original", "copy"),
    [
        ("memory/index.json", "memory/index (conflicted copy).json"),
        ("memory/index.json", "memory/index.json.orig"),
        ("memory/index.json", "memory/index.sync-conflict-20260101-120000-ABCDEFG.json"),
        ("memory/index.json", "memory/Copy of index.json"),
        ("memory/index.json", "memory/index_BACKUP_4711.json"),
        ("memory/index.json", ".stversions/memory/index~20260101.json"),
        ("HIPPOCAMPUS_CORE.md", "HIPPOCAMPUS_CORE 2.md"),
        (DATABASE, "memory/hippocampus/database/store (1).sqlite"),
        (DATABASE, "memory/hippocampus/database 2/store.sqlite"),
        (DATABASE, "memory/hippocampus-LAPTOP/database/store.sqlite"),
    ],
)
def test_a_stray_copy_is_named_and_not_touched(ws, original, copy, how):
    ws.chat("My cat is Žofka.")
    ws.run("pin", "mem_001")
    (ws.root / copy).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(next(ws.root.glob(original)), ws.root / copy)
    (ws.root / "memory" / "index (older copy).json").write_text('{"memories": []}')

    receipt = ws.json("forget", *how, "--yes")

    assert receipt["traces"] == [copy]
    assert b"ofka" in (ws.root / copy).read_bytes()


@pytest.mark.embeddings
def test_the_hosts_own_file_is_named_when_it_holds_the_fact(ws):
    ws.chat("I'm allergic to peanuts.")
    (ws.root / "USER.md").write_text("# Ada\n\n- Has a peanut allergy\n")
    (ws.root / "SOUL.md").write_text("Be brief.\n")

    places = "".join(ws.json("forget", "mem_001", "--yes")["out_of_reach"])

    assert "USER.md" in places and "SOUL.md" not in places


@pytest.mark.embeddings
def test_the_request_itself_is_never_the_only_match_offered(ws):
    ws.chat("I live in Tartu.", days_ago=2)
    ws.chat("Please erase the bit about where I live, it worries me.", "> I will.")

    shown = ws.json("forget", "--match", "where I live", "--dry-run")

    assert (shown["turns"], [match["id"] for match in shown["left"]]) == ([], ["mem_001"])
    receipt = ws.run("forget", "--match", "where I live", "--yes").out
    assert "Nothing matched but the request" in receipt and "mem_001" in receipt
    assert "no trace" not in receipt
