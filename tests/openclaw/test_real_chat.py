"""From a fresh gateway to a working memory and back, by one package and the chat.

The tests are one owner's story, and run in order.
"""

import json
import os
import re
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from tests.support.real_host import GROUP, OWNER, STRANGER, gateway, output_of, text_of, wait_for
from tests.support.workspace import ROOT, absent

pytestmark = [pytest.mark.host, pytest.mark.shared, pytest.mark.embeddings]

ALLERGY = "I am allergic to quince."
# No rule would word it so.
BY_THE_MODEL = "User has an allergy to quince"
OTHERS = [STRANGER, OWNER | GROUP]
# The gateway starts with no environment, and the package's installer needs to reach the index.
_PASSED_ON = re.compile(r"UV_\w+|SSL_CERT_\w+|(?i:https?_proxy|no_proxy)")


@pytest.fixture(scope="module")
def host(shared, models, tmp_path_factory):
    if not os.environ.get("HOST_CACHE"):
        absent("HOST_CACHE does not name a folder for OpenClaw to be installed in")
    folder = tmp_path_factory.mktemp("fresh")
    uv_cache = output_of([Path(sys.executable).with_name("uv"), "cache", "dir"]).strip()
    variables = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    variables |= {"UV_CACHE_DIR": uv_cache, "HIPPOCAMPUS_MODELS": models}
    (folder / "home/.openclaw").mkdir(parents=True)
    (folder / "home/.openclaw/.env").write_text("".join(f"{n}={v}\n" for n, v in variables.items()))
    with gateway(shared, folder, "2026.9.6", models) as running:
        try:
            yield running
        finally:
            (folder / "chat.txt").write_text("\n---\n".join(running.sent()))


@pytest.fixture(scope="module")
def package(host):
    stage = SimpleNamespace(config=host.config)
    packed = output_of(["npm", "pack", "--silent", "--pack-destination", host.folder, ROOT]).strip()
    source = f"npm-pack:{host.folder / packed}"
    host.run(["openclaw", "plugins", "install", source, "--force", "--accept-capabilities"])
    stage.terms = host.message_with("/memory agree")
    return stage


@pytest.fixture(scope="module")
def chat(host, package):
    with host.reconfiguring():
        assert "Setting up" in host.send(OWNER, "/memory agree")
        host.message_with("Memory is on")
    host.ready_at = time.monotonic()
    # The mock says nothing of use, unless it is shown the allergy.
    fact = {"signal": 1, "action": "create", "quote": ALLERGY, "fact": BY_THE_MODEL}
    reply = json.dumps({"decisions": [fact | {"standing": True}]})
    host.always = [
        {"match": f'"text":"{ALLERGY}"', "reply": reply},
        {"match": '"signals"', "reply": '{"decisions": []}', "repeat": True},
    ]
    # These tests are about what is recalled, not how fast a busy machine does it.
    settings = host.state / "hippocampus-plugin" / "agents.json"
    patient = json.loads(settings.read_text())
    patient["agents"]["main"] |= {"deadlineMs": 14_000, "coreDeadlineMs": 14_000}
    # However slow the run, no conversation goes quiet in the middle of another test.
    patient["agents"]["main"]["quietMs"] = 10**8
    settings.write_text(json.dumps(patient))
    return host


def memory(host, typed=""):
    return host.send(OWNER, f"/memory {typed}".strip())


def tool(name, **arguments):
    return {"tool": "tool_call", "args": {"id": name, "args": arguments}}


def last_result(request):
    return [message for message in request["messages"] if message["role"] == "tool"][-1]["content"]


def run_job(host, job):
    """The request that the model gets when the job runs."""
    before, prompt = len(host.requests()), job["payload"]["message"]
    host.script({"reply": "NO_REPLY", "repeat": True})

    def finished():
        return len(host.call("operator.admin", "cron.runs", {"id": job["id"]})["entries"])

    earlier = finished()
    host.call("operator.admin", "cron.run", {"id": job["id"], "mode": "force"})
    # A job that is still running cannot be run again.
    wait_for(lambda: time.sleep(1) or finished() > earlier, "the job to end")
    return next(r for r in host.requests()[before:] if prompt in text_of(r))


