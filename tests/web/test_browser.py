"""The app in Chromium: an owner changes things through each view, and the store is checked."""

import json
import re
import threading
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hippocampus.admin import upkeep
from hippocampus.records.memory import Source
from hippocampus.transfer import importing
from hippocampus.web import app
from hippocampus.web.server import Server
from hippocampus.wiring import open_workspace
from tests.support import browser
from tests.support.episodes import said, summed_up
from tests.web import household

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

MARKUP = "</script></textarea></pre>\"'><img src=x onerror=alert(1)><b id=planted>"
BERGEN, CANOE = "Lives in Bergen, by the old wharf", "Is building a cedar canoe"


@pytest.fixture(scope="module")
def axe():
    return browser.axe_source()


@pytest.fixture
def server(ws):
    served = Server(ws.root, 0)
    thread = threading.Thread(target=served.run)
    thread.start()
    yield served
    served.stop()
    thread.join()


@pytest.fixture
def page(server, chromium):
    """A signed-in page. A script error, an alert, a breach of the policy or a request to anywhere
    else fails the test."""
    origin, faults = f"http://127.0.0.1:{server.port}", []
    context = chromium.new_context(base_url=origin)
    opened = context.new_page()
    for event in ("pageerror", "dialog"):
        opened.on(event, lambda fault: faults.append(str(fault)))
    opened.on("console", lambda said: "Failed to load" in said.text or faults.append(said.text))
    opened.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))
    opened.goto(server.link())
    yield opened
    context.close()
    assert faults == []


def row(page, text):
    return page.locator(".row", has=page.locator(".words", has_text=text))


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def told(page, text):
    expect(page.locator(".toast")).to_contain_text(text)


def listed(page):
    return page.locator(".row .body > .words")


def stored(ws, words):
    return next(one for one in ws.json("list", "--all")[::-1] if words in one["content"])


def from_hermes(content):
    source = Source("e1", "sender:hermes", datetime.now(UTC), content)
    return household.add(content, status="proposed", voice="peer", sources=[source])


def test_a_first_memory_is_added_pinned_archived_and_restored_from_home(ws, page):
    page.fill("#add-text", "My password is hunter2!x9")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("holds a secret")
    page.fill("#add-text", "I keep bees")
    page.keyboard.press("Enter")
    told(page, "Remembered 1 thing")

    page.get_by_role("link", name="Home").click()
    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    assert stored(ws, "bees")["pinned"]
    press(page, "Archive")
    told(page, "Archived 1 memory")
    assert ws.contents("archived") == ["User keeps bees"] and "bees" not in ws.run("load-core").out
    press(page, "Undo")
    told(page, "Restored")
    assert ws.contents() == ["User keeps bees"]


def test_memories_are_browsed_edited_and_changed_many_at_once(ws, page):
    household.settle(ws)
    page.goto("/memories")
    page.select_option("#by-who", "Runa")
    expect(listed(page)).to_have_count(5)
    page.select_option("#by-when", "week")
    expect(listed(page)).to_have_text(["Runa is visiting Bergen for a long weekend"])
    page.reload()
    expect(listed(page)).to_have_count(1)

    page.goto("/memories?topic=hobbies")
    row(page, "hives").get_by_role("link", name="Edit").click()
    page.keyboard.type(" of the shed")
    press(row(page, CANOE), "Pin")  # The page is drawn again, and the draft stays.
    told(page, "Pinned")
    row(page, "hives").get_by_role("textbox").press("Enter")
    told(page, "Saved")
    assert "User keeps two hives of bees on the roof" in ws.contents("superseded")
    assert stored(ws, "of the shed")["status"] == "active"

    row(page, CANOE).get_by_role("checkbox").check()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#selected")).to_have_text("2 selected")
    press(page.locator("#selection"), "Archive")
    told(page, "Archived 2 memories")
    assert len(ws.contents("archived")) == 2
    page.select_option("#by-show", "archived")
    press(row(page, CANOE), "Restore")
    told(page, "Restored 1 memory")
    assert len(ws.contents("archived")) == 1

    page.goto("/memories")
    page.keyboard.type("/wharf")
    expect(listed(page).first).to_have_text(BERGEN)
    listed(page).first.click()
    expect(page.locator("mark")).to_have_text("I live in Bergen now, by the old wharf")
    expect(page.locator(".bubble")).to_have_count(4)
    expect(page.locator(".history .words")).to_have_text([BERGEN, "Lives in Leith"])
    expect(page.get_by_role("img", name="Its strength over time")).to_be_visible()
    press(page, "Let it fade")
    told(page, "Unpinned")
    assert "standing" not in stored(ws, "Bergen, by")
    page.go_back()
    expect(page.locator("#search")).to_have_value("wharf")


