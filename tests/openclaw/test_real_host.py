"""The whole loop in one real gateway. Each fixture is a stage that later ones build on."""

import itertools
import json
import os
import shlex
import shutil
import sys
from functools import partial
from types import SimpleNamespace

import pytest

from hippocampus.openclaw.config import HostConfig
from tests.support import stored
from tests.support.real_host import GROUP, OWNER, STRANGER, gateway, output_of, text_of
from tests.support.workspace import COMMAND, RELEASE, ROOT, absent

pytestmark = [pytest.mark.host, pytest.mark.shared, pytest.mark.embeddings]

OWN_NOTES = "# Notes\n\nThe spare fuses are in the blue tin.\n"
ALLERGY = "I am allergic to quince."
BOILER = "The boiler in the cellar takes a Vaillant pressure valve."
EVERYTHING = {"core", "block", "tools"}
_asked = itertools.count(1)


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


def be_patient(host):
    """These tests are about what is recalled, not how fast a busy machine does it."""
    settings = host.state / "hippocampus-plugin" / "agents.json"
    patient = json.loads(settings.read_text())
    patient["agents"]["main"] |= {"deadlineMs": 14_000, "coreDeadlineMs": 14_000}
    # Here only cron captures; test_real_chat.py has the rest.
    patient["agents"]["main"].pop("quietMs", None)
    settings.write_text(json.dumps(patient))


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
    be_patient(host)
    # It quotes the tests' own messages, which would pass for the core or the block.
    host.hippocampus("config", "handover", "false")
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


def test_a_fact_said_a_moment_ago_reaches_a_request_in_a_new_conversation(chat):
    chat.say(OWNER, "I'm vegetarian")
    chat.new_conversation()
    chat.hippocampus("config", "handover", "true")

    request = chat.say(OWNER, "give me an idea for dinner")
    chat.hippocampus("config", "handover", "false")

    assert "vegetarian" in text_of(request, "user").partition("<hippocampus-recall>")[2]
    assert "vegetarian" in text_of(request, "system").partition("<hippocampus-last-")[2]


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


def granted(say):
    """Which of the core, the turn's own block and our files one turn is given."""
    question = f"Which pressure valve does the boiler take? ({next(_asked)})"
    request = say(question, tool={"tool": "read", "args": {"path": "memory/index.json"}})
    # The host replays a shared session, so only what follows the question is this turn's.
    messages = request["messages"]
    start = next(n for n, message in enumerate(messages) if question in json.dumps(message))
    this_turn = {"messages": messages[start:]}
    result = text_of(this_turn, "tool")
    assert "quince" in result or "only available in the owner's private" in result
    given = {
        "core": "quince" in text_of(request, "system"),
        "block": "hippocampus-recall" in text_of(this_turn, "user"),
        "tools": "quince" in result,
    }
    return {name for name, is_given in given.items() if is_given}


def assert_only_the_owners_direct_chat_is_served(host):
    host.new_conversation()
    assert granted(partial(host.say, STRANGER)) == set()
    assert granted(partial(host.say, OWNER)) == EVERYTHING
    assert granted(partial(host.say, OWNER | GROUP)) == set()


def journal(host):
    host.hippocampus("encode", "--no-llm")
    return stored.turns(host.workspace)


def test_a_forwarded_message_is_not_the_owners_but_a_reply_to_it_is(chat):
    dee = {"id": 1004, "is_bot": False, "first_name": "Dee"}
    forward = {"forward_origin": {"type": "user", "date": 1798198000, "sender_user": dee}}
    quoted = {"message_id": 5, "date": 1798198000, "text": "Hello", "chat": {"id": 1001}} | forward

    chat.say(OWNER | {"extra": forward}, "I breed alpacas.")
    chat.say(OWNER | {"extra": {"reply_to_message": quoted}}, "Good for her.")

    said = [turn["text"] for turn in journal(chat)]
    assert "Good for her." in said
    assert "I breed alpacas." not in said