def add_job(host, name, to):
    job = {
        "name": name,
        "schedule": {"kind": "cron", "expr": "0 0 1 1 *"},
        "sessionTarget": "isolated",
        "wakeMode": "now",
        "payload": {"kind": "agentTurn", "message": f"Write the {name}"},
        "delivery": {"mode": "announce", "channel": "telegram", "to": to},
    }
    return host.call("operator.admin", "cron.add", job)


def test_the_package_sets_up_python_and_asks_before_it_reads_anything(host, package):
    assert "Setting up memory" in host.sent()[0]
    assert "mock through OpenClaw" in package.terms
    assert "only for my owner" in host.send(STRANGER, "/memory agree")
    assert not (host.workspace / "memory" / "hippocampus").exists()


def test_a_fact_is_a_memory_within_a_minute_of_a_new_conversation(chat):
    chat.say(OWNER, "Hello")
    # The capture that follows a set-up must not be the one that finds the fact.
    time.sleep(max(chat.ready_at + 35 - time.monotonic(), 0))
    chat.say(OWNER, ALLERGY)
    assert "No memories yet" in memory(chat)

    started = time.monotonic()
    chat.new_conversation()
    while BY_THE_MODEL not in memory(chat, "list"):
        assert time.monotonic() - started < 60
        time.sleep(2)

    asked = [r for r in chat.requests() if not r.get("tools") and ALLERGY in text_of(r)]
    # `openclaw infer` has no system prompt, so this call was made inside the gateway.
    assert [message["role"] for message in asked[0]["messages"]] == ["system", "user"]


def test_the_owner_corrects_it_and_asks_why(chat):
    before = len(chat.requests())
    assert ALLERGY.rstrip(".") in memory(chat, "why 1")
    assert "#2" in memory(chat, "fix 1 User is allergic to <b>quince</b> and medlar")
    assert len(chat.requests()) == before

    assert "medlar" in text_of(chat.say(OWNER, "What can I not eat?"), "system")

    why = memory(chat, "why")
    assert "&lt;b&gt;quince&lt;/b&gt; and medlar (#2)" in why.replace("\u2060", "")
    assert "You corrected it today" in why


@pytest.mark.browser
def test_the_control_ui_has_a_tab_that_reads_behind_the_gateways_sign_in(chat, chromium):
    settings = chat.config["gateway"]
    origin, token = f"http://127.0.0.1:{settings['port']}", settings["auth"]["token"]
    with httpx.Client(base_url=f"{origin}/plugins/hippocampus/main", trust_env=False) as client:
        assert client.get("/memories").status_code == 401
        client.headers["Authorization"] = f"Bearer {token}"
        assert client.post("/privacy/pause").status_code == 405
    chat.configure(gateway=settings | {"controlUi": {"enabled": True}})
    with chromium.new_page() as page:
        page.set_default_timeout(120_000)
        page.goto(f"{origin}/plugin?plugin=hippocampus&id=memory-main#token={token}")
        tab = page.frame_locator("iframe[title=Memory]")

        tab.get_by_role("searchbox").fill("medlar")
        tab.get_by_role("searchbox").press("Enter")
        tab.locator("#results").get_by_role("link", name="and medlar").first.click()

        tab.get_by_role("heading", name="Where it came from").wait_for()
        assert "medlar" in tab.locator("h1").inner_text()
    chat.configure(gateway=settings)


@pytest.mark.parametrize("sender", OTHERS, ids=["stranger", "group"])
def test_no_tool_or_command_gives_anyone_else_anything(chat, sender):
    chat.new_conversation()
    assert "medlar" in memory(chat, "list")

    assert "only for my owner" in chat.send(sender, "/memory list")
    request = chat.say(sender, "Look it up", tool=tool("hippocampus_recall", query="allergies"))

    assert "only available in the owner's private" in last_result(request)
    assert "medlar" not in json.dumps(request)
    assert "hippocampus_agenda" not in json.dumps(request)


def test_a_job_has_the_memory_only_if_it_is_named_and_delivers_to_the_owner(chat):
    briefing, digest = add_job(chat, "briefing", "1001"), add_job(chat, "club digest", "-500")

    assert "medlar" not in text_of(run_job(chat, briefing))
    assert "now has your memory" in memory(chat, "jobs allow briefing")
    assert "could reach someone other than you" in memory(chat, "jobs allow club")

    served = run_job(chat, briefing)
    assert "medlar" in text_of(served, "system")
    assert "hippocampus_agenda" in json.dumps(served)
    assert "hippocampus_forget" not in json.dumps(served)
    to_the_group = {"id": briefing["id"], "patch": {"delivery": digest["delivery"]}}
    chat.call("operator.admin", "cron.update", to_the_group)
    assert "medlar" not in text_of(run_job(chat, briefing))


