"""The shipped plugin under node, with a stand-in for the host."""

import json

import pytest

from hippocampus.openclaw import plugin_notes
from tests.support.plugin import (
    GROUP,
    HUNG,
    LOCAL,
    OWNER,
    SERVED,
    STRANGER,
    WEB,
    python,
    tool_call,
    turn,
)
from tests.support.transcripts import SENT_MS, SqliteHost
from tests.support.workspace import COMMAND

pytestmark = pytest.mark.node


@pytest.mark.parametrize(
    "ctx",
    [
        OWNER,
        LOCAL,
        OWNER | {"sessionKey": "agent:main:telegram:direct:1001"},
        OWNER | {"sessionKey": "global"},
        # The command line inherits the address of whichever chat spoke last.
        LOCAL | {"channel": "telegram", "chatId": "-500"},
        LOCAL | {"sessionKey": "agent:main:telegram:direct:1001"},
    ],
)
def test_the_owners_private_turn_gets_the_core_and_a_recall(plugin, ctx):
    assert plugin.fire(turn(ctx)) == [SERVED]


@pytest.mark.parametrize(
    "ctx",
    [
        STRANGER,
        OWNER | GROUP,
        OWNER | {"chatId": "-500"},
        OWNER | {"chatId": "-500", "sessionKey": "global"},
        OWNER | {"chatId": "-500", "sessionKey": "agent:main:telegram:direct:1001"},
        OWNER | {"chatId": None},
        OWNER | {"channel": "webchat"},
        LOCAL | {"channel": "telegram", "channelContext": {"chat": {"id": "-500"}}},
        OWNER | {"channel": "discord"},
        OWNER | {"sessionKey": "agent:main:discord:channel:7"},
        OWNER | {"sessionKey": None},
        OWNER | {"agentId": "work"},
        LOCAL | {"trigger": "heartbeat"},
        LOCAL | {"trigger": "cron"},
        LOCAL | {"sessionKey": "agent:main:subagent:7"},
        LOCAL | {"inputProvenance": {"kind": "inter_session"}},
        LOCAL | {"channel": "telegram", "sessionKey": "agent:main:telegram:direct:1002"},
    ],
)
def test_any_other_turn_gets_nothing(plugin, ctx):
    assert plugin.fire(turn(ctx)) == [{}]


@pytest.mark.parametrize(
    ("declared", "result"),
    [
        *((one, SERVED) for one in ("telegram:1002", "tg:1002", "user:1002", 1002)),
        *((many, {}) for many in ("*", "telegram:*", "accessGroup:family")),
    ],
)
def test_the_hosts_own_owners_count_but_a_wildcard_does_not(plugin, declared, result):
    config = {"commands": {"ownerAllowFrom": [declared]}}

    assert plugin.fire(turn(STRANGER), config=config) == [result]


def gets_memory(plugin, ctx, *earlier, **options):
    """Whether a turn is served, which has to agree with whether its tools work."""
    by_mcp = ["before_tool_call", {"toolName": "hippocampus__recall", "params": {}}, ctx]
    *_, served, tool = plugin.fire(*earlier, turn(ctx), by_mcp, **options)
    assert served in (SERVED, {})
    assert bool(served) != bool(tool)
    return bool(served)


@pytest.mark.parametrize(
    ("kind", "chat", "is_served"),
    [
        ("direct", "D7", True),
        ("group", "D7", False),
        ("channel", "D7", False),
        (None, "D7", False),
        # The owner's direct message is the latest, but this turn is another chat's.
        ("direct", "C9", False),
    ],
)
def test_a_chat_is_private_when_the_host_stored_it_as_direct(plugin, bare, kind, chat, is_served):
    SqliteHost(bare.host).say_in(kind, "U1", "hi", channel="slack", native="D7")
    ctx = OWNER | {"channel": "slack", "chatId": chat, "sessionId": "s1"}

    assert gets_memory(plugin, ctx) == is_served


def test_a_stranger_is_not_vouched_for_by_the_owners_message(plugin, bare):
    SqliteHost(bare.host).say_in("direct", "1001", "hi")

    assert not gets_memory(plugin, STRANGER | {"sessionId": "s1"})


