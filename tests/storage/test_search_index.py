"""The contract of `SearchIndex`, which every back end must keep."""

import random
from contextlib import ExitStack, closing
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from hippocampus.records.lessons import Lesson
from hippocampus.records.memory import Source
from hippocampus.search import engine
from hippocampus.search.results import Options
from hippocampus.search.search import Scope
from hippocampus.storage.search_index.documents import CUE_MARK, Document, lines_prefix
from hippocampus.storage.search_index.protocol import MEMORIES, Embedding, Window
from tests.support.search_indexes import BACK_ENDS

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
ANY, WIDTH = Window(), 384


@pytest.fixture(params=BACK_ENDS)
def back_end(request):
    return request.param(request)


@pytest.fixture
def index(back_end):
    with closing(back_end.open()) as opened:
        yield opened


@pytest.fixture
def other(back_end, index):
    """A second connection, such as another process has."""
    with closing(back_end.open()) as opened:
        yield opened


def at(day):
    return NOON + timedelta(days=day)


def turn(name, text="hello", day=0, session="s", **fields):
    source = Source(f"message-{name}", session, at(day))
    return Document("turn", name, text, at(day), "owner", [source], **fields)


def memory(name, text="hello", day=0, turns=(), **fields):
    sources = [Source(f"message-{ref}", "s", at(day), turn=ref) for ref in turns]
    return Document("memory", name, text, at(day), "owner", sources, **fields)


def note(name, text="hello"):
    return Document("note", name, text, NOON, "owner", [])


def line(episode, number, turns=()):
    made = memory(f"{lines_prefix(episode)}{number}", turns=turns)
    return replace(made, kind="episode", line="done")


def add(index, *documents):
    with index.writing(wait=True):
        index.add(iter(documents))


def remove(index, *ids):
    with index.writing(wait=True):
        index.remove(iter(ids))


def ids(index, rows):
    by_row = {entry.row: entry.document.id for entry in index.entries(rows)}
    return [by_row[row] for row in rows]


def row(index, name):
    return index.by_id([name])[name]


def unit(*weights):
    """Return a mix of some directions that are at right angles to each other."""
    directions = np.linalg.qr(np.random.default_rng(0).standard_normal((WIDTH, 4)))[0].T
    mixed = np.array(weights) @ directions[: len(weights)]
    return (mixed / np.linalg.norm(mixed)).astype(np.float32)


def embed(index, name, passages, cues=()):
    embedding = Embedding(*(np.array(m, np.float32).reshape(-1, WIDTH) for m in (passages, cues)))
    with index.writing(wait=True):
        index.add_vectors({row(index, name): embedding})


def test_an_empty_index_finds_nothing(index):
    assert index.summary() == ({}, 0, [], 0, {})
    assert index.by_words(["kayak"], ANY, limit=5) == index.by_words([], ANY, limit=5) == []
    assert index.by_all_words([], limit=5) == index.by_date(ANY) == index.entries([1]) == []
    assert index.by_vector(unit(1), ANY, limit=5) == index.similarities(unit(1), [1]) == {}


def test_a_document_comes_back_whole_and_is_the_callers_to_change(index):
    stored = memory("m", 'Zoë\'s "kayak" 🛶', turns=["t"], cues=["boats"], due=date(2026, 5, 1))
    add(index, stored)

    (entry,) = index.entries(ids=["m", "unknown"])
    assert (entry.document, entry.terms) == (stored, f" zoe kayak {CUE_MARK}boat ")
    assert (entry.length, entry.previous, entry.next) == (2, None, None)
    entry.document.status = "superseded"
    assert index.entries([entry.row])[0].document == stored


