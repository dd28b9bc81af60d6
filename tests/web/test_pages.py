"""What the pages say, and what is hard to bring about in a browser."""

import html
import re
from contextlib import closing
from datetime import timedelta

import pytest

from hippocampus.memories import browsing, diary, injection, people
from hippocampus.memories.searcher import Searcher
from hippocampus.web import app, wording
from hippocampus.wiring import open_workspace
from tests.support.episodes import said
from tests.web import household
from tests.web.conftest import text_of


def fields_of(response):
    """Return what a page's form would send as it stands."""
    found = {}
    for name, value in re.findall(r'<input [^>]*name="(\w+)" value="([^"]*)"', response.text):
        found.setdefault(name, []).append(html.unescape(value))
    return found


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("User lives in Bergen", "Lives in Bergen"),
        ("User's sister is Runa", "Your sister is Runa"),
        ("Runa is User's sister", "Runa is your sister"),
        ("User and Sam are married", "You and Sam are married"),
        ("iPhone users annoy Sam", "iPhone users annoy Sam"),
        ("User ist Imker", "Ist Imker"),
    ],
)
def test_a_fact_is_worded_for_its_owner(stored, shown):
    assert wording.spoken(stored) == shown


def test_a_message_sets_its_commands_as_code_and_keeps_the_rest_as_text():
    assert wording.prose("<b> `a <i>`") == "&lt;b&gt; <code>a &lt;i&gt;</code>"


@pytest.mark.embeddings
def test_search_is_recall_and_resets_no_fading(ws, owner):
    ws.chat("I live in Utrecht.", days_ago=30)
    ws.chat("I moved to Groningen last week.", days_ago=3)
    before = ws.json("list", "--all")

    found = owner.words("/memories", q="where do I live")

    assert "would find this" in found and found.index("Groningen") < found.index("Utrecht")
    assert "has no record" in owner.words("/memories", q="what is the capital of Peru")
    assert ws.json("list", "--all") == before


def test_the_core_is_what_load_core_prints(ws, owner):
    ws.run("config", "core_chars", "500")
    household.add(*(f"User owns stamp {n} " + "and more " * 9 for n in range(6)), standing=True)
    printed = ws.run("load-core").out

    exact = re.search(r'<pre id="core"[^>]*>(.*?)</pre>', owner.get("/agent").text, re.DOTALL)[1]

    assert html.unescape(exact) == printed and "did not fit" in owner.words("/agent")
    listed = set(re.findall(r"stamp \d", owner.words("/memories", show="core")))
    assert listed == set(re.findall(r"stamp \d", printed))


def test_recent_blocks_are_kept_as_ids_and_a_trial_is_not_one(ws, owner, monkeypatch):
    monkeypatch.setattr(injection, "BLOCKS_KEPT", 2)
    household.add("User keeps bees", "User plays the oboe", "User rows a skiff")
    prompts = "".join(f'{{"prompt": "my {word}"}}\n' for word in ("bees", "oboe", "skiff"))
    ws.run("recall", "--batch", "--json", "--hook", stdin=prompts)
    ws.run("forget", "--match", "skiff", "--yes")

    assert "Keeps bees Shares words" in owner.words("/agent", q="my bees")

    recent = owner.words("/agent")
    assert "Plays the oboe Shares words" in recent and "forgotten or hidden since" in recent
    assert "bees" not in recent and "skiff" not in recent


def test_an_edit_does_not_overwrite_a_memory_that_was_reworded_in_place(ws, owner):
    [bees] = household.add("User keeps bees")
    form = fields_of(owner.get("/memory", params={"id": bees}))
    ws.index.write_text(ws.index.read_text().replace("keeps bees", "keeps many bees"))

    response = owner.change("/memory/edit", id=bees, version=form["version"], text="Keeps wasps")

    assert response.status_code == 409 and ws.contents() == ["User keeps many bees"]
    assert "Keeps many bees" in text_of(response) and "Keeps wasps" in text_of(response)


def test_nothing_is_erased_that_the_preview_did_not_show(ws, owner):
    household.add("Runa loves buns")
    form = fields_of(owner.get("/forget?match=Runa"))
    household.add("Runa lives in Tromsø")

    again = owner.change("/forget", **form, confirm="1")

    assert "check the list again" in text_of(again) and len(ws.contents()) == 2
    assert "Forgotten" in text_of(owner.change("/forget", **fields_of(again), confirm="1"))
    assert ws.holding("Runa") == []


def test_a_question_that_was_settled_elsewhere_is_not_answered(ws, owner):
    [bees] = household.add("User keeps bees", status="proposed")
    assert "Is this worth remembering?" in owner.words("/review")
    ws.run("proposals", "accept", bees)

    response = owner.change("/review", kind="proposed", id=bees, answer="forget")

    assert "settled or changed elsewhere" in text_of(response) and ws.contents()


def test_the_directory_joins_spellings_and_tells_a_name_from_a_word(ws):
    household.add("User's sister is Runa Berg", "Runa met Mark", "Mark rows", "Rain is forecast")

    with closing(Searcher(open_workspace())) as searcher:
        found = [
            (one.name, one.role, one.memories, one.linked) for one in people.directory(searcher)
        ]

    assert found == [
        ("Mark", "", 2, {"Runa Berg": 1}),
        ("Runa Berg", "your sister", 2, {"Mark": 1}),
    ]


def test_the_diary_leads_back_through_every_conversation_once(ws, owner, monkeypatch):
    monkeypatch.setattr(diary, "_RECENT_TURNS", 7)
    for n in range(4):
        said(ws, f"Plan the walk to cairn{n} for me", "> Done.", "> Enjoy.", days_ago=n + 1)
    seen, address = [], "/diary"

    while address:
        page = owner.get(address).text
        seen += re.findall(r"cairn\d", page)
        address = next(iter(re.findall(r'rel="next" href="([^"]*)"', page)), None)

    assert seen == [f"cairn{n}" for n in range(4)]
    assert re.findall(r"cairn\d", owner.words("/diary", day=household.day(-4))) == ["cairn3"]


def test_what_expires_is_what_renew_lists_soonest_first(ws):
    for age in (170, 20, 179, 190):
        household.add(f"User owns stamp {age}", confirmed=household.day(-age))
    household.add("User keeps bees", confirmed=household.day(-179), pinned=True)

    due = browsing.next_to_expire(open_workspace(), limit=9, within=14)

    expected = sorted((one["daysLeft"], one["id"]) for one in ws.json("renew"))
    assert [(left, memory.id) for memory, left in due] == expected and len(due) == 3


@pytest.mark.slow
def test_no_page_outgrows_its_limit_however_long_the_memories(ws, owner):
    long_ago = household.day(0) - timedelta(179)
    texts = [f"User met Name{n} " + '<&"> ' * (n % 2 * 300 + 75) for n in range(62)]
    household.add(*texts[:31], confirmed=long_ago)
    household.add(*texts[31:], status="proposed")

    for path in [*app.VIEWS, "/forget?match=met", "/memories?q=met", "/agent?q=whom have I met"]:
        assert len(owner.get(path).content) < 300_000, path