def test_the_hosts_record_is_found_where_its_config_puts_it(plugin, bare):
    host = SqliteHost(bare.host)
    host.say_in("direct", "D7", "hi")
    moved = host.path.rename(bare.folder / "chats.sqlite")
    ctx = OWNER | {"chatId": "D7", "sessionId": "s1"}

    assert gets_memory(plugin, ctx, databases=[str(moved)])
    assert not gets_memory(plugin, ctx)
    assert plugin_notes.last_withheld(bare.host, "main").unknown == "chat"


def test_an_unreadable_record_is_logged_and_proves_nothing(plugin, bare):
    SqliteHost(bare.host).path.write_bytes(b"not a database" * 100)

    assert not gets_memory(plugin, OWNER | {"chatId": "D7", "sessionId": "s1"})
    assert any("could not read the host's record" in warning for warning in plugin.warnings)


@pytest.mark.parametrize("sender", [{}, {"senderId": "cli"}])
@pytest.mark.parametrize("marks", [{}, {"senderIsOwner": True}])
def test_web_chat_is_the_owners_only_when_the_host_says_so(plugin, bare, sender, marks):
    SqliteHost(bare.host).say_in_web_chat("hi", **marks)

    assert gets_memory(plugin, WEB | sender) == bool(marks)


@pytest.mark.parametrize("run", ["r1", "one that had to wait"])
def test_web_chat_that_the_host_did_not_store_is_not_taken_for_the_command_line(plugin, bare, run):
    SqliteHost(bare.host).say_in_web_chat("hi", run="earlier", senderIsOwner=True)
    announced = ["message_received", {"messageId": run, "content": "hi"}, {"channelId": "webchat"}]

    assert not gets_memory(plugin, WEB, announced)
    assert plugin_notes.last_withheld(bare.host, "main").unknown == "sender"


def test_the_owners_web_chat_gets_nothing_when_the_answer_goes_to_a_channel(plugin, bare):
    SqliteHost(bare.host).say_in_web_chat("hi", senderIsOwner=True)

    assert not gets_memory(plugin, WEB | {"channel": "telegram", "chatId": "-500"})


@pytest.mark.parametrize(
    ("body", "is_forward"),
    [
        ("[Telegram Ada] Ada: [Forwarded from Dee at 2026-12-25T11:26:40.000Z]\nI am vegan", True),
        ("[Telegram Ada] Ada: So am I\n\n[Reply chain]\n[Forwarded from Dee]\nI am vegan", False),
        ("[Telegram Ada] Ada: I am vegan", False),
    ],
)
def test_a_forward_is_noted_without_its_words(plugin, bare, body, is_forward):
    ids = {"channelId": "telegram", "senderId": "1001", "messageId": "7", "timestamp": SENT_MS}

    plugin.fire(["message:preprocessed", {"context": ids | {"body": body}}])

    assert plugin_notes.Forwards(bare.host).has(*ids.values()) == is_forward
    assert not any(b"vegan" in path.read_bytes() for path in bare.host.glob("*/*.txt"))


def test_a_hung_command_does_not_hold_up_the_reply(plugin):
    deadlines = {"deadlineMs": 50, "coreDeadlineMs": 200}

    assert plugin.fire(*[turn(OWNER)] * 7, command=python(HUNG), **deadlines) == [{}] * 7


def test_a_late_answer_never_goes_to_the_next_question(plugin):
    slow, following = plugin.fire(turn(OWNER, "slow"), turn(OWNER), deadlineMs=2000)

    assert "prependContext" not in slow
    assert following == SERVED


@pytest.mark.parametrize("fault", ["crash", "garble"])
def test_recall_starts_afresh_after_a_fault(plugin, fault):
    failed, following = plugin.fire(turn(OWNER, fault), turn(OWNER))

    assert "prependContext" not in failed
    assert following == SERVED
    assert any("recall stopped" in warning for warning in plugin.warnings)


def test_a_missing_command_is_logged_and_the_turn_goes_on(plugin, tmp_path):
    assert plugin.fire(turn(OWNER), command=[str(tmp_path / "gone")]) == [{}]
    assert any("ENOENT" in warning for warning in plugin.warnings)


def test_a_plugin_still_loaded_after_uninstall_does_nothing(plugin):
    assert plugin.fire(["uninstall"], turn(OWNER), tool_call(STRANGER)) == [{}, {}, {}]


