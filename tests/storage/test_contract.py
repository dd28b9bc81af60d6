"""What every back end of `Store` must do. To hold another to it, add it to `BACK_ENDS`."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from msgspec import structs

from hippocampus.records import tags
from hippocampus.records.episode import Episode, Line
from hippocampus.records.errors import BusyError
from hippocampus.records.filters import EpisodeFilter, MemoryFilter, TurnFilter
from hippocampus.records.index import Index
from hippocampus.records.lessons import Lesson
from hippocampus.records.memory import DOMAINS, Memory, Source
from hippocampus.records.turn import Turn, turn_key
from hippocampus.storage.protocol import ChangeSet, ConflictError
from tests.support.stores import BACK_ENDS

NOON = datetime(2026, 4, 15, 12, tzinfo=UTC)
DAY = NOON.date()
TEXTS = ["keeps bees", "knows José-Luis", 'said "C:\\nora"\nand left', "住在 東京", "'; drop --"]


@pytest.fixture(params=BACK_ENDS)
def backend(request):
    return request.param(request)


@pytest.fixture
def store(backend):
    return backend.open()


def commit(store, **changes):
    store.commit(made := ChangeSet(store.revision(), **changes))
    return made.revision


def a_memory(number, content="User keeps bees", **fields):
    return structs.replace(Memory.fresh(f"mem_{number:03}", content, 0.8, DAY), **fields)


def a_turn(number, text="I keep bees.", hours=0, **fields):
    at = NOON + timedelta(hours=hours)
    turn = Turn(turn_key(str(number), at), str(number), "s", at, "owner", text, revision="00")
    return structs.replace(turn, **fields)


def an_episode(turn, text="Spoke of bees"):
    lines = [Line("done", text, [turn.ref])]
    return Episode(turn.ref, turn.session, turn.timestamp, turn.timestamp, [turn.ref], lines)


def everything(store):
    records = store.memories(MemoryFilter()), store.turns(TurnFilter())
    values = store.documents(""), store.local(""), store.next_id(), store.revision()
    return *map(list, records), list(store.episodes(EpisodeFilter())), *values


def varied():
    """Records that differ in every field that a filter can ask about."""
    chance = random.Random(1)
    turns = [
        a_turn(
            n,
            chance.choice(TEXTS),
            chance.randrange(-60, 60, 6),
            session=chance.choice("ab"),
            entered=chance.choice([None, DAY]),
        )
        for n in range(60)
    ]

    def some_day():
        return DAY - timedelta(chance.randrange(40))

    memories = [
        a_memory(
            n,
            f"User {chance.choice(TEXTS)}",
            status=chance.choice(["active", "active", "archived", "superseded", "proposed"]),
            domain=chance.choice(DOMAINS),
            voice=chance.choice(["owner", "peer"]),
            topic=chance.choice(["", "home", "pets"]),
            cues=chance.choice([[], ["honey"]]),
            pinned=chance.random() < 0.2,
            standing=chance.random() < 0.3,
            lesson=Lesson("move", "why", "when", [], NOON) if chance.random() < 0.2 else None,
            created=some_day(),
            confirmed=some_day(),
            last_accessed=some_day() + timedelta(3),
            strength=chance.choice([0, 0.5, 0.69, 0.8, 1]),
            until=chance.choice([None, some_day()]),
            superseded_by=chance.choice([None, "mem_001", "mem_002"]),
            superseded_at=chance.choice([None, NOON, NOON - timedelta(9)]),
            sources=[Source.of(chance.choice(turns), "a quote")],
            unknown=chance.choice([{}, {"colour": ["teal", None]}]),
        )
        for n in range(120)
    ]
    return memories, turns, list(map(an_episode, turns[:20]))


MEMORIES, TURNS, EPISODES = varied()
WEEK_AGO = DAY - timedelta(7)
MEMORY_TESTS = [
    {"ids": ["mem_003", "mem_050", "absent"]},
    {"status": ["active"]},
    {"status": ["archived", "proposed"]},
    *({"topic": topic} for topic in ("", "home")),
    {"domain": "world"},
    {"voice": "peer"},
    *({n: yes} for n in ("pinned", "standing", "lesson", "labelled") for yes in (True, False)),
    *({f"{n}_{end}": WEEK_AGO} for n in ("created", "confirmed") for end in ("since", "until")),
    {"superseded_since": WEEK_AGO},
    {"until_since": WEEK_AGO},
    {"important_on": (DAY, 0.7)},
    {"tagged": tags.linking_to(["mem_002"])},
    {"tagged": tags.citing(turn.ref for turn in TURNS[:9])},
    {"tagged": tags.said_on([DAY])},
    {"tagged": tags.worded(["bee"], None, standing=False, peer=False)},
    *({"mentioning": [clue]} for clue in ("JOSE LUIS", "nora", "東京", "teal")),
]


def test_a_new_store_is_empty(store):
    assert everything(store) == ([], [], [], {}, {}, 1, "")
    assert (store.days(), store.count_turns(), store.changed("memories", "")) == ([], 0, [])


def test_records_come_back_whole_to_another_handle(backend, store):
    commit(store, memories=MEMORIES, turns=iter(TURNS), episodes=EPISODES)

    memories, turns, episodes, *_ = everything(backend.open())

    assert memories == MEMORIES
    assert turns == sorted(TURNS, key=lambda turn: turn.timestamp)  # Ties stay as they came.
    assert episodes == sorted(EPISODES, key=lambda episode: episode.started)
    assert store.days() == sorted({str(turn.day) for turn in TURNS})
    assert store.count_turns() == len(TURNS)


def test_each_filter_of_memories_and_each_pair_finds_what_its_definition_does(store):
    commit(store, memories=MEMORIES)
    plain = Index(MEMORIES)
    for one in MEMORY_TESTS:
        assert 0 < plain.count(MemoryFilter(**one)) < len(MEMORIES), one
        for other in random.Random(str(sorted(one))).sample(MEMORY_TESTS, 4):
            for where in (MemoryFilter(**one), MemoryFilter(**one | other)):
                assert store.count_by("topic", where) == plain.count_by("topic", where), where
                for page in (where, replace(where, newest_first=True, offset=2, limit=5)):
                    found = plain.find(page)
                    assert list(store.memories(page)) == found, page
                    assert store.ids(page) == [memory.id for memory in found]
                    assert store.count(page) == len(found)


@pytest.mark.parametrize(
    "where",
    [
        TurnFilter(day=str(DAY)),
        TurnFilter(refs=[TURNS[3].ref, TURNS[9].ref, "absent"]),
        TurnFilter(session="a", after=NOON, limit=3),
        TurnFilter(entered_until=DAY - timedelta(1)),
        TurnFilter(mentioning=["joseluis", "drop"], session="b"),
    ],
)
def test_a_filter_of_turns_finds_what_its_definition_does(store, where):
    commit(store, turns=TURNS)
    expected = sorted(filter(where.matches, TURNS), key=lambda turn: turn.timestamp)

    assert list(store.turns(where)) == expected[: where.limit] != []


def test_episodes_are_found_by_id_day_and_words(store):
    early, late = an_episode(a_turn(1, hours=-48)), an_episode(a_turn(2), "Planned Zanzibar")
    commit(store, episodes=[late, early])

    for where in ({"ids": [late.id]}, {"since": DAY}, {"mentioning": ["zanzibar"]}):
        assert list(store.episodes(EpisodeFilter(**where))) == [late]
    assert list(store.episodes(EpisodeFilter(until=date(2026, 4, 14)))) == [early]
    assert list(store.episodes(EpisodeFilter(newest_first=True, limit=1))) == [late]


def test_an_empty_collection_in_a_filter_matches_nothing(store):
    commit(store, memories=MEMORIES[:3], turns=TURNS[:3])

    for name in ("ids", "status", "tagged", "mentioning"):
        assert store.ids(MemoryFilter(**{name: []})) == []
    assert list(store.turns(TurnFilter(refs=[]))) == []


def test_a_replaced_memory_keeps_its_place_and_loses_its_old_tags(store):
    commit(store, memories=[a_memory(1), a_memory(2, "User rows")])

    commit(store, memories=[a_memory(1, "User keeps wasps")])

    def worded(term):
        return store.ids(MemoryFilter(tagged=tags.worded([term], None, standing=False, peer=False)))

    assert store.ids(MemoryFilter()) == ["mem_001", "mem_002"]
    assert (worded("bee"), worded("wasp")) == ([], ["mem_001"])


def test_a_commit_that_fails_midway_changes_nothing(store):
    commit(store, memories=[a_memory(1)], documents={"a": b"1"}, local={"b": b"1"})
    before = everything(store)

    def turns():
        yield a_turn(1)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        commit(
            store,
            memories=[a_memory(2)],
            removed={"memories": ["mem_001"]},
            turns=turns(),
            documents={"a": None},
            local={"b": b"2"},
            next_id=9,
        )

    assert everything(store) == before


def test_a_change_set_from_an_earlier_revision_is_refused(backend, store):
    late = ChangeSet(store.revision(), memories=[a_memory(1, "User rows")], next_id=2)
    commit(backend.open(), memories=[a_memory(1)], next_id=2)

    with pytest.raises(ConflictError):
        store.commit(late)

    assert list(store.memories(MemoryFilter())) == [a_memory(1)]


def test_an_id_is_never_given_out_again(store):
    commit(store, memories=[a_memory(6)], next_id=7)
    for changes in ({"removed": {"memories": ["mem_006"]}}, {"next_id": 2}, {"clears": True}):
        commit(store, **changes)
        assert store.next_id() == 7


def test_a_follower_learns_of_every_write_and_removal(store):
    turn, episode = a_turn(1), an_episode(a_turn(1))
    first = commit(store, memories=[a_memory(1), a_memory(2), a_memory(3)], documents={"a": b""})
    second = commit(store, memories=[a_memory(1, pinned=True)], turns=[turn], episodes=[episode])
    gone = {"memories": ["mem_002"], "turns": [turn.ref]}
    third = commit(store, removed=gone, documents={"a": None})

    def since(revision):
        kinds = ("memories", "turns", "episodes", "documents")
        return [sorted(store.changed(kind, revision)) for kind in kinds]

    assert store.revision() == third
    assert since("")[0] == ["mem_001", "mem_002", "mem_003"]
    assert since(first) == [["mem_001", "mem_002"], [turn.ref], [episode.id], ["a"]]
    assert since(second) == [["mem_002"], [turn.ref], [], ["a"]]
    assert since(third) == [[], [], [], []]


def test_a_revision_of_another_store_or_from_before_a_clearing_is_unknown(store):
    before = commit(store, memories=[a_memory(1)], turns=[a_turn(1)], local={"a": b"1"})
    after = commit(store, clears=True, memories=[a_memory(2)])

    assert [store.changed("memories", one) for one in ("", before, "another")] == [None] * 3
    assert everything(store) == ([a_memory(2)], [], [], {}, {}, 1, after)


def test_local_values_make_no_revision_and_are_no_documents(store):
    revision = commit(store, documents={"state/waiting": b"{}", "header": b"\0\xff"})

    commit(store, local={"state/cursors": b"[]", "other": b""})
    commit(store, local={"other": None})

    assert store.revision() == revision
    assert store.local("") == store.local("state/") == {"state/cursors": b"[]"}
    assert store.documents("state/") == {"state/waiting": b"{}"}
    assert store.documents("header") == {"header": b"\0\xff"}


def test_there_is_one_writer_at_a_time_and_readers_go_on(backend, store):
    commit(store, memories=[a_memory(1)])
    other = backend.open()

    def try_to_write():
        with other.writing(wait=False):
            return True

    with ThreadPoolExecutor() as pool:
        with store.writing(wait=True):
            assert isinstance(pool.submit(try_to_write).exception(), BusyError)
            assert pool.submit(other.ids, MemoryFilter()).result() == ["mem_001"]
        assert pool.submit(try_to_write).result()


def test_nothing_removed_or_replaced_outlasts_a_purge(backend, store):
    """Rows of many sizes are rewritten and removed, so that pages split and merge."""
    chance = random.Random(2)

    def text(number):
        return f"Secret{number}x " * chance.choice([1, 3, 9, 40, 600])

    commit(store, turns=[a_turn(n, text(n)) for n in range(400)])
    for _ in range(3):
        numbers = chance.sample(range(400), 300)
        commit(store, memories=[a_memory(n, text(n), topic=f"Secret{n}x") for n in numbers])
    commit(store, memories=[structs.replace(a_memory(0), id="Secret0x")], local={"a": b"Secret0x"})
    gone = range(0, 400, 3)
    for half in (gone[::2], gone[1::2]):
        removed = {
            "memories": [a_memory(n).id for n in half],
            "turns": [a_turn(n).ref for n in half],
        }
        commit(store, removed=removed)
    commit(store, removed={"memories": ["Secret0x"]}, local={"a": None})

    store.purge()

    left = set(map(int, re.findall(rb"Secret(\d+)x", backend.stored())))
    assert left == set(range(400)) - set(gone)
    assert backend.open().count_turns() == 400 - len(gone)
