"""The dashboard: its figures, the files that it reads, and the page in Chromium."""

import base64
import json
import os
import shlex
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from hippocampus.privacy.consent import Consent
from hippocampus.records.memory import Memory, Source
from hippocampus.storage import index_file
from hippocampus.storage.state import JobRun, State
from hippocampus.views.dashboard import health, identity, records, siblings, timeline, writing
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing
from tests.support import stored
from tests.support.clock import stopped_at

NOW = datetime.now(UTC)
TODAY = NOW.date()
MARKUP = "</script><!--<script><img src=x onerror=alert(1)><b id=planted>"
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


def memory(name, content="Keeps bees", *, said=(0,), quote="", **fields):
    """`said` holds the days ago on which it was said, oldest first."""
    moments = [NOW - timedelta(days=days) for days in said]
    defaults = {
        "domain": "user",
        "category": "facts",
        "importance": 0.8,
        "strength": 0.8,
        "status": "active",
        "keywords": [],
        "created": moments[0].date(),
        "last_accessed": moments[-1].date(),
        "confirmed": moments[-1].date(),
        "times_reinforced": len(said),
        "sources": [Source("m1", "s1", at, quote or f"I said: {content}") for at in moments],
    }
    return Memory(id=name, content=content, **defaults | fields)


def superseded(name, content, *, by):
    return memory(
        name, content, said=[40], status="superseded", superseded_by=by, superseded_at=NOW
    )


def household():
    return [
        memory("bees", "Keeps bees in Tromsø", said=[30, 2], quote="My hives are on the roof"),
        superseded("leith", "Lives in Leith", by="bergen"),
        memory("bergen", "Lives in Bergen", standing=True),
        memory("tests", "Run the tests first", said=[60], domain="self", category="lesson"),
        memory("quince", "Is allergic to quince", said=[1], strength=0.75),
    ]


def written(ws, memories=()):
    with changing(open_workspace(ws.root)) as transaction:
        transaction.index.memories += memories
    ws.run("dashboard")
    return (ws.root / "brain-dashboard.html").read_text()


def test_the_page_is_saved_privately_under_both_names(ws):
    paths = ws.json("dashboard")

    first, second = ws.root / "brain-dashboard.html", ws.root / "hippocampus-dashboard.html"
    assert paths == {"path": str(first), "copy": str(second)}
    assert first.read_bytes() == second.read_bytes()
    assert first.stat().st_mode & 0o777 == 0o600


def test_a_job_with_nothing_new_renews_its_health_without_reading_the_memories(ws, monkeypatch):
    written(ws, household())
    (ws.root / "memory" / "reward-state.json").write_text('{"seeking": ["a swarm"]}')
    (ws.root / "hippocampus-notes").mkdir(exist_ok=True)
    ws.run("recall", "bees", "--peek")
    monkeypatch.setattr(index_file, "parse", None)

    with stopped_at(last_minute := NOW.replace(hour=23, minute=59)):
        ws.run("encode", "--no-llm")

    ran = f"last run {last_minute.day} {last_minute:%b}, 23:59"
    page = (ws.root / "brain-dashboard.html").read_text()
    assert all(words in page for words in (ran, "a swarm", "Lives in Bergen"))


@pytest.mark.parametrize("change", ["memory", "consent", "name", "day", "cut short"])
def test_a_job_leaves_the_page_that_dashboard_would_write(ws, change):
    path = ws.root / "hippocampus-dashboard.html"
    with stopped_at(NOW + timedelta(minutes=30)):
        written(ws, household())
        if change == "memory":
            ws.run("pin", "bees")
        elif change == "consent":
            ws.run("consent", "revoke", "sensitive")
        elif change == "name":
            (ws.root / "IDENTITY.md").write_text("Name: Juniper")
        elif change == "cut short":
            path.write_bytes(path.read_bytes()[:-500])
    with stopped_at(NOW + timedelta(days=change == "day", minutes=30)):
        ws.run("encode", "--no-llm")
        by_the_job = path.read_text()

        ws.run("dashboard")
        assert by_the_job == path.read_text()