def test_the_summary_follows_what_is_added_changed_and_removed(index):
    lesson = Lesson("move", "why", "", ["repair"], reviewed=NOON)
    add(index, turn("t1", "red kayak", speaker="Ann"), turn("t2", "oar", speaker="Bo"))
    add(index, memory("m"), memory("l", lesson=lesson), memory("p", status="proposed"))
    add(index, note("note:sealed"), note("memory/user/a.md#1"), line("e", 0))
    one_each = dict.fromkeys(["memories", "lessons", "proposals", "sealed", "notes", "episodes"], 1)
    assert index.summary()[:4] == (one_each | {"turns": 2}, 9, ["Ann", "Bo"], 8)

    add(index, memory("p", "hello kayak"))
    remove(index, "t1", "l", "unknown")

    sizes = {"memories": 2, "sealed": 1, "notes": 1, "episodes": 1, "turns": 1}
    assert index.summary()[:4] == (sizes, 7, ["Bo"], 6)


def test_words_find_the_best_match_first_or_the_newest(index):
    add(index, turn("rare", "quince tree"), *(turn(f"t{n}", "apple tree") for n in range(8)))
    add(index, turn("both", "quince apple"), turn("last", "apple tree"))

    assert ids(index, index.by_words(["appl", "quinc"], ANY, limit=2)) == ["both", "rare"]
    assert ids(index, index.by_words(["appl"], ANY, limit=2, by_recency=True)) == ["last", "both"]
    found = index.frequencies(["quinc", "pear", "appl"])
    assert list(found.items()) == [("quinc", 2), ("pear", 0), ("appl", 10)]


def test_words_find_just_what_is_held_after_any_changes(index):
    chance, held, vocabulary = random.Random(0), {}, ["kayak", "oar", "pier", "tide"]
    for _ in range(60):
        name, said = f"m{chance.randrange(12)}", chance.choices(vocabulary, k=chance.randrange(4))
        if chance.random() < 0.3:
            remove(index, name)
            held.pop(name, None)
        else:  # A change of keywords alone keeps the row.
            add(index, memory(name, " ".join(said[1:]), keywords=said[:1]))
            held[name] = said

        having = {word: {name for name in held if word in held[name]} for word in vocabulary}
        assert index.frequencies(vocabulary) == {word: len(having[word]) for word in having}
        assert set(ids(index, index.by_words(["oar"], ANY, limit=20))) == having["oar"]
        both = index.by_all_words(["pier"], ["oar", "tide"], limit=20)
        assert set(ids(index, both)) == having["pier"] & (having["oar"] | having["tide"])


@pytest.mark.parametrize("text", ["我对花生过敏", "Тромсё", "مرحبا", "नमस्ते", "C++ 2.1.14", "x_y"])
def test_every_term_of_any_script_finds_its_document(index, text):
    add(index, turn("other"), stored := turn("t", text))

    assert stored.terms()
    for term in stored.terms():
        assert ids(index, index.by_words([term], ANY, limit=5)) == ["t"]


def test_a_query_is_only_ever_text(index):
    add(index, memory("m", topic="boats"))
    for text in ('" OR "hello', "' or 1=1 --", "hello | x", "%", "_", "*", "\\"):
        assert index.by_words([text], ANY, limit=5) == index.by_all_words([text], limit=5) == []
        assert index.by_topic(text, limit=5) == index.by_spelling(text, limit=5) == []
        assert index.by_id([text]) == index.by_id_prefix(text, ANY) == {}


def test_a_cues_words_find_a_memory_only_with_their_mark(index):
    add(index, memory("m", "allergic to nuts", cues=["cake recipe"], topic="health"))

    assert index.by_words(["cake"], ANY, limit=5) == []
    assert ids(index, index.by_words([f"{CUE_MARK}cake"], ANY, limit=5)) == ["m"]


