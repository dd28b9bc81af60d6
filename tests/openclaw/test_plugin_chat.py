"""The plugin's tools, command, jobs, capture, alerts and set-up, with a stand-in for the host."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.plugin import GROUP, LOCAL, OWNER, SERVED, STRANGER, python, tool_call, turn
from tests.support.workspace import COMMAND

pytestmark = pytest.mark.node

RUN = {
    "agentId": "main",
    "sessionKey": "agent:main:main",
    "messageChannel": "telegram",
    "requesterSenderId": "1001",
    "nativeChannelId": "1001",
}
UNSENT = {"agentId": "main", "sessionKey": "agent:main:main"}
TYPED = UNSENT | {"channel": "telegram", "senderId": "1001"}
TYPED |= {"from": "telegram:1001", "to": "telegram:1001"}
CRON = LOCAL | {"trigger": "cron", "sessionKey": "agent:main:cron:j1:run:1"}
TO_OWNER = {"mode": "announce", "channel": "telegram", "to": "1001"}
OWNERS = {"commands": {"ownerAllowFrom": ["telegram:1001"]}}
LENDING = {"plugins": {"entries": {"hippocampus": {"llm": {"allowAgentIdOverride": True}}}}}

# Allows every job, and otherwise answers with the request. `log` gets a line for each action.
OBLIGING = """
import json, os, sys, time
if sys.argv[1] == "load-core":
    sys.exit(print("core"))
for line in sys.stdin:
    request = json.loads(line)
    answer = {"context": f"re: {request.get('prompt')}", "text": line}
    if request.get("action") == "job":
        answer |= {"granted": True, "core": "core"}
    if request.get("action") == "capture":
        print(json.dumps({"ask": {"instructions": "Read", "task": line, "seconds": 9}}), flush=True)
        with open(os.environ["WORKSPACE"] + ".answered", "w") as file:
            file.write(sys.stdin.readline())
        time.sleep(20)
    if request.get("prompt") == "full":
        answer["problems"] = {"disk": "The disk is full."}
    print(json.dumps(answer), flush=True)