@pytest.mark.parametrize(
    "command",
    [
        "edit bees Keeps wasps",
        "pin bees",
        "renew tests",
        "remember I play the oboe",
        "learn Check the ladder first --why Falls --when Climbing",
    ],
)
def test_a_change_by_hand_leaves_the_page_that_dashboard_would_write(ws, command):
    with stopped_at(NOW + timedelta(minutes=30)):
        before = written(ws, household())

        ws.run(*command.split())

        assert before != (ws.root / "brain-dashboard.html").read_text() == written(ws)


def test_the_page_of_a_large_store_says_once_that_it_is_behind(ws, monkeypatch):
    monkeypatch.setattr(writing, "REDRAWN_UP_TO", 2)
    before, siblings_page = written(ws, household()), ws.root / "brain-dashboard.html"
    siblings_page.write_text("<p>Another skill's")

    ws.run("pin", "bees")
    ws.run("unpin", "bees")

    after = (ws.root / "hippocampus-dashboard.html").read_text()
    assert after.startswith(before) and after.count("Memories have changed since") == 1
    assert siblings_page.read_text() == "<p>Another skill's"


def test_a_long_list_keeps_the_held_the_strong_and_the_week_and_counts_all(ws, monkeypatch):
    monkeypatch.setattr(records, "MOST_LISTED", 3)
    weak = [memory(f"w{n}", f"Owns stamp {n}", said=[100 + n]) for n in range(4)]
    held = memory("held", "Lives in Bergen", said=[160], standing=True)

    page = written(ws, [*weak, held, memory("old", "Keeps bees", said=[175])])

    assert all(words in page for words in ("Lives in Bergen", "Keeps bees", "stamp 0"))
    assert "stamp 1" not in page
    assert "6 memories" in page and "3 weaker memories are not listed" in page


def test_without_a_store_nothing_is_written(bare):
    assert "hippocampus install" in bare.run("dashboard", code=2).err
    assert not bare.root.exists()


def test_each_memory_is_filed_under_what_happened_this_week():
    consent = Consent()
    consent.grant("capture", NOW)
    more = [
        memory("fading", said=[10]),
        memory("held", said=[10], pinned=True),
        memory("old", said=[175]),
    ]

    found = records.listing(household() + more, consent, TODAY)[0]

    assert {record.id: record.week for record in found if record.week} == {
        "bees": ["reinforced"],
        "bergen": ["changed"],
        "quince": ["learned", "fading"],
        "fading": ["fading"],
        "old": ["expiring"],
    }


@pytest.mark.parametrize("strength", [0, 0.2, 0.5, 0.7, 1])
def test_the_bands_plot_agrees_with_decay_on_every_day(strength):
    only = memory("only", said=[200], strength=strength)

    plotted = timeline.bands([only], TODAY, 180)

    for slot in range(181):
        expected = timeline.band_of(only, TODAY - timedelta(days=180 - slot))
        assert {name: row[slot] for name, row in plotted.items() if row[slot]} == {expected: 1}


def test_a_superseded_memory_leaves_the_bands_but_was_still_learned():
    memories = [superseded("a", "Old", by="b"), memory("b"), memory("c", status="proposed")]

    assert timeline.growth(memories, TODAY, 2) == [1, 1, 2]
    assert timeline.bands(memories, TODAY, 2)["active"] == [1, 1, 0]


def test_what_consent_does_not_cover_is_not_in_the_file(ws):
    guest = memory("guest", "Plays the oboe", voice="guest")
    tea = memory("tea", "Drinks tea", quote="I drink tea for my asthma")
    before = written(ws, [*household(), guest, tea])
    assert "to quince" in before and "asthma" in before and "oboe" not in before

    ws.run("consent", "revoke", "sensitive")

    after = written(ws)
    assert "Drinks tea" in after and "quince" not in after and "asthma" not in after