def test_all_words_gives_other_records_and_turns_a_limit_each(index):
    add(
        index,
        *(make(f"{make.__name__}{n}", "Runa rows") for n in (1, 2) for make in (memory, turn)),
    )
    add(index, turn("sings", "Runa sings"), turn("nobody", "Bo rows"))

    assert ids(index, index.by_all_words(["runa"], ["row", "ski"], limit=1)) == ["memory2", "turn2"]
    assert ids(index, index.by_all_words(["runa", "sing"], limit=5)) == ["sings"]
    assert ids(index, index.by_all_words([], ["bo"], limit=5)) == ["nobody"]


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        (ANY, ["m3", "t2", "m1", "t0"]),
        (Window(since=at(1), until=at(3)), ["t2", "m1"]),
        (Window(collections=MEMORIES), ["m3", "m1"]),
        (Window(since=at(1)).of("turns"), ["t2"]),
    ],
)
def test_a_window_limits_a_search_by_date_words_or_vector(index, window, expected):
    add(index, memory("m3", day=3), turn("t0"), turn("t2", day=2), memory("m1", day=1))
    for name in ("m3", "t0", "t2", "m1"):
        embed(index, name, [unit(1)])

    assert ids(index, index.by_date(window)) == expected
    assert ids(index, index.by_date(window, limit=1, oldest_first=True)) == expected[-1:]
    assert set(ids(index, index.by_words(["hello"], window, limit=9))) == set(expected)
    assert set(ids(index, list(index.by_vector(unit(1), window, limit=9)))) == set(expected)


def test_lookups_by_due_date_topic_message_spelling_and_prefix(index):
    add(index, *(memory(f"m{n}", due=date(2026, n, 1), topic="travel") for n in (6, 4, 5)))
    add(index, turn("T1", "Will came"), memory("made", "Will is my son", turns=["T1"]))
    add(index, line("e", 1), line("e", 0), line("e2", 0), note("note:n", "ask Will"))

    assert ids(index, index.by_due_date(date(2026, 5, 1), limit=5)) == ["m5", "m6"]
    assert ids(index, index.by_topic("travel", limit=2)) == ["m5", "m4"]
    assert ids(index, index.by_message(["MESSAGE-t1", "unknown"], limit=5)) == ["made", "T1"]
    assert ids(index, index.by_spelling("Will", limit=5)) == ["note:n", "made"]
    assert list(index.by_id_prefix(lines_prefix("e"), ANY)) == ["episode:e#0", "episode:e#1"]
    assert index.by_id_prefix("", ANY.of("turns")) == {"T1": row(index, "T1")}


def test_entries_are_loaded_by_row_by_id_and_by_the_turns_that_they_cite(index):
    add(index, turn("t1"), turn("t2"), memory("m", turns=["t1", "t2"]), line("e", 0, ["t1"]))

    found = index.entries([row(index, "t2"), row(index, "m")], ids=["t1"], citing=["t1"])
    assert [entry.document.id for entry in found] == ["t1", "t2", "m", "episode:e#0"]

    add(index, memory("m", turns=["t2"]))
    assert [entry.document.id for entry in index.entries(citing=["t1"])] == ["episode:e#0"]
    assert ids(index, index.by_message(["message-t1"], limit=5)) == ["episode:e#0", "t1"]


def test_turns_know_their_neighbours_whatever_order_they_come_and_go_in(index):
    chance = random.Random(0)
    for _ in range(40):
        names = [f"t{n}" for n in chance.sample(range(16), 3)]
        if chance.random() < 0.35:
            remove(index, *names)
        else:
            add(index, *(turn(n, "hi", chance.randrange(5), chance.choice("ab")) for n in names))

        held = index.entries(index.by_date(ANY))
        for session in "ab":
            own = [entry for entry in held if entry.document.session == session]
            own.sort(key=lambda entry: (entry.document.said, entry.row))
            chain = [None, *(entry.row for entry in own), None]
            assert [(e.previous, e.next) for e in own] == list(zip(chain, chain[2:], strict=False))