def test_web_chat_is_served_only_when_the_host_says_that_it_is_the_owner(chat):
    assert granted(partial(chat.say_in_web_chat, "operator.write")) == set()
    assert granted(partial(chat.say_in_web_chat, "operator.admin")) == EVERYTHING
    # The host compresses a message this long, and the plugin has to read it all the same.
    assert "quince" in text_of(chat.say_in_web_chat("operator.admin", "la " * 999 + "la"), "system")
    assert "turn-withheld" in [
        finding["code"] for finding in chat.hippocampus("doctor")["findings"]
    ]


@pytest.fixture
def office(host, encoded):
    """The workspace of a second agent, `work`, which has the Telegram chats meanwhile."""
    before, folder = host.config["agents"], host.folder / "office"
    entries = before.get("entries", {})
    main = entries.get("main", {}) | {"workspace": str(host.workspace)}
    entries = entries | {"main": main, "work": {"workspace": str(folder)}}
    host.configure(
        agents=before | {"ownership": "explicit", "entries": entries},
        bindings=[{"agentId": "work", "match": {"channel": "telegram"}}],
    )
    yield folder
    host.configure(agents=before, bindings=[])
    be_patient(host)


def test_a_second_agents_prompt_holds_a_shared_fact_and_not_an_unshared_one(host, office):
    [boiler] = [m["id"] for m in host.hippocampus("list") if "Vaillant" in m["content"]]
    [bees] = host.hippocampus("remember", "I keep bees on the roof")
    [flat] = host.hippocampus("remember", "I live in Tromso")
    host.hippocampus("topic", "home", boiler, flat["id"])
    host.hippocampus("consent", "grant", "share", "--agent=work", "--topic=home", "--write")
    be_patient(host)
    question = "Which pressure valve does the boiler take, what do I keep, what am I allergic to?"
    recall = {"id": "hippocampus_recall", "args": {"query": "Which valve does the boiler take?"}}
    search = {"tool": "tool_call", "args": recall}

    for_stranger = host.say(STRANGER, question)
    request = host.say(OWNER, f"My manager is called Okafor. {question}", tool=search)

    assert str(office) in text_of(request, "system")
    assert "Tromso" in text_of(request, "system")
    assert "Vaillant" in text_of(request, "user")
    assert "Vaillant" in text_of(request, "tool")
    assert "on the roof" in bees["content"]
    assert [word for word in ("on the roof", "quince") if word in text_of(request)] == []
    assert [word for word in ("Tromso", "Vaillant") if word in text_of(for_stranger)] == []
    host.hippocampus("encode", "--no-llm")
    learned = [m["learnedBy"] for m in host.hippocampus("list") if "Okafor" in m["content"]]
    assert learned == [["work"]]
    kept = b"".join(path.read_bytes() for path in office.rglob("*") if path.is_file())
    assert b"Tromso" not in kept

    host.hippocampus("consent", "revoke", "share", "--agent=work")

    assert "Tromso" not in text_of(host.say(OWNER, "Where do I live?"), "system")


# From here on, each test sets the sections of the config that it depends on.
@pytest.mark.parametrize(
    ("owner", "direct"),
    [
        ("tg:1001", {"allowFrom": ["tg:1001", "telegram:1002"]}),
        ("user:1001", {"allowFrom": ["accessGroup:family"]}),
        (1001, {"allowFrom": [1001, 1002]}),
        ("telegram:1001", {"allowFrom": ["*"], "dmPolicy": "open"}),
    ],
)
def test_each_form_of_allow_list_serves_only_the_owners_direct_chat(host, encoded, owner, direct):
    host.configure(
        session={"groupScope": "main"},
        accessGroups={
            "family": {"type": "message.senders", "members": {"telegram": ["1001", "1002"]}}
        },
        commands={"ownerAllowFrom": [owner]},
        channels={
            "telegram": host.config["channels"]["telegram"] | {"dmPolicy": "allowlist"} | direct
        },
    )

    assert_only_the_owners_direct_chat_is_served(host)
    config = HostConfig(host.state, "main")
    assert config.others_in_direct_chats(config.owners()) != []