def test_changes_made_elsewhere_show_and_an_edit_overwrites_none(ws, page):
    page.goto("/memories")
    [bees] = household.add("User keeps bees")
    row(page, "Keeps bees").get_by_role("link", name="Edit").click()
    page.keyboard.type(" and hens")

    ws.run("edit", bees, "User keeps wasps")
    told(page, "Something changed elsewhere")
    page.keyboard.press("Enter")

    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere while you were editing")
    expect(page.locator("h1")).to_have_text("Keeps wasps")
    assert ws.contents() == ["User keeps wasps"]
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Keeps bees and hens")
    assert ws.contents() == ["User keeps bees and hens"]


def test_forgetting_shows_what_goes_lets_some_stay_and_ends_with_the_receipt(ws, page, axe):
    ws.chat("I am allergic to quince.", "> Noted, no quince.")
    said(ws, "Tell the baker that I am allergic to quince.")
    household.add("User rows a skiff")
    page.goto("/memories")
    row(page, "skiff").get_by_role("checkbox").check()
    row(page, re.compile("quince$")).get_by_role("checkbox").check()
    press(page, "Forget…")
    expect(row(page, "Noted, no quince")).to_be_visible()
    assert browser.violations(page, axe) == []

    row(page, "skiff").get_by_role("checkbox").click()
    expect(row(page, "skiff")).to_have_count(0)
    row(page, "baker").get_by_role("checkbox").click()
    page.wait_for_url(re.compile("keep="))
    assert len(ws.contents()) == 2
    press(page, "Forget for good")

    expect(page.locator("h1")).to_have_text("Forgotten")
    expect(page.locator("main")).to_contain_text(re.compile("Messages2.*baker.*Out of reach", re.S))
    assert browser.violations(page, axe) == []
    assert ws.contents() == ["User rows a skiff"] and ws.holding("the baker")
    assert ws.holding("Noted, no quince") == []


def test_people_and_the_diary_lead_to_what_can_be_changed(ws, page):
    household.settle(ws)
    page.goto("/people")
    expect(page.locator(".tiles li", has_text="Pepper")).to_contain_text("Runa's dog")
    page.locator(".map").get_by_role("link", name="Runa").click()
    press(row(page, "cardamom"), "Pin")
    told(page, "Pinned")
    assert stored(ws, "cardamom")["pinned"]
    page.locator(".map").get_by_role("link", name="Eirik").click()
    page.get_by_role("link", name="Forget all about them").click()
    press(page, "Forget for good")
    expect(page.locator("h1")).to_have_text("Forgotten")
    assert ws.holding("Eirik") == []

    page.get_by_role("link", name="Diary").click()
    entry = page.locator("article", has_text="Where to buy the epoxy")
    entry.get_by_role("link", name="Read the conversation").click()
    page.get_by_role("checkbox", name="Help me plan the canoe").check()
    press(page, "Forget…")
    press(page, "Forget for good")
    expect(page.locator("h1")).to_have_text("Forgotten")
    assert ws.holding("canoe") == []