def test_a_quote_shared_with_a_marked_memory_is_hidden_and_then_withheld():
    quote, consent = "I cycle to my Tuesday meetings", Consent()
    pair = [memory("open", quote=quote), memory("marked", quote=quote, sensitive=True)]
    assert records.listing(pair, consent, TODAY)[0][0].quotes[0].sensitive

    consent.revoke("sensitive", NOW)

    assert [(r.id, r.quotes) for r in records.listing(pair, consent, TODAY)[0]] == [("open", [])]


def test_failing_and_overdue_jobs_are_problems():
    jobs = {"encode": JobRun(NOW, 3, "no model"), "decay": JobRun(NOW - timedelta(days=3))}

    lines = health.sections(Consent(), State(jobs=jobs), NOW)["Is it working?"]

    assert [line.value for line in lines if line.tone == "bad"] == ["failed 3 times", "overdue"]


@pytest.mark.parametrize("name", ["state", "consent.json"])
def test_an_unreadable_record_is_shown_as_a_problem(ws, name):
    stored.damage_state(ws) if name == "state" else (ws.home / name).write_text("{")

    ws.run("dashboard")

    assert "1 problem" in (ws.root / "brain-dashboard.html").read_text()


def test_the_hints_of_an_unfilled_identity_are_not_a_name():
    agent = identity.parse("- **Name:** _(pick something you like)_\n- **Emoji:** 🦉\n- Avatar:")

    assert (agent.name, agent.mark, agent.avatar) == ("", "🦉", "")


@pytest.mark.parametrize(
    "avatar", ["../outside.gif", "link.gif", "huge.gif", "drawing.png", "pipe", "loop", "x" * 290]
)
def test_only_a_small_raster_inside_the_workspace_is_embedded(ws, avatar):
    (ws.folder / "outside.gif").write_bytes(PIXEL)
    (ws.root / "link.gif").symlink_to(ws.folder / "outside.gif")
    (ws.root / "loop").symlink_to("loop")
    (ws.root / "huge.gif").write_bytes(PIXEL + bytes(1_000_000))
    (ws.root / "drawing.png").write_text("<svg/>")
    os.mkfifo(ws.root / "pipe")
    (ws.root / "IDENTITY.md").write_text(f"- **Avatar:** {avatar}")

    text = written(ws)

    assert "data:image" not in text and f"<code>{avatar}</code> is not shown" in text


@pytest.mark.parametrize(
    "data",
    [
        b"\xff",
        b"[]",
        b"[" * 5000,
        b'{"drive": NaN}',
        b'{"drive": true, "dimensions": [1], "seeking": "x", "recentRewards": [1, {"source": 2}]}',
    ],
    ids=range(5),
)
def test_a_malformed_sibling_file_gives_an_empty_panel(data):
    skill = siblings.SKILLS[1]

    assert siblings.panel(skill, data, Consent()) == siblings.Panel(skill, present=True)


@pytest.mark.shared
def test_sibling_skills_get_a_hint_or_a_panel_and_their_files_stay(ws, shared):
    assert "openclaw skills install vta-memory" in written(ws)
    samples = list((shared / "legacy" / "siblings").iterdir())
    for sample in samples:
        shutil.copy(sample, ws.index.parent)

    text = written(ws)

    assert "the launch went well" in text and "the Friday review" in text
    assert "install vta-memory" not in text
    assert all((ws.index.parent / s.name).read_bytes() == s.read_bytes() for s in samples)


@pytest.fixture
def visit(ws, chromium):
    """Opens the page. Any console message, script error, alert or request fails the test."""
    page, faults = chromium.new_page(), []
    address = (ws.root / "brain-dashboard.html").as_uri()
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(str(fault)))
    page.on("request", lambda sent: sent.url == address or faults.append(sent.url))

    def open_with(memories):
        written(ws, memories)
        page.goto(address)
        return page

    yield open_with
    page.close()
    assert faults == []