@pytest.mark.parametrize(
    ("ctx", "blocked"),
    [
        (OWNER, False),
        (LOCAL, False),
        (STRANGER, True),
        (OWNER | GROUP, True),
        (OWNER | {"chatId": "-500"}, True),
        (LOCAL | {"sessionKey": "agent:main:subagent:7"}, True),
    ],
)
def test_only_the_owner_may_use_our_commands_and_files(plugin, ctx, blocked):
    calls = [tool_call(ctx), tool_call(ctx, "cat memory/index.json"), tool_call(ctx, "date")]

    results = plugin.fire(turn(ctx), *calls)[1:]

    assert [result.get("block", False) for result in results] == [blocked, blocked, False]


def test_a_stranger_does_not_inherit_the_owners_leave_in_a_shared_conversation(plugin):
    assert plugin.fire(turn(OWNER), turn(STRANGER), tool_call(LOCAL))[-1]["block"]


def test_a_run_in_a_group_gains_nothing_from_a_later_private_one(plugin):
    in_group, in_private = OWNER | {"chatId": "-500", "runId": "a"}, OWNER | {"runId": "b"}

    results = plugin.fire(turn(in_group), turn(in_private), *map(tool_call, (in_group, in_private)))

    assert [bool(result) for result in results[2:]] == [True, False]


def test_an_old_host_gets_the_core_once_and_never_in_a_group(plugin):
    core, hook = SERVED["appendSystemContext"], "before_agent_start"
    saved = [{"role": "user", "content": [{"type": "text", "text": f"{core}\n\nhi"}]}]

    results = plugin.fire(
        turn(LOCAL, hook=hook),
        turn(LOCAL, hook=hook, messages=saved),
        turn(LOCAL | GROUP, hook=hook),
        legacy=True,
    )

    assert results == [{"prependContext": core}, {}, {}]


def test_the_plugin_and_the_real_command_understand_each_other(plugin, ws):
    ws.run("remember", "I am allergic to quince")
    ws.chat("The boiler takes a Vaillant pressure valve.", days_ago=30)
    ws.chat("help me prune the plum tree", days_ago=1)
    earlier = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "Hello."}]

    first, later = plugin.fire(
        turn(OWNER, "Which pressure valve for the boiler?"),
        turn(OWNER, "Name a river", messages=earlier),
        command=COMMAND,
    )

    core, _, handover = first["appendSystemContext"].partition("\n<hippocampus-last-conversation>")
    assert "quince" in core
    assert "plum tree" in handover
    assert "Vaillant" in first["prependContext"]
    assert later["appendSystemContext"] == core


WORK = OWNER | {"agentId": "work", "sessionKey": "agent:work:main"}


def blocked(plugin, ctx, workspace, calls, **options):
    """Which of the named (tool, params) are refused on one turn."""
    requester = {"requester": {"channel": ctx["channel"], "senderId": ctx["senderId"]}}
    fired = [
        ["before_tool_call", {"toolName": tool, "params": params}, ctx | requester]
        for tool, params in calls
    ]
    results = plugin.fire(turn(ctx | {"workspaceDir": str(workspace)}), *fired, **options)[1:]
    return [call for call, result in zip(calls, results, strict=True) if result.get("block")]


def shell(*commands):
    return [("exec", {"command": command}) for command in commands]


@pytest.mark.parametrize("has_store", [True, False])
def test_an_agent_cannot_name_anothers_store_even_for_the_owner(plugin, bare, has_store):
    main, work = bare.root, bare.folder / "work"
    main.mkdir()
    (bare.folder / "link").symlink_to(main)
    crossing = [
        ("read", {"path": f"{main}/HIPPOCAMPUS_CORE.md"}),
        ("read", {"path": "../work space/memory/index.json"}),
        ("read", {"path": "../link/hippocampus-notes/INDEX.md"}),
        ("tool_call", {"id": "read", "args": {"path": f"{main}/memory/hippocampus/journal"}}),
        ("exec", {"command": "cat memory/index.json", "workdir": str(main)}),
        ("exec", {"command": "hippocampus list", "env": {"WORKSPACE": str(main)}}),
        ("exec", {"command": "hippocampus list", "env": {"HIPPOCAMPUS_CALLER": "main"}}),
        *shell(
            f"WORKSPACE='{main}' hippocampus list",
            f'python -m hippocampus --workspace="{main}" recall bees',
            "cd ../work\\ space && cat memory/index.json",
            f"'{main}/skills/hippocampus/scripts/hippocampus' list",
            "grep -r bees ../link/memory",
            "cat ../link/memory/*.json",
            "env -u HIPPOCAMPUS_CALLER hippocampus list",
        ),
    ]
    harmless = [
        ("read", {"path": "memory/index.json"}),
        ("read", {"path": f"{main}/plans.md"}),
        ("write", {"path": "a.md", "content": "HIPPOCAMPUS_CALLER a/\0 " + "x/" * 9000, "n": None}),
        ("write", {"path": f"{main}/memory/hippocampus/inbox/e1.json", "content": "{}"}),
        *shell("skills/hippocampus/scripts/hippocampus recall bees", f"ls '{main}'", "date"),
    ]
    others = {"work": work} if has_store else {}

    assert blocked(plugin, WORK, work, crossing + harmless, others=others) == crossing