def test_a_prompt_is_tried_and_the_core_is_changed_from_what_the_agent_sees(ws, page):
    household.add("User plays the oboe")
    household.add("User keeps bees", pinned=True)
    page.goto("/agent")
    page.fill("#search", "where is my oboe")
    expect(page.locator("#results li")).to_contain_text("Shares words with the message")
    assert ws.json("why", "--last") is None

    page.get_by_role("link", name="Change").click()
    press(page, "Unpin")
    told(page, "Unpinned")
    assert "bees" not in ws.run("load-core").out


def test_each_question_is_answered_with_one_key(ws, page):
    from_hermes("User prefers window seats")
    from_hermes("User owns a zeppelin")
    household.add("User lives in Leith", "User lives in Bergen")
    household.add("User borrowed a ladder", confirmed=household.day(-175))
    page.goto("/review")
    expect(page.locator(".question").first).to_be_focused()

    for left, keys in [(3, "jr"), (2, "ka"), (1, "n"), (0, "r")]:
        page.keyboard.type(keys)
        expect(page.locator(".question")).to_have_count(left)

    assert sorted(ws.contents()) == [
        "User borrowed a ladder",
        "User lives in Bergen",
        "User prefers window seats",
    ]
    assert ws.holding("zeppelin") == [] and ws.json("review") == []


def test_privacy_is_changed_and_each_change_is_in_the_audit_trail(ws, page):
    household.add("User borrowed a ladder", confirmed=household.day(-175))
    household.add("User has asthma")
    ws.run("consent", "grant", "share", "--client", "codex")
    ws.run("senders", "add", "hermes", "--no-cron")
    upkeep.configure(open_workspace(), {"jobs": ["heartbeat"]})
    page.goto("/privacy")

    for name, message in [("codex", "codex can no"), ("hermes", "hermes can no"), ("job", "No s")]:
        press(page.locator("li", has_text=name), "Revoke")
        told(page, message)
    page.get_by_role("switch", name="Keep other people's words").click()
    told(page, "is on")
    page.get_by_role("switch", name="Keep sensitive things").click()
    told(page, "is off")
    page.fill("#place", "Discord")
    page.keyboard.press("Enter")
    told(page, "kept apart")
    press(page, "Pause")
    expect(page.locator(".banner")).to_contain_text("Memory is paused")
    agreed = ws.json("consent", "show")
    grants = agreed["scopes"] | agreed["clients"]
    granted = {name for name in grants if grants[name]["granted"]}
    assert granted == {"capture", "model", "guests", "share"} and agreed["rests"]
    assert {one["place"] for one in agreed["exclusions"]} == {"discord"}
    assert ws.json("senders", "list")[0]["status"] == "revoked"
    assert open_workspace().settings().jobs == ()
    press(page.locator(".banner"), "Resume")
    told(page, "Resumed")
    page.get_by_role("link", name="Forget it…").click()
    press(page, "Forget for good")
    page.get_by_role("link", name="See it in the audit trail").click()
    expect(page.locator(".log")).to_contain_text(re.compile("forgotten.*paused.*codex lost", re.S))
    assert ws.holding("asthma") == []

    page.get_by_role("link", name="What expires").click()
    expect(row(page, "ladder")).to_contain_text("In 5 days")
    press(page, "Renew")
    expect(row(page, "ladder")).to_contain_text("In 180 days")
    page.fill("#days", "90")
    press(page, "Change")
    expect(row(page, "ladder")).to_contain_text("In 90 days")
    assert stored(ws, "ladder")["confirmed"] == str(household.day(0))