def test_vectors_find_by_the_closest_passage_or_cue_and_measure_each_apart(index):
    add(index, turn("two"), memory("cued"), turn("far"), turn("bare"))
    embed(index, "two", [unit(0, 1), unit(3, 0, 4)])
    embed(index, "cued", [unit(0, 1)], cues=[unit(0, 0, 1), unit(4, 3)])
    embed(index, "far", [unit(1, 0, 0, 5)])

    found = index.by_vector(unit(1), ANY, limit=3)

    assert ids(index, list(found)) == ["cued", "two", "far"]
    assert found[row(index, "two")] == pytest.approx((0.6, 1, 0.6 / 2**0.5, 0), abs=0.01)
    assert found[row(index, "cued")] == pytest.approx((0, 0, 0, 0.8), abs=0.01)
    measured = index.similarities(unit(1), index.by_date(ANY))
    assert measured == {one: pytest.approx(found[one], abs=1e-5) for one in found}
    assert index.similarity(row(index, "two"), row(index, "cued")) == pytest.approx(1, abs=0.01)
    assert index.similarity(row(index, "two"), row(index, "bare")) == 0


def test_the_nearest_of_thousands_is_found_also_inside_a_narrow_window(index):
    noise = np.random.default_rng(1).standard_normal((4_500, 1, WIDTH), np.float32)
    add(index, *(turn(f"t{n}", day=n) for n in range(len(noise))))
    while batch := index.unembedded(limit=2_100):
        with index.writing(wait=True):
            vectors = {e.row: noise[int(e.document.id[1:])] for e in batch}
            index.add_vectors({n: Embedding(one, one[:0]) for n, one in vectors.items()})

    for number in (0, 4_499):
        question = noise[number, 0] + noise[7, 0] / 2
        question /= np.linalg.norm(question)
        assert next(iter(index.by_vector(question, ANY, limit=5))) == row(index, f"t{number}")
    narrow = index.by_vector(question, Window(at(100), at(102)), limit=5)
    assert set(ids(index, list(narrow))) == {"t100", "t101"}
    assert len(index.by_words(["hello"], Window(since=at(4_490)), limit=20)) == 10


def test_only_a_change_of_its_passages_or_cues_has_a_document_embedded_again(index):
    add(index, memory("m", "kayak"))
    first = row(index, "m")
    embed(index, "m", [unit(1)])

    add(index, memory("m", "kayak", day=2, status="archived", keywords=["boat"]))
    assert (index.unembedded(limit=5), index.by_words(["boat"], ANY, limit=5)) == ([], [first])
    assert index.entries(index.by_date(Window(since=at(2))))[0].document.status == "archived"
    assert list(index.by_vector(unit(1), ANY, limit=5)) == [first]

    add(index, memory("m", "canoe"))
    assert [entry.row for entry in index.unembedded(limit=5)] == [row(index, "m")]
    assert row(index, "m") > first
    assert index.by_words(["kayak", "boat"], ANY, limit=5) == []
    assert index.by_vector(unit(1), ANY, limit=5) == {}


def test_vectors_that_come_late_or_twice_are_ignored(index):
    add(index, turn("old"), turn("kept"), turn("gone"))
    waiting = index.unembedded(limit=2)
    assert {entry.document.id for entry in waiting} == {"kept", "gone"}
    remove(index, "gone")
    add(index, turn("new"))
    embed(index, "kept", [unit(1)])

    with index.writing(wait=True):
        late = Embedding(unit(0, 1)[None], unit(1)[None][:0])
        index.add_vectors({entry.row: late for entry in waiting})

    assert index.by_vector(unit(1), ANY, limit=5) == {
        row(index, "kept"): pytest.approx((1, 0, 1, 0), abs=0.01)
    }
    with index.writing(wait=True):
        index.remove_vectors()
    assert (index.summary().unembedded, index.by_vector(unit(1), ANY, limit=5)) == (3, {})


def test_a_warm_reader_follows_a_writers_vectors(index, other):
    def nearest():
        return ids(other, list(other.by_vector(unit(1), ANY, limit=5)))

    add(index, turn("far"), turn("near"))
    embed(index, "far", [unit(1, 3)])
    assert nearest() == nearest() == ["far"]
    embed(index, "near", [unit(1)])
    assert nearest() == ["near", "far"]
    remove(index, "near")
    assert nearest() == ["far"]