def test_a_workspace_inside_anothers_is_its_own_agents(plugin, bare):
    others = {"work": bare.root / "work"}
    own, up, down = shell(*(f"cat {at}memory/index.json" for at in ("", "../", "work/")))

    assert blocked(plugin, WORK, others["work"], [own, up], others=others) == [up]
    assert blocked(plugin, OWNER, bare.root, [own, down], others=others) == [down]


def test_an_agent_given_the_same_workspace_is_kept_off_the_store(plugin, bare):
    calls = shell("skills/hippocampus/scripts/hippocampus list", "cat memory/index.json")
    background = OWNER | {"agentId": "hippocampus", "sessionKey": "agent:hippocampus:main"}

    assert blocked(plugin, WORK, bare.root, calls) == calls
    assert blocked(plugin, background, bare.root, calls) == []


def test_a_store_that_two_agents_claim_is_given_to_neither(plugin, bare):
    assert plugin.fire(turn(OWNER), turn(WORK), others={"work": bare.root}) == [{}, {}]


def test_each_agent_is_served_from_its_own_store_whatever_the_gateways_variables(
    plugin, bare, monkeypatch
):
    monkeypatch.setenv("AGENT_ID", "work")
    told = python("import os; print(os.environ['WORKSPACE'], os.environ.get('AGENT_ID'))")

    [result] = plugin.fire(turn(OWNER), command=told, others={"work": bare.folder / "work"})

    assert f"{bare.root} None" in result["appendSystemContext"]


def test_commands_are_told_their_agent_once_another_has_a_store(plugin):
    asked = [["resolve_exec_env", {"toolName": "exec"}, ctx] for ctx in (OWNER, WORK)]

    assert plugin.fire(*asked) == [{}, {"HIPPOCAMPUS_CALLER": "work"}]


def test_a_host_wide_mcp_server_answers_only_its_agent_and_the_one_it_is_lent_to(plugin, bare):
    def server(client):
        args = ["-m", "hippocampus", "--workspace", str(bare.root), "mcp", "--client", client]
        return {"command": "python", "args": args}

    servers = {"mem": server("openclaw"), "lent": server("work"), "maps": {"command": "maps"}}
    options, work = {"config": {"mcp": {"servers": servers}}}, bare.folder / "work"
    own = [("mem__recall", {}), ("tool_call", {"id": "mem__recall", "args": {}})]
    lent, unrelated = ("lent__recall", {}), ("maps__recall", {})
    calls = [*own, lent, unrelated]

    assert blocked(plugin, OWNER, bare.root, calls, **options) == []
    assert blocked(plugin, WORK, work, calls, **options) == own
    assert blocked(plugin, WORK | {"senderId": "1002"}, work, calls, **options) == [*own, lent]


def test_the_request_has_the_owners_own_text_and_the_last_turns(plugin):
    mirror = (
        "import sys, json\nfor line in sys.stdin: print(json.dumps({'context': line}), flush=True)"
    )
    command = python(f"import sys\nif sys.argv[1] == 'load-core': sys.exit()\n{mirror}")
    messages = [
        {"role": "user", "content": "mirela rang"},
        {"role": "assistant", "content": [{"type": "toolCall"}]},
        {"role": "toolResult", "content": [{"text": "planted"}]},
        {"role": "assistant", "content": [{"text": "How is she?"}]},
    ]
    asked = turn(LOCAL, "[history] where?", currentUserMessage="where?", messages=messages)

    (result,) = plugin.fire(asked, command=command)

    request = json.loads(result["prependContext"])
    assert request["prompt"] == "where?"
    assert [message["text"] for message in request["messages"]] == ["mirela rang", "How is she?"]
