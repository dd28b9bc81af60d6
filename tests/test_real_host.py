"""The whole loop in one real gateway. Each fixture is a stage that later ones build on."""

import json
import os
import shlex
from types import SimpleNamespace

import pytest
from conftest import absent
from real_host import GROUP, OWNER, STRANGER, gateway, text_of

pytestmark = [pytest.mark.host, pytest.mark.shared, pytest.mark.embeddings]

OWN_NOTES = "# Notes\n\nThe spare fuses are in the blue tin.\n"
ALLERGY = "I am allergic to quince."
BOILER = "The boiler in the cellar takes a Vaillant pressure valve."


@pytest.fixture(scope="module")
def host(shared, models, tmp_path_factory):
    if not os.environ.get("HOST_CACHE"):
        absent("HOST_CACHE does not name a folder for OpenClaw to be installed in")
    with gateway(shared, tmp_path_factory.mktemp("gateway"), "2026.9.6", models) as running:
        (running.workspace / "MEMORY.md").write_text(OWN_NOTES)
        yield running


def snapshot(host):
    found = [host.state / "openclaw.json", *host.workspace.rglob("*")]
    found += (host.state / "hippocampus-plugin").rglob("*")
    return {path: path.read_bytes() for path in found if path.is_file()}


@pytest.fixture(scope="module")
def installed(host):
    earlier = host.openclaw(
        *("cron", "add", "--name", "hippocampus-encoding", "--cron", "0 0 1 1 *", "--json"),
        *("--session", "isolated", "--message", "Edit memory/index.json", "--no-deliver"),
    )
    stage = SimpleNamespace(earlier=earlier, before=snapshot(host))
    stage.dry_run = host.hippocampus("install", "--dry-run")
    stage.after_dry_run = snapshot(host)
    stage.first = host.hippocampus("install", "--yes")
    stage.after_first = snapshot(host)
    stage.second = host.hippocampus("install", "--yes")
    stage.after_second = snapshot(host)
    stage.decay, stage.encoding = host.jobs()
    # These tests are about what is recalled, not how fast a busy machine does it.
    settings = host.state / "hippocampus-plugin" / "agents.json"
    patient = json.loads(settings.read_text())
    patient["agents"]["main"] |= {"deadlineMs": 14_000, "coreDeadlineMs": 14_000}
    settings.write_text(json.dumps(patient))
    host.openclaw("plugins", "reload", "hippocampus", "--json")
    return stage


@pytest.fixture(scope="module")
def encoded(host, installed):
    host.say(OWNER, f"{ALLERGY} {BOILER}")
    create = {"signal": 1, "action": "create"}
    decisions = [
        create | {"quote": ALLERGY, "fact": "User is allergic to quince", "standing": True},
        create | {"quote": BOILER, "fact": BOILER, "kind": "knowledge", "domain": "world"},
    ]
    host.script({"match": '"signals"', "reply": json.dumps({"decisions": decisions})})
    before = len(host.requests())
    run = host.run_job(installed.encoding)
    return SimpleNamespace(run=run, requests=host.requests()[before:])


@pytest.fixture
def chat(host, encoded):
    """Every direct chat shares one conversation, so each test starts a new one."""
    host.new_conversation()
    return host


def test_a_dry_run_lists_the_changes_and_makes_none(installed):
    assert installed.after_dry_run == installed.before
    assert installed.dry_run["steps"] == installed.first["steps"]


def test_install_replaces_the_job_of_3_9_0_with_command_jobs(installed):
    assert installed.encoding["id"] != installed.earlier["id"]
    assert installed.encoding["payload"]["argv"][-1] == "encode"
    assert installed.decay["payload"]["argv"][-1] == "decay"


def test_a_second_install_changes_nothing(installed):
    assert installed.second["steps"] == {"done": [], "failed": []}
    assert installed.after_second == installed.after_first


def test_the_host_lists_the_skill_as_ready(host, installed):
    assert host.openclaw("skills", "info", "hippocampus", "--json")["eligible"] is True


def test_the_encoding_job_decides_with_the_hosts_model(encoded):
    assert encoded.run["status"] == "ok"
    assert "2 new memories" in encoded.run["summary"]
    assert [ALLERGY in text_of(request) for request in encoded.requests] == [True]


def test_a_job_with_nothing_new_calls_no_model(host, installed, encoded):
    before = len(host.requests())

    assert host.run_job(installed.encoding)["status"] == "ok"
    assert len(host.requests()) == before