"""


@pytest.fixture
def fire(plugin):
    return lambda *calls, **options: plugin.fire(*calls, **{"command": python(OBLIGING)} | options)


def job(delivery, **fields):
    return {"id": "j1", "name": "briefing", "sessionTarget": "isolated", "delivery": delivery} | {
        "payload": {"kind": "agentTurn"},
        **fields,
    }


def call(name, ctx, **params):
    requester = {key: ctx[key] for key in ("channel", "senderId") if "senderId" in ctx}
    return [
        "before_tool_call",
        {"toolName": name, "params": params},
        ctx | {"requester": requester},
    ]


def test_the_tools_exist_only_on_the_owners_private_runs(fire):
    served = [RUN, UNSENT | {"senderIsOwner": True}]
    others = [
        RUN | {"requesterSenderId": "1002", "nativeChannelId": "1002"},
        RUN | {"nativeChannelId": "-500", "senderIsOwner": True},
        RUN | GROUP,
        RUN | {"agentId": "work"},
        RUN | {"messageChannel": "webchat"},
        UNSENT,
        UNSENT | {"senderIsOwner": True, "sessionKey": "agent:main:subagent:7"},
    ]

    results = fire(*(["tools", ctx] for ctx in served + others))

    assert [len(result["names"]) for result in results] == [6] * 2 + [0] * len(others)


@pytest.mark.parametrize("slot", ["hippocampus", "memory-core"])
def test_the_hosts_tool_names_are_ours_only_while_we_hold_its_slot(fire, slot):
    offered, served, _, searched = fire(
        ["tools", RUN],
        turn(OWNER),
        turn(STRANGER),
        call("memory_search", STRANGER, query="x"),
        config={"plugins": {"slots": {"memory": slot}}},
    )

    is_ours = slot == "hippocampus"
    assert ("memory_search" in offered["names"]) == is_ours
    assert ("run memory_search" in served["appendSystemContext"]) == is_ours
    assert searched.get("block", False) == is_ours


def test_the_command_answers_only_the_owner_in_private(fire):
    web = UNSENT | {"channel": "webchat", "gatewayClientScopes": ["operator.admin"]}
    served = [TYPED, web, TYPED | {"to": "+15550100"}]
    others = [
        TYPED | {"senderId": "1002", "from": "telegram:1002", "to": "telegram:1002"},
        TYPED | GROUP,
        # Groups that the host sends to the main session.
        TYPED | {"from": "telegram:group:-500", "to": "telegram:-500"},
        TYPED | {"to": "chat:oc_5"},
        TYPED | {"from": None},
        web | {"gatewayClientScopes": ["operator.write"]},
        web | {"sessionKey": "agent:main:telegram:direct:1002"},
    ]

    results = fire(*(["command", "list", ctx] for ctx in served + others))

    assert [json.loads(result["text"])["text"] for result in results[:3]] == ["list"] * 3
    assert {result["text"] for result in results[3:]} == {
        "/memory works only for my owner, in a private chat."
    }


def test_forgetting_needs_the_hosts_approval_whatever_the_model_sends(plugin, ws):
    ws.run("remember", "I keep bees")
    given = {"fact": "keeps bees", "digest": "made up"}

    _, asked, nothing, by_shell, rehearsed, refused = plugin.fire(
        turn(OWNER),
        call("hippocampus_forget", OWNER, **given),
        call("hippocampus_forget", OWNER, **given | {"fact": "plays the oboe"}),
        tool_call(OWNER, "skills/hippocampus/scripts/hippocampus forget mem_001 --yes"),
        tool_call(OWNER, "skills/hippocampus/scripts/hippocampus forget mem_001 --dry-run"),
        ["tool", {"name": "hippocampus_forget", "params": given}, RUN],
        command=COMMAND,
    )

    assert "User keeps bees" in asked["requireApproval"]["description"]
    assert asked["requireApproval"]["allowedDecisions"] == ["allow-once", "deny"]
    assert asked["params"]["digest"] not in ("", "made up")
    assert nothing == {"params": {"fact": "plays the oboe", "digest": ""}}
    assert "mem_001" in by_shell["requireApproval"]["description"]
    assert rehearsed == {}
    assert "nothing was erased" in refused["error"]
    assert ws.contents() == ["User keeps bees"]


def test_only_a_job_that_reaches_nobody_else_gets_memory_or_our_files(fire):
    private = [
        job(TO_OWNER),
        job({"mode": "announce", "to": "telegram:1001"}),
        job({"mode": "none", "channel": "last"}),
        job(TO_OWNER, sessionTarget="current", sessionKey="agent:main:main"),
    ]
    others = [
        job(TO_OWNER | {"to": "-500"}),
        job(TO_OWNER | {"to": "1002"}),
        job(TO_OWNER | {"channel": "discord"}),
        job({"mode": "announce", "channel": "last"}),
        job({"mode": "webhook", "to": "1001", "channel": "telegram"}),
        job(TO_OWNER | {"completionDestination": {"mode": "webhook"}}),
        job(TO_OWNER, sessionTarget="current", **GROUP),
        job(TO_OWNER, sessionTarget="session:club"),
        job(TO_OWNER, agentId="work"),
        job(None),
    ]
    jobs = [one | {"id": f"j{n}"} for n, one in enumerate(private + others)]
    runs = [
        CRON | {"sessionKey": f"agent:main:cron:{name}:run:1"}
        for name in [*(one["id"] for one in jobs), "deleted since"]
    ]

    results = fire(*(step for run in runs for step in (turn(run), tool_call(run))), jobs=jobs)

    assert results[:8] == [SERVED, {}] * 4
    assert results[8::2] == [{}] * 11
    assert all(result["block"] for result in results[9::2])


def test_a_job_that_is_not_named_gets_no_memory_and_no_tool(plugin):
    run = UNSENT | {"sessionKey": CRON["sessionKey"]}

    _, tools, served, by_tool, by_shell = plugin.fire(
        ["before_model_resolve", {}, CRON],
        ["tools", run],
        turn(CRON),
        call("hippocampus_recall", CRON),
        tool_call(CRON),
        jobs=[job({"mode": "none"})],
    )

    assert (tools, served) == ({"names": []}, {})
    assert by_tool["block"]
    assert by_shell == {}  # Our own jobs, and those of sibling skills.


def test_a_named_job_may_read_but_not_change_memory_or_write_to_others(fire):
    run = CRON | {"channel": "telegram", "chatId": "1001"}
    allowed = [
        call("hippocampus_agenda", run),
        call("message", run),
        call("message", run, target="1001"),
    ]
    refused = [
        call("hippocampus_remember", run),
        call("message", run, target="-500"),
        call("message", run, targets=["1001", "1002"]),
        call("sessions_send", run),
    ]

    _, tools, _, *results = fire(
        ["before_model_resolve", {}, run],
        ["tools", UNSENT | {"sessionKey": run["sessionKey"]}],
        turn(run),
        *allowed,
        *refused,
        jobs=[job(TO_OWNER)],
    )

    assert tools["names"] == ["hippocampus_recall", "hippocampus_diary", "hippocampus_agenda"]
    assert [bool(result) for result in results] == [False] * 3 + [True] * 4


@pytest.mark.parametrize(
    ("heartbeat", "ctx", "is_served"),
    [
        ({}, {"chatId": "1001"}, True),
        ({"target": "none"}, {}, True),
        ({"target": "telegram", "to": "1001"}, {"chatId": "1001"}, True),
        ({"target": "telegram", "to": "-500"}, {}, False),
        ({"target": "last"}, {"chatId": "1001"}, False),
        ({}, {"chatId": "-500"}, False),
        ({}, GROUP, False),
    ],
)
def test_the_heartbeat_gets_memory_only_on_its_way_to_the_owner(fire, heartbeat, ctx, is_served):
    config = OWNERS | {"agents": {"defaults": {"heartbeat": heartbeat}}}
    beat = LOCAL | {"trigger": "heartbeat", "channel": "telegram"} | ctx

    assert fire(turn(beat), config=config) == [SERVED if is_served else {}]


@pytest.mark.parametrize(
    ("moment", "quiet_ms"),
    [
        (["agent_end", {}, OWNER | {"runId": "r"}], 50),
        (["before_reset", {}, LOCAL], 10**8),
        (["before_compaction", {}, LOCAL], 10**8),
        (["session_end", {"reason": "idle"}, LOCAL], 10**8),
    ],
    ids=["quiet", "reset", "compaction", "idle"],
)
def test_capture_asks_the_agents_own_model_and_delays_no_turn(plugin, fire, bare, moment, quiet_ms):
    answered = Path(f"{bare.root}.answered")

    *_, during = fire(
        turn(OWNER | {"runId": "r"}),
        moment,
        ["until", {"file": str(answered)}],
        turn(OWNER),
        config=LENDING,
        quietMs=quiet_ms,
        deadlineMs=10_000,
    )

    (asked,) = plugin.asked
    assert (asked["agentId"], asked["systemPrompt"]) == ("main", "Read")
    assert json.loads(asked["messages"][0]["content"]) == {"action": "capture", "lends_model": True}
    assert json.loads(answered.read_text()) == {"text": "An answer", "tokens": 7}
    assert during == SERVED


def test_a_shared_agent_is_served_as_itself_and_captured_by_the_stores_agent(plugin, bare):
    work = {"agentId": "work", "sessionKey": "agent:work:main"}
    naming = OBLIGING.replace('print("core")', 'print(os.environ.get("AGENT_ID"))')

    served, for_stranger, in_group, for_another, reading, *_ = plugin.fire(
        turn(OWNER | work),
        turn(STRANGER | work),
        turn(OWNER | work | {"sessionKey": "agent:work:telegram:group:-500"}),
        turn(OWNER | {"agentId": "shop", "sessionKey": "agent:shop:main"}),
        tool_call(OWNER | work, f"cat '{bare.index}'"),
        ["before_reset", {}, work],
        ["until", {"file": f"{bare.root}.answered"}],
        config=LENDING,
        command=python(naming),
        sharedWith={"work": {}},
        quietMs=60_000,
    )

    assert served == SERVED | {"appendSystemContext": "<hippocampus>\nwork\n</hippocampus>"}
    assert for_stranger == in_group == for_another == {}
    assert 'the memory of the agent "main"' in reading["blockReason"]
    assert [asked["agentId"] for asked in plugin.asked] == ["main"]


def test_a_strangers_turn_a_deletion_and_a_shutdown_start_no_capture(plugin, fire):
    fire(
        turn(STRANGER | {"runId": "r"}),
        ["agent_end", {}, STRANGER | {"runId": "r"}],
        ["session_end", {"reason": "shutdown"}, LOCAL],
        ["session_end", {"reason": "deleted", "sessionId": "s1"}, LOCAL],
        ["sleep", 1200],
        quietMs=10,
    )

    assert plugin.asked == []


def test_the_turn_that_starts_the_process_keeps_its_block(fire):
    slow = python(f"import sys, time\nif sys.argv[1] == 'recall': time.sleep(0.5)\n{OBLIGING}")

    assert fire(turn(OWNER), command=slow, deadlineMs=50, startDeadlineMs=30_000) == [SERVED]


def test_a_problem_reaches_the_owners_chat_once_even_across_a_restart(plugin, fire):
    fire(turn(OWNER, "full"), turn(OWNER), turn(OWNER, "full"))
    assert plugin.sent == [{"to": "1001", "text": "⚠️ The disk is full."}]

    fire(turn(OWNER, "full"))
    assert plugin.sent == []


def test_a_problem_that_returns_on_another_day_is_told_again(plugin, fire, bare):
    (bare.host / "hippocampus-plugin-notes").mkdir(parents=True)
    (bare.host / "hippocampus-plugin-notes" / "told.json").write_text('{"main disk": 1}')

    fire(turn(OWNER, "full"))
    assert plugin.sent == []

    fire(turn(OWNER), turn(OWNER, "full"))
    assert len(plugin.sent) == 1


def test_with_no_chat_to_write_in_the_agent_passes_the_problem_on(fire):
    results = fire(turn(LOCAL, "full"), turn(LOCAL, "full"), turn(LOCAL, "full"), owners=[])

    assert sum("The disk is full" in result["prependContext"] for result in results) == 1


def test_a_missing_program_is_told_once_with_the_remedy(plugin, tmp_path):
    *_, typed = plugin.fire(
        turn(OWNER), turn(OWNER), ["command", "", TYPED], command=[str(tmp_path / "gone")]
    )

    (message,) = plugin.sent
    assert "its program is missing. Run `python3 install.py`" in message["text"]
    assert "did not answer" in typed["text"]


@pytest.fixture
def package(tmp_path):
    """A package whose installer fails until there is a file called `network`."""
    (tmp_path / "venv").mkdir()
    (tmp_path / "program.py").write_text(OBLIGING.replace('"text": line', '"text": "The terms"'))
    (tmp_path / "venv" / "python").write_text(
        f"#!/bin/sh\nexec '{sys.executable}' -IS '{tmp_path}/program.py' recall\n"
    )
    (tmp_path / "venv" / "python").chmod(0o755)
    (tmp_path / "install.py").write_text(
        "import pathlib, sys\n"
        "here = pathlib.Path(__file__).parent\n"
        "print('Installing hippocampus', file=sys.stderr, flush=True)\n"
        "if not (here / 'network').exists(): sys.exit('uv said a lot\\nCheck the network.')\n"
        "print(here / 'venv' / 'hippocampus')\n"
    )
    return tmp_path


def test_a_package_says_why_its_set_up_failed_and_later_asks_for_consent(plugin, package):
    options = {"package": package, "config": OWNERS}

    plugin.fire(["until", {"messages": 2}], **options)
    progress, failure = (message["text"] for message in plugin.sent)
    assert "Setting up memory" in progress
    assert failure.endswith("set up. Check the network. Then send /memory to try again.")

    (package / "network").touch()
    plugin.fire(["until", {"messages": 2}], **options)
    assert plugin.sent[-1] == {"to": "1001", "text": "The terms"}