def listed(page):
    return page.locator(".row .words").all_inner_texts()


@pytest.mark.browser
def test_an_empty_store_says_how_to_begin(visit):
    page = visit([])

    expect(page.locator(".welcome")).to_contain_text(" ui")
    assert listed(page) == []


@pytest.mark.browser
def test_search_and_filters_narrow_the_list(visit):
    page = visit(household())
    page.fill("#search", "ROOF bées")
    assert listed(page) == ["Keeps bees in Tromsø"]

    page.fill("#search", "Where do I live?")
    assert listed(page) == ["Lives in Bergen"]

    page.fill("#search", "zeppelin")
    page.click("#clear")
    assert len(listed(page)) == 4

    for name, value, expected in [
        ("category", "lesson", "Run the tests first"),
        ("domain", "self", "Run the tests first"),
        ("band", "active", "Run the tests first"),
        ("event", "changed", "Lives in Bergen"),
        ("status", "superseded", "Lives in Leith"),
    ]:
        page.select_option(f"[name={name}]", value)
        assert listed(page) == [expected]
        page.select_option(f"[name={name}]", index=0)


@pytest.mark.browser
def test_a_memory_opens_with_its_curve_quote_history_and_commands(visit):
    page = visit(household())

    page.locator(".row", has_text="Bergen").click()

    expect(page.get_by_role("img", name="Decay curve")).to_be_visible()
    expect(page.locator("blockquote")).to_contain_text("I said: Lives in Bergen")
    expect(page.locator(".history .words")).to_have_text(["Lives in Leith", "Lives in Bergen"])
    expect(page.locator(".command span")).to_have_text(["Fix", "Pin", "Forget"])
    page.click(".history button")
    expect(page.locator("#detail-text")).to_have_text("Lives in Leith")


@pytest.mark.browser
def test_a_shown_command_works_whatever_the_id_and_the_path(ws, visit):
    page = visit([memory("-it's $(odd)")])
    page.click(".hero circle")
    page.get_by_label("Copy the command: Pin").click()
    expect(page.get_by_label("Copy the command: Pin")).not_to_have_text("Copy")
    fix, pin = page.locator(".command code").all_inner_texts()[:2]

    subprocess.run(pin, shell=True, check=True, env=os.environ | {"PATH": ""})

    assert [one["pinned"] for one in ws.json("list")] == [True]
    assert shlex.split(fix)[-3:] == ["ui", "--", "-it's $(odd)"]


@pytest.mark.browser
def test_the_core_filter_lists_what_load_core_prints(ws, visit):
    ws.run("config", "core_chars", "500")
    strong = [memory(f"s{n}", f"Owns stamp {n} " + "and more " * 9) for n in range(6)]
    page = visit([*strong, memory("over", "Flew to Oslo", until=TODAY - timedelta(1))])

    page.click(".tally .core")

    printed = [line[2:] for line in ws.run("load-core").out.splitlines() if line.startswith("- ")]
    assert 0 < len(printed) < 6 and sorted(listed(page)) == sorted(printed)
    expect(page.locator(".tally .core b")).to_have_text(str(len(printed)))


@pytest.mark.browser
def test_it_shows_what_the_agent_was_given_and_who_can_see_it(ws, visit):
    written(ws, household())
    ws.run("consent", "grant", "share", "--client", "codex", "--domain", "world")
    ws.run("recall", "--batch", "--json", "--hook", stdin='{"prompt": "should I run the tests?"}')

    page = visit([])

    expect(page.locator("#given .words")).to_contain_text(["Run the tests first"])
    expect(page.locator("#trust li", has_text="codex")).to_contain_text("about people and things")
    expect(page.locator(".bands dd")).to_have_count(4)