def test_a_file_is_imported_with_progress_and_exported_again(ws, page, monkeypatch):
    may_go_on, import_path = threading.Event(), importing.import_path

    def slow_import(context, path):
        with context.console.progress("Reading", 4) as advance:
            advance(1)
            may_go_on.wait(60)
        return import_path(context, path)

    monkeypatch.setattr(importing, "import_path", slow_import)
    page.goto("/privacy/transfer")
    page.set_input_files("#file", ws.write_chat("My dog is called Stroop."))
    press(page, "Import")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "1")
    may_go_on.set()
    expect(page.locator("#imported")).to_contain_text("Learned 1 new memory")
    assert "Stroop" in ws.contents()[0]

    page.set_input_files("#file", {"name": "a.txt", "mimeType": "text/plain", "buffer": b"\0\1"})
    press(page, "Import")
    expect(page.locator("#imported")).to_contain_text("There was a problem")

    def download(name):
        page.get_by_role("radio", name=name).check()
        with page.expect_download() as started:
            press(page, "Download")
        return Path(started.value.path())

    assert "Stroop" in json.loads(download("A full copy").read_text())["memories"][0]["content"]
    assert "Stroop" in download("A spreadsheet").read_text()
    assert any(name.endswith(".md") for name in zipfile.ZipFile(download("Notes")).namelist())


def test_locking_the_vault_clears_a_page_that_is_open(vault, page):
    page.goto("/memories")
    row(page, "quince").get_by_role("checkbox").check()

    vault.ws.run("vault", "lock")

    expect(page.locator("h1")).to_have_text("Memory is locked")


def test_markup_in_a_memory_a_name_or_a_search_stays_text(ws, page):
    (ws.root / "IDENTITY.md").write_text(f"- **Name:** {MARKUP}")
    turns = said(ws, f"I met Runa {MARKUP}", f"> Oh {MARKUP}", days_ago=0)
    summed_up(turns, done=MARKUP)
    fields = {"sources": [Source.of(turns[0], MARKUP)], "topic": MARKUP, "pinned": True}
    [marked] = household.add(f"Runa {MARKUP}", event_date=household.day(2), **fields)
    from_hermes(MARKUP)
    ws.run("consent", "exclude", MARKUP)
    pages = ["/", "/memories", "/diary", "/agent", "/review", "/privacy", "/person?name=Runa"]
    pages += [f"/memory?id={marked}", f"/forget?id={marked}", f"/conversation?at={turns[0].ref}"]
    pages += [f"/{asked}={MARKUP}" for asked in ("memories?q", "memories?who", "person?name")]

    for address in pages:
        page.goto(address)
        expect(page.locator("main")).to_contain_text("onerror=alert(1)")
        assert page.locator("#planted, img").count() == 0, address

    page.goto("/agent")
    page.fill("#search", f"Runa {MARKUP}")
    expect(page.locator("#results")).to_contain_text("onerror=alert(1)")
    assert page.locator("#planted, img").count() == 0


def test_every_view_passes_axe_empty_and_full_and_fits_a_phone(ws, page, axe):
    def check(addresses, width, scheme):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=scheme)
        for address in addresses:
            page.goto(address)
            assert browser.violations(page, axe) == [], address
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address

    views = [path for path in app.VIEWS if path != "/avatar"]
    check([*views, "/forget"], 1280, "dark")
    ids = household.settle(ws)
    from_hermes("User lives in Oslo " + "w" * 200)
    ws.run("consent", "grant", "share", "--client", "codex")
    ws.run("recall", "--batch", "--json", "--hook", stdin='{"prompt": "does Runa like buns?"}')
    turn = stored(ws, "hives")["sources"][0]["turn"]
    asked = {
        "/memory": f"?id={ids['User is allergic to quince']}#edit",
        "/person": "?name=Runa",
        "/conversation": f"?at={turn}",
        "/agent": "?q=my ladder",
    }
    full = [path + asked.get(path, "") for path in views]
    check([*full, "/memories?q=Runa", "/checkup"], 1280, "light")
    check(full, 360, "dark")

    page.goto("/memories")
    targets = page.locator(":is(button, .button, select, .tick, nav a):visible")
    smallest = "all => Math.min(...all.flatMap(one => [one.offsetWidth, one.offsetHeight]))"
    assert targets.evaluate_all(smallest) >= 44
    page.click("#theme")
    page.goto("/diary")
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