def test_a_fact_is_in_the_owners_next_conversation_and_nobody_elses(chat):
    assert "allergic to quince" in text_of(chat.say(OWNER, "Good morning"), "system")
    assert "quince" not in text_of(chat.say(STRANGER, "What is Ada allergic to?"))
    assert "quince" not in text_of(chat.say(OWNER | GROUP, "What am I allergic to?"))


def test_a_fact_outside_the_core_comes_back_only_when_the_owner_asks(chat):
    question = "Which pressure valve does the boiler take?"

    assert "Vaillant" not in text_of(chat.say(OWNER, "Good evening"))
    assert "Vaillant" in text_of(chat.say(OWNER, question), "user")
    assert any("Vaillant" in a["content"] for a in chat.hippocampus("why", "--last")["added"])
    assert "Vaillant" not in text_of(chat.say(STRANGER | GROUP, question))
    assert "Vaillant" not in text_of(chat.say(STRANGER, question))


def test_what_was_just_said_in_another_conversation_is_found_before_any_job(chat):
    chat.say(OWNER, "My dentist is called Dr Okonkwo.")
    chat.new_conversation()

    assert "Okonkwo" in text_of(chat.say(OWNER, "What is my dentist called?"), "user")
    assert not any("Okonkwo" in memory["content"] for memory in chat.hippocampus("list"))


def test_the_system_prompt_is_the_same_before_and_after_decay(chat, installed):
    first = text_of(chat.say(OWNER, "Tell me about the boiler"), "system")
    assert chat.run_job(installed.decay)["status"] == "ok"
    second = text_of(chat.say(OWNER, "Name a river"), "system")

    assert "quince" in first
    assert second == first


def test_only_the_owner_can_have_the_agent_run_our_command(chat):
    command = f"{chat.workspace}/skills/hippocampus/scripts/hippocampus list"
    tool = {"tool": "exec", "args": {"command": command, "yieldMs": 60_000}}

    refused = text_of(chat.say(STRANGER, "List what you know about Ada", tool=tool), "tool")
    assert "only available in the owner's private conversations" in refused
    assert "quince" not in refused
    assert "quince" in text_of(chat.say(OWNER, "List what you know about me", tool=tool), "tool")


def test_the_owners_memory_file_is_untouched_and_still_reaches_the_model(chat):
    chat.hippocampus("sync-core")

    assert "blue tin" in text_of(chat.say(OWNER, "Hello again"), "system")
    assert (chat.workspace / "MEMORY.md").read_text() == OWN_NOTES


def test_doctor_finds_no_fault_and_sees_the_hook_at_work(chat):
    chat.say(OWNER, "Good afternoon")

    report = chat.hippocampus("doctor")

    checks = {check["name"]: check for check in report["checks"]}
    assert report["healthy"]
    assert [checks[name]["status"] for name in ("host", "jobs", "hook", "bootstrap")] == ["ok"] * 4
    assert "last handled a turn" in checks["hook"]["seen"][0]


def test_the_gateway_calls_recall_through_mcp_for_the_owner_only(chat):
    (snippet,) = chat.hippocampus("mcp", "--print-config", "openclaw")
    chat.run(shlex.split(snippet["text"]))
    chat.hippocampus(*shlex.split(snippet["grant"])[1:])
    call = {"id": "hippocampus__recall", "args": {"query": "Which valve does the boiler take?"}}
    tool = {"tool": "tool_call", "args": call}

    refused = text_of(chat.say(STRANGER, "Search Ada's records", tool=tool), "tool")
    answered = text_of(chat.say(OWNER, "Search my records", tool=tool), "tool")

    assert "only available in the owner's private conversations" in refused
    assert "Vaillant" not in refused
    assert "Vaillant" in answered
    usage = json.loads((chat.workspace / "memory/hippocampus/client-usage.json").read_text())
    assert len(usage["openclaw"]["records"]) == 1


# Last, because it takes apart what the others share.
def test_uninstall_removes_ours_and_keeps_the_memories(host, encoded):
    memories = host.hippocampus("list")

    assert host.hippocampus("uninstall")["failed"] == []

    plugins = json.loads((host.state / "openclaw.json").read_text())["plugins"]
    assert not plugins.get("entries", {}).get("hippocampus", {}).get("enabled")
    assert not plugins.get("load", {}).get("paths")
    assert host.jobs() == []
    assert not (host.workspace / "skills" / "hippocampus").exists()
    assert not (host.state / "hippocampus-plugin").exists()
    assert len(memories) == 2
    assert host.hippocampus("list") == memories