@pytest.mark.browser
def test_nothing_is_said_to_fade_during_a_pause(ws, visit):
    ws.run("rest")
    page = visit([memory("a", said=[10])])

    page.click(".row")

    expect(page.locator("dialog")).to_contain_text("Nothing fades while memory is paused")
    assert page.locator("path.future, [data-event=fading] li").count() == 0


@pytest.mark.browser
def test_on_a_phone_back_closes_a_memory_and_the_targets_are_large(visit):
    page = visit(household())
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(".row").first.click()

    page.go_back()

    expect(page.locator("dialog")).to_be_hidden()
    targets = page.locator(":is(button, select, input, nav a):visible")
    assert targets.evaluate_all("all => Math.min(...all.map(one => one.offsetHeight))") >= 44


@pytest.mark.browser
def test_sensitive_words_are_hidden_until_revealed(ws, visit):
    (ws.index.parent / "reward-state.json").write_text('{"seeking": ["a new therapist"]}')
    page = visit([*household(), memory("tea", "Drinks tea", quote="I drink tea for my asthma")])
    page.locator(".row", has_text="Drinks tea").click()
    assert not any(word in page.inner_text("body") for word in ("allergic", "asthma", "therapist"))
    page.keyboard.press("Escape")
    for word in ("allergic", "asthma"):
        page.fill("#search", word)
        assert listed(page) == []

    page.fill("#search", "")
    page.locator(".row", has_text="Sensitive memory").click()
    assert "allergic" not in page.inner_text("body")
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator("blockquote")).to_contain_text("allergic to quince")
    page.keyboard.press("Escape")

    page.click("#reveal")
    page.fill("#search", "asthma")
    assert listed(page) == ["Drinks tea"] and "therapist" in page.inner_text("body")
    page.click("#reveal")
    assert not any(word in page.inner_text("body") for word in ("allergic", "therapist"))


@pytest.mark.browser
def test_the_keyboard_alone_finds_opens_and_closes_a_memory(visit):
    page = visit(household())

    page.keyboard.type("/hives")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#detail-text")).to_have_text("Keeps bees in Tromsø")
    page.keyboard.press("Escape")

    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator(".row")).to_be_focused()


@pytest.mark.browser
def test_markup_is_shown_as_text_and_fits_a_phone(ws, visit):
    (ws.root / "IDENTITY.md").write_text(f'- **Name:** {MARKUP}\n- **Avatar:** x"{MARKUP}')
    feelings = {"dimensions": {MARKUP: 7}, "recentEmotions": [{"label": MARKUP, "trigger": MARKUP}]}
    (ws.index.parent / "emotional-state.json").write_text(json.dumps(feelings))
    page = visit([memory("a", MARKUP, category=MARKUP), memory("b", "w" * 400, strength=0.5)])
    page.set_viewport_size({"width": 360, "height": 700})

    page.locator(".row").first.click()

    for place in ("h1", "footer", "#amygdala-memory", "#rows", "#detail-text", "blockquote"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("#planted, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.browser
def test_the_avatar_is_drawn_and_the_theme_follows_the_system_until_switched(ws, visit):
    (ws.root / "me.gif").write_bytes(PIXEL)
    (ws.root / "IDENTITY.md").write_text("- **Name:** Juniper\n- **Avatar:** `me.gif`")
    page = visit([])
    assert page.locator("img.avatar").evaluate("image => image.naturalWidth") == 1
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)
    page.click("#theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


@pytest.mark.browser
def test_ten_thousand_memories_make_few_elements(visit):
    page = visit([memory(f"m{n}", f"Owns stamp {n}x", said=[n % 170]) for n in range(10_000)])
    first = listed(page)
    assert len(first) == 20 and page.locator("*").count() < 1500

    page.click("#next")
    assert page.inner_text("#page") == "2 of 500" and not set(first) & set(listed(page))
    page.fill("#search", "9999x")
    assert listed(page) == ["Owns stamp 9999x"]