def test_the_heartbeat_has_the_memory_once_the_owner_allows_it(chat):
    assert "now has your memory" in memory(chat, "jobs allow heartbeat")
    before = len(chat.requests())

    chat.call("operator.admin", "wake", {"mode": "now", "text": "Check the kettle"})

    def beats():
        return [r for r in chat.requests()[before:] if "kettle" in text_of(r)]

    wait_for(beats, "the heartbeat")
    assert "medlar" in text_of(beats()[0], "system")


def test_a_deleted_conversation_is_not_learned_from(chat):
    chat.say(OWNER | GROUP, "My sister Runa breeds alpacas.")
    assert "alpacas" in memory(chat, "search Runa")

    chat.call("operator.admin", "sessions.delete", {"key": "agent:main:telegram:group:-500"})

    wait_for(lambda: "alpacas" not in memory(chat, "search Runa"), "the turn to be erased")


def test_with_the_slot_taken_the_hosts_recall_step_finds_memories_and_markdown(chat):
    (chat.workspace / "MEMORY.md").write_text("# Notes\n\nAda's allergy pills are in the tin.\n")
    with chat.reconfiguring():
        chat.send(OWNER, "/memory slot on", until="only memory")
    assert "dreaming" not in json.dumps(chat.call("operator.read", "cron.list", {})).lower()
    search = tool("memory_search", query="What is Ada allergic to?")

    request = chat.say(OWNER, "Search your memory", tool=search)

    assert "run memory_search" in text_of(request, "system")
    assert "[mem_002]" in last_result(request)
    assert "MEMORY.md#3" in last_result(request)
    chat.new_conversation()
    assert "medlar" not in json.dumps(chat.say(STRANGER, "Search her memory", tool=search))


def test_the_agent_forgets_only_when_the_owner_approves(chat):
    (chat.workspace / "USER.md").write_text("# Ada\n\n- Allergic to quince and medlar\n")
    forget = tool("hippocampus_forget", fact="allergic to quince", ids=["mem_002"])

    def asked_and_answered(decision):
        chat.script({"match": decision, **forget}, {"reply": f"Done ({decision})."})
        question = chat.send(OWNER, f"Drop the allergy ({decision})", until="/approve")
        approval = re.search(r"plugin:[\w-]+", question)[0]
        chat.send(OWNER, f"/approve {approval} {decision}", until=f"Done ({decision}).")
        chat.message_with(f"submitted for {approval}")  # The host's receipt may come last.
        return question, last_result([r for r in chat.requests() if r.get("tools")][-1])

    question, _ = asked_and_answered("deny")
    assert "medlar" in question
    assert "medlar" in memory(chat, "list")

    _, result = asked_and_answered("allow-once")
    assert "Erased 2 memories" in result
    assert "USER.md#3" in result
    assert "No memories yet" in memory(chat, "list")


def test_the_owner_forgets_pauses_and_resumes_by_command(chat):
    assert "#3" in memory(chat, "remember I keep bees")
    assert "keeps bees" in memory(chat, "forget 3")
    assert "Forgotten" in memory(chat, "yes")

    assert "paused" in memory(chat, "pause")
    assert "has paused memory" in text_of(chat.say(OWNER, "I play the oboe."), "user")
    assert "on again" in memory(chat, "resume")

    assert "Nothing found" in memory(chat, "search oboe")
    assert "Memory is on" in memory(chat, "status")


def test_uninstall_leaves_the_hosts_config_as_it_was(chat, package):
    command = chat.folder / "home/.local/bin/hippocampus"
    assert json.loads(chat.run([command, "doctor", "--json"]))["healthy"]

    chat.run([command, "uninstall"])

    # The host notes in `meta` when it last wrote the file.
    assert chat.config | {"meta": None} == package.config | {"meta": None}
    wait_for(
        lambda: "dreaming" in json.dumps(chat.call("operator.read", "cron.list", {})).lower(),
        "the built-in memory to schedule its job again",
    )