def test_a_write_that_fails_changes_nothing(index):
    with pytest.raises(KeyError), index.writing(wait=True):
        index.add([turn("t")])
        index.set_mark("revision", "1")
        raise KeyError

    assert index.summary() == ({}, 0, [], 0, {})


def test_a_reader_sees_one_state_and_a_second_writer_need_not_wait(index, other):
    with ExitStack() as reading:
        with index.writing(wait=True):
            index.add([turn("t")])
            index.set_mark("revision", "1")
            with other.writing(wait=False) as acquired:
                assert not acquired
            reading.enter_context(other.reading())
            assert other.by_date(ANY) == []
        assert other.by_date(ANY) == []

    assert (len(other.by_date(ANY)), other.summary().marks) == (1, {"revision": "1"})


def test_scrubbing_leaves_nothing_of_what_was_removed_or_reworded(back_end, index, other):
    chance = random.Random(0)

    def fact(number, name):
        text = f"{name} " + "and more " * chance.randrange(30)
        return memory(
            f"m{number}", text, speaker=name, topic=name, cues=[name], turns=[f"t{number}"]
        )

    names = [f"{'kept' if n % 2 else 'gone'}{chance.getrandbits(40):x}q" for n in range(1_500)]
    for start in range(0, len(names), 300):
        add(index, *(fact(n, names[n]) for n in range(start, start + 300)))
    add(index, *(fact(n, names[n]) for n in chance.sample(range(len(names)), 700)))
    assert other.by_words([names[0]], ANY, limit=1)
    add(index, *(fact(n, "reworded") for n in range(0, len(names), 4)))
    remove(index, *(f"m{n}" for n in range(2, len(names), 4)))

    index.scrub()

    stored = back_end.stored()
    # An index may keep only the end of a word that begins like the one before.
    assert b"gone" not in stored and not any(name[-8:].encode() in stored for name in names[::2])
    assert names[1].encode() in stored
    assert ids(other, other.by_words([names[0], names[1]], ANY, limit=5)) == ["m1"]


def test_every_one_of_many_small_erasures_is_scrubbed(back_end, index):
    chance, held = random.Random(0), []
    for _ in range(25):
        for _ in range(chance.randrange(1, 5)):
            held.append(f"w{chance.getrandbits(60):x}q")
            add(index, turn(held[-1], held[-1]))
        chance.shuffle(held)
        gone = [held.pop() for _ in range(chance.randint(1, len(held)))]
        remove(index, *gone)

        index.scrub()

        stored = back_end.stored()
        assert [name for name in gone if name[-10:].encode() in stored] == []


def test_a_reset_empties_the_index_for_everyone(index, other):
    add(index, turn("t"))
    assert other.by_date(ANY)

    index.reset()
    other.refresh()

    assert other.summary() == index.summary() == ({}, 0, [], 0, {})


def test_a_recall_takes_few_round_trips_however_many_documents_match(index):
    class Counting:
        def __getattr__(self, name):
            calls.append(name)
            return getattr(index, name)

    turns = [turn(f"t{n}", f"we paddled the kayak {n} miles", n) for n in range(300)]
    add(
        index, *turns, *(memory(f"m{n}", "owns a kayak", turns=[f"t{n}"]) for n in range(0, 300, 3))
    )
    for name in ("t5", "t200"):
        embed(index, name, [unit(1)])
    calls = []

    def embedder(texts):
        return unit(1)[None]

    embedder.prefetch = embedder
    scope = Scope(Counting(), index.summary(), Options(), date(2027, 1, 1), embedder, bool)
    answer = engine.answer(scope, "kayak", None, lambda: None)

    assert answer.status == "found"
    assert len(calls) <= 14, calls
