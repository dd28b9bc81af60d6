"""Who is let in, and what the app refuses."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from hippocampus.memories import browsing
from hippocampus.web import app, guard
from tests.support.browser import served
from tests.support.workspace import COMMAND
from tests.web import household
from tests.web.conftest import ORIGIN, text_of

READS = [*app.VIEWS, *app.STEPS, "/revision"]


def test_nothing_is_read_or_changed_without_signing_in(ws, connect):
    household.add("User keeps bees")
    stranger = connect()
    stranger.cookies.set("hippocampus-8123", "guessed")

    responses = [*map(stranger.get, READS), *(stranger.change(path) for path in app.CHANGES)]

    assert {response.status_code for response in responses} == {401}
    assert not any("bees" in response.text for response in responses)
    assert "rests" not in {k for k, v in ws.json("consent", "show").items() if v}


def test_a_link_signs_in_once_and_only_for_a_while(connect, monkeypatch):
    client = connect()
    first, late = (f"/sign-in?key={client.site.keys.new_link_key()}" for _ in range(2))

    signed = client.get(first, follow_redirects=False)

    assert signed.headers["location"] == "/" and "HttpOnly" in signed.headers["set-cookie"]
    assert client.get("/").status_code == 200
    client.cookies.clear()
    assert [client.get(link).status_code for link in (first, "/sign-in", "/")] == [401] * 3
    later = time.time() + guard.LINK_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.get(late).status_code == 401


def test_a_foreign_host_or_origin_is_refused_even_when_signed_in(ws, owner):
    household.add("User keeps bees")
    foreign = [
        {"Host": "memories.example:8123"},
        {"Host": "127.0.0.1:8124"},
        {"Origin": "http://memories.example"},
        {"Origin": "http://127.0.0.1:8124"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ]
    fields = {"token": owner.site.keys.write, "text": "I keep wasps"}

    for headers in foreign:
        read = owner.get("/memories", headers=headers)
        written = owner.post("/memories/add", data=fields, headers=headers)
        assert (read.status_code, written.status_code) == (403, 403) and "bees" not in read.text

    assert ws.contents() == ["User keeps bees"]
    assert owner.post("/memories/add", data=fields, headers={"Origin": ORIGIN}).status_code == 200
    assert len(ws.contents()) == 2


def test_no_change_is_made_without_the_token(ws, owner):
    [bees] = household.add("User keeps bees")
    before = browsing.revision(owner.site.reader.context)
    fields = {"id": bees, "text": "I keep wasps", "scope": "capture", "days": "3"}

    for path in app.CHANGES:
        for token in ({}, {"token": "güessed"}):
            assert owner.post(path, data=fields | token).status_code == 403
        if path not in READS:
            asked = fields | {"token": owner.site.keys.write}
            assert owner.get(path, params=asked).status_code == 405

    assert browsing.revision(owner.site.reader.context) == before


def test_every_answer_forbids_caching_and_foreign_content(connect):
    client = connect()
    responses = [client.get("/"), client.sign_in(), *map(client.get, ["/", "/no", "/memory?id=x"])]

    for response in responses:
        policy = response.headers["content-security-policy"]
        assert response.headers["cache-control"] == "no-store"
        assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy
        assert not any(loose in policy for loose in ("unsafe", "http", "*"))


def test_what_is_too_large_or_makes_no_sense_is_refused_with_a_reason(ws, owner):
    refusals = {
        "At most": owner.change("/memories/add", text="a" * app.MAX_FORM_BYTES),
        "over 10,000": owner.change("/memories/add", text="bees " * 2_001),
        "over 2,000": owner.get("/memories", params={"q": "a" * 2_001}),
        "whole number": owner.get("/memories?page=-1"),
        "from 1 to 36,500": owner.change("/privacy/retention", days=""),
        "no such filter": owner.get("/memories?when=soon"),
        "not a day": owner.get("/diary?day=9999-12-31"),
        "Nothing is selected": owner.change("/memories/archive"),
        "No memory has the id": owner.change("/memories/pin", id="mem_404"),
        "no such consent": owner.change("/privacy/grant", scope="all"),
        "Choose a file": owner.change("/privacy/import"),
        "in a terminal": owner.get("/forget?admitted=capture"),
    }

    for reason, response in refusals.items():
        assert response.is_client_error and reason in text_of(response)
    assert ws.contents() == []


def test_the_guards_of_the_command_line_hold(ws, owner):
    secret = owner.change("/memories/add", text="My password is hunter2!x9")
    ws.run("rest")
    resting = owner.change("/memories/add", text="I keep bees")
    ws.run("wake")
    (ws.home / "audit.jsonl").write_text("{}\n")
    limited = owner.change("/memories/add", text="I keep bees")

    assert [one.status_code for one in (secret, resting, limited)] == [403] * 3
    assert "holds a secret" in text_of(secret) and ws.contents() == []
    assert "Something needs a look" in owner.words("/")
    assert "tampered with or damaged" in owner.words("/privacy/log")


def test_what_consent_no_longer_covers_is_on_no_page(ws, owner):
    ws.chat("I am allergic to quince.", "I see Dr Lund for my asthma.", "I keep bees.")
    household.add("User meets Sponsor Kari on Tuesdays", sensitive=True, topic="recovery")
    hidden, ids = ("quince", "Lund", "Kari", "Recovery"), [one["id"] for one in ws.json("list")]
    pages = [*app.VIEWS, "/memories?q=allergic", "/agent?q=am I allergic?"]
    pages += (f"/memory?id={one}" for one in ids)

    def shown():
        everything = " ".join(owner.get(page).text for page in pages)
        return [word for word in hidden if word in everything]

    assert shown() == list(hidden)
    ws.run("consent", "revoke", "sensitive", "--keep")
    assert shown() == []


def test_a_locked_vault_shows_and_changes_nothing_until_it_is_unlocked(vault, owner):
    assert "quince" in owner.words("/memories", q="quince")

    vault.ws.run("vault", "lock")

    responses = [*map(owner.get, [*app.VIEWS, *app.STEPS]), *map(owner.change, app.CHANGES)]
    assert {response.status_code for response in responses} == {423}
    assert not any("quince" in response.text for response in responses)
    assert owner.get("/revision").text == "locked" and vault.ws.holding("quince") == []
    vault.as_owner("vault", "unlock")
    assert "quince" in owner.words("/memories", q="quince")


def test_an_unexpected_error_logs_no_memory(owner, monkeypatch, caplog):
    def fail(*args, **options):
        raise KeyError("User keeps " + "bees")

    monkeypatch.setattr(browsing, "page", fail)

    response = owner.get("/memories")

    assert response.status_code == 500 and "KeyError" in caplog.text
    assert "keeps bees" not in caplog.text + response.text


def test_embedded_it_only_reads_and_links_under_its_path(ws, connect):
    household.add("User keeps bees")
    tab = connect("/plugins/hippocampus/main")
    tab.sign_in()

    page = tab.get("/memories")

    assert 'href="/plugins/hippocampus/main/memory?id=mem_001"' in page.text
    assert tab.site.keys.write not in page.text
    assert "frame-ancestors 'self'" in page.headers["content-security-policy"]
    assert {tab.change(path).status_code for path in app.CHANGES} == {404, 405}
    assert {tab.get(path).status_code for path in app.STEPS} == {404}


def test_without_a_store_or_a_free_port_it_says_what_to_do(bare):
    assert "hippocampus install" in bare.run("ui", "--no-open", code=2).err
    bare.install()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Leave out --port" in bare.run("ui", "--no-open", "--port", port, code=2).err


@pytest.mark.server
def test_the_command_prints_a_link_listens_on_loopback_and_logs_nothing(ws):
    [bees] = household.add("User keeps bees")
    client = httpx.Client(follow_redirects=True, trust_env=False, timeout=60)

    with served(COMMAND, bees) as printed, client as browser:
        link = httpx.URL(printed)
        assert "Where it came from" in browser.get(link).text
        assert "Keeps bees" in browser.get(link.join("/memories?q=bees")).text
        if sys.platform == "linux":
            sockets = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
            listening = [s[1] for s in sockets if s[3] == "0A" and f":{link.port:04X}" in s[1]]
            assert listening == [f"0100007F:{link.port:04X}"]


@pytest.mark.server
@pytest.mark.skipif(sys.platform != "linux", reason="needs setsid")
def test_in_a_terminal_enter_prints_another_link_and_ctrl_c_ends_it_quietly(ws):
    keyboard, terminal = os.openpty()
    # A shell that starts the tests in the background has them ignore Ctrl-C.
    command = ["env", "--default-signal=INT", "setsid", "--ctty", *COMMAND, "ui", "--no-open"]
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with subprocess.Popen(command, text=True, **pipes) as running:
        first = running.stdout.readline().strip()
        assert httpx.get(first, trust_env=False, timeout=60).status_code == 303
        os.write(keyboard, b"\n")
        second = running.stdout.readline().strip()
        statuses = [httpx.get(link, trust_env=False).status_code for link in (first, second)]
        os.write(keyboard, b"\x03")
        said = running.communicate(timeout=30)[1]
    os.close(keyboard)
    os.close(terminal)

    assert statuses == [401, 303] and running.returncode == 130
    assert said == "The link signs in once. Enter prints another; Ctrl-C stops.\n"