def test_groups_in_the_main_session_are_still_read_as_groups(host, encoded):
    host.configure(session={"groupScope": "main"})
    host.new_conversation()
    host.say(OWNER, "Good morning to you.")
    host.say(OWNER | GROUP, "Good morning, all.")

    assert granted(host.say_locally) == EVERYTHING

    turns = journal(host)[-6:]
    assert [turn["text"] for turn in turns[:4:2]] == ["Good morning to you.", "Good morning, all."]
    assert {turn["conversation"] for turn in turns} == {"agent:main:main"}
    assert [turn.get("group", False) for turn in turns] == [False, False, True, True, False, False]
    assert "groups-shared" in [
        finding["code"] for finding in host.hippocampus("doctor")["findings"]
    ]


def test_a_turn_that_waits_in_a_shared_session_keeps_its_own_audience(host, encoded):
    host.configure(session={"groupScope": "main"})
    host.new_conversation()

    in_group = host.interrupt(OWNER, OWNER | GROUP, "Hello, club")
    in_private = host.interrupt(OWNER | GROUP, OWNER, "Hello, just you")

    assert "quince" not in text_of(in_group, "system")
    assert "quince" in text_of(in_private, "system")


# The global scope comes last: the host's command line refuses a state that has seen both kinds.
@pytest.mark.parametrize(
    "session",
    [
        {"dmScope": "main", "groupScope": "per-group"},
        {"dmScope": "per-peer"},
        {"dmScope": "per-channel-peer", "groupScope": "main"},
        {"dmScope": "per-account-channel-peer"},
        {"scope": "global"},
        {"scope": "global", "groupScope": "main"},
    ],
    ids=lambda session: "+".join(session.values()),
)
def test_each_session_scope_serves_only_the_owners_direct_chat(host, encoded, session):
    host.configure(session=session)

    assert_only_the_owners_direct_chat_is_served(host)


# Late, because it takes apart what the others share.
def test_uninstall_removes_ours_and_keeps_the_memories(host, encoded):
    memories = host.hippocampus("list")

    assert host.hippocampus("uninstall")["failed"] == []

    plugins = json.loads((host.state / "openclaw.json").read_text())["plugins"]
    assert not plugins.get("entries", {}).get("hippocampus", {}).get("enabled")
    assert not plugins.get("load", {}).get("paths")
    assert host.jobs() == []
    assert not (host.workspace / "skills" / "hippocampus").exists()
    assert not (host.state / "hippocampus-plugin").exists()
    kept = {memory["content"] for memory in memories}
    assert {"User is allergic to quince", BOILER.removesuffix(".")} <= kept
    assert host.hippocampus("list") == memories


# After the uninstall, which leaves the host free for another version.
def test_an_install_made_by_4_1_0_upgrades_in_place_with_its_memories(host, tmp_path):
    """That release's code runs on today's libraries; test_packaging.py builds its environment."""
    shutil.rmtree(host.workspace / "memory", ignore_errors=True)
    output_of(["git", "-C", ROOT, "archive", "--output", tmp_path / "release.tar", RELEASE])
    output_of(["tar", "-C", tmp_path, "-xf", tmp_path / "release.tar"])
    (tmp_path / ".venv").symlink_to(sys.prefix)
    earlier = ["env", f"PYTHONPATH={tmp_path}", tmp_path / ".venv/bin/python", *COMMAND[1:]]
    assert host.run([*earlier, "--version"]) == "4.1.0\n"
    host.run([*earlier, "install", "--yes", "--decider", "rules", "--signals", "0"])
    host.run([*earlier, "remember", "I am allergic to sorrel"])

    upgrade = host.hippocampus("install", "--yes", "--signals", "0")
    (tmp_path / ".venv").unlink()

    assert (upgrade["steps"]["failed"], upgrade["memories"]) == ([], 1)
    assert [job["payload"]["argv"][0] for job in host.jobs()] == [sys.executable] * 2
    assert "sorrel" in host.send(OWNER, "/memory list", until="allergic")
    assert "allergic to sorrel" in text_of(host.say(OWNER, "Good day to you"), "system")
