"""The official client against our server."""

import io
import json
import os
import shlex
import subprocess
import sys
import tomllib
from importlib.metadata import PackageNotFoundError

import anyio
import pytest

from hippocampus.records.errors import RefusedError
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Context
from tests.support.workspace import ROOT, absent

READERS = ["recall", "get", "list", "context", "diary", "agenda", "status", "verify"]
CALLS = {
    "recall": {"query": "Do I keep bees?"},
    "get": {"id": "mem_001"},
    "list": {},
    "context": {},
    "diary": {"week": True},
    "agenda": {},
    "status": {},
    "verify": {},
    "propose": {"content": "Project Atlas uses Postgres", "confidence": 0.9},
    "remember": {"text": "User plays the theremin"},
}


@pytest.fixture
def sdk():
    try:
        import mcp
    except ImportError:
        absent("the mcp extra is not installed")
    return mcp


@pytest.fixture
def connect(sdk):
    """Runs a conversation with a server in this process."""
    from hippocampus.mcp.server import build

    def run(conversation, *, name=None, claims="editor", mode="auto"):
        async def connected():
            info = sdk.types.Implementation(name=claims, version="1")
            async with sdk.Client(
                build(open_workspace(), name), client_info=info, mode=mode
            ) as client:
                return await conversation(client)

        return anyio.run(connected)

    return run


async def error_of(client, tool, arguments=None):
    result = await client.call_tool(tool, CALLS[tool] if arguments is None else arguments)
    assert result.is_error
    return result.content[0].text


@pytest.mark.server
def test_the_official_client_drives_every_tool_over_stdio(ws, sdk, tmp_path):
    ws.run("remember", "I keep bees")
    (snippet,) = ws.json("mcp", "--print-config", "cursor")
    server = json.loads(snippet["text"])["mcpServers"]["hippocampus"]
    parameters = sdk.StdioServerParameters(
        command=server["command"],
        args=server["args"],
        env=server["env"] | {"PYTHONPATH": str(ROOT)},
    )
    strays = []

    async def on_message(message):
        strays.append(message)

    async def conversation(errors):
        transport = sdk.stdio_client(parameters, errlog=errors)
        async with sdk.Client(transport, mode="legacy", message_handler=on_message) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == list(CALLS)
            for tool in CALLS:
                assert snippet["grant"] in await error_of(client, tool)

            ws.run(*shlex.split(snippet["grant"])[1:], "--trusted")
            replies = {}

            async def call(key, tool):
                # The client checks each reply against the tool's output schema.
                result = await client.call_tool(tool, CALLS[tool])
                assert json.loads(result.content[0].text) == result.structured_content
                replies[key] = result.structured_content

            for tool in CALLS:
                await call(tool, tool)
            async with anyio.create_task_group() as together:
                for number, tool in enumerate(["recall", "remember", "recall", "propose"] * 2):
                    together.start_soon(call, number, tool)

            with pytest.raises(sdk.MCPError, match="limit of 1 MiB"):
                await client.call_tool("remember", {"text": "long " * 2**20})

            ws.run("consent", "revoke", "share", "--client", "cursor")
            assert "revoked" in await error_of(client, "recall")
            return replies

    with open(tmp_path / "stderr", "w") as errors:
        replies = anyio.run(conversation, errors)

    best = replies["recall"]["results"][0]
    assert (replies["recall"]["status"], best["content"]) == ("found", "User keeps bees")
    assert best["step"] in ("meaning", "exact")
    assert replies["get"]["memory"]["sources"][0]["quote"] == "I keep bees"
    assert [memory["id"] for memory in replies["list"]["memories"]] == ["mem_001"]
    assert "- User keeps bees" in replies["context"]["text"]
    assert (replies["status"]["client"], replies["status"]["memories"]) == ("cursor", 1)
    assert replies["verify"]["whole"]
    assert (replies["propose"]["status"], replies["remember"]["status"]) == ("accepted", "stored")
    assert [replies[n]["status"] for n in range(8)] == ["found", "stored", "found", "accepted"] * 2
    assert ws.contents() == ["User keeps bees", "User plays the theremin"]
    assert ws.contents("proposed") == ["Project Atlas uses Postgres"]
    # A notice was printed, and none of it reached the protocol's stream.
    assert "no embedding model" in (tmp_path / "stderr").read_text()
    assert strays == []


@pytest.mark.parametrize(
    ("start", "end", "request_id"),
    [
        ('{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"x":"', '"}}', 7),
        ('{"method":"tools/call","params":{"id":1,"x":"', '"},"jsonrpc":"2.0","id":"a-1"}', "a-1"),
        ('{"method":"notifications/x","params":{"x":"', '","id":3}}', None),
    ],
)
def test_a_message_over_the_limit_is_refused_by_its_id_and_the_next_is_read(
    sdk, start, end, request_id
):
    from hippocampus.mcp import wire

    longest = "x" * wire.MAX_MESSAGE_BYTES + "\n"
    stream = io.BytesIO(f"{longest}{start}{'x' * 3 * 2**20}{end}\nnext\n".encode())
    refusals = []

    async def refuse(error):
        refusals.append(error)

    async def read():
        return [line async for line in wire.messages(stream, refuse)]

    assert anyio.run(read) == [longest, "next\n"]
    assert [refusal.id for refusal in refusals] == [request_id]


def test_tools_are_typed_honestly_annotated_and_teach_the_chain(bare, connect):
    tools = {tool.name: tool for tool in connect(lambda client: client.list_tools()).tools}

    assert [name for name, tool in tools.items() if tool.annotations.read_only_hint] == READERS
    for tool in tools.values():
        assert tool.input_schema["type"] == tool.output_schema["type"] == "object"
        assert "$ref" not in json.dumps([tool.input_schema, tool.output_schema])
    for name in ("recall", "context"):
        steps = ["this conversation", "`context`", "`recall`", "I have no record of that"]
        places = [tools[name].description.index(step) for step in steps]
        assert places == sorted(places)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_flag_names_the_client_and_otherwise_the_handshake_does(ws, connect, mode):
    ws.run("consent", "grant", "share", "--client", "Visual Studio Code")

    def status(name):
        options = {"name": name, "claims": "Visual Studio Code", "mode": mode}
        return connect(lambda client: client.call_tool("status"), **options)

    assert status(None).structured_content["client"] == "visual-studio-code"
    assert "--client another`" in status("another").content[0].text


@pytest.mark.parametrize(("claims", "notes"), [("editor", 2), ("openclaw-bundle-mcp", 0)])
def test_calls_from_the_chat_host_never_count_as_harm(ws, connect, monkeypatch, claims, notes):
    noted = []
    monkeypatch.setattr(
        "hippocampus.memories.tamper_events.note", lambda context, harm: noted.append(harm)
    )
    ws.run("consent", "grant", "share", "--client", "helper")
    ws.run("consent", "revoke", "share")

    async def insist(client):
        for _ in range(3):
            await error_of(client, "list")

    connect(insist, name="helper", claims=claims)

    assert noted == ["revoked client"] * notes


def test_a_batch_sent_before_the_first_refusal_is_no_retry(ws, connect, monkeypatch):
    noted = []
    monkeypatch.setattr(
        "hippocampus.memories.tamper_events.note", lambda context, harm: noted.append(harm)
    )
    ws.run("consent", "grant", "share", "--client", "editor")
    ws.run("consent", "revoke", "share")

    async def batch(client):
        async with anyio.create_task_group() as calls:
            for _ in range(4):
                calls.start_soon(error_of, client, "list")

    connect(batch)

    assert noted == []


def test_bad_calls_get_a_reason_and_the_connection_goes_on(ws, sdk, connect):
    ws.run("consent", "grant", "share", "--client", "editor")

    async def conversation(client):
        assert "`query`" in await error_of(client, "recall", {})
        assert "$.top" in await error_of(client, "recall", {"query": "bees", "top": 0})
        assert "$.domain" in await error_of(client, "list", {"domain": "work"})
        assert "`client`" in await error_of(client, "list", {"client": "another"})
        assert len(await error_of(client, "recall", {"query": "bees " * 200_000})) < 300
        assert "low_confidence" in await error_of(
            client, "propose", CALLS["propose"] | {"confidence": 0.5}
        )
        for name in ("seal", "forget", "consent", "_room"):
            with pytest.raises(sdk.MCPError, match="No such tool"):
                await client.call_tool(name)
        return await client.call_tool("recall", {"query": "bees", "top": "3", "domain": None})

    assert connect(conversation).structured_content["status"] == "no_record"


def test_a_missing_or_locked_store_is_reported_call_by_call(bare, connect, monkeypatch):
    def locked(self):
        raise RefusedError("The store is locked.")

    async def conversation(client):
        assert "hippocampus install" in await error_of(client, "status")
        bare.run("install", "--yes", "--standalone")
        bare.run("consent", "grant", "share", "--client", "editor", "--trusted")
        with monkeypatch.context() as patched:
            patched.setattr(Context, "require_store", locked)
            assert {await error_of(client, tool) for tool in CALLS} == {"The store is locked."}
        assert not (await client.call_tool("list")).is_error

    connect(conversation)


def test_every_snippet_carries_an_awkward_workspace_whole(bare, monkeypatch):
    workspace = str(bare.folder / 'Zoë\'s  "notes" $HOME `id` \\ 🐝')
    monkeypatch.setenv("WORKSPACE", workspace)

    def last_word(command):
        words = f'set -- {command}; for word; do :; done; printf %s "$word"'
        if os.name == "nt":
            return shlex.split(command)[-1]
        return subprocess.run(["sh", "-c", words], capture_output=True, check=True).stdout

    def printed(program):
        return bare.run("mcp", "--print-config", program).out.strip()

    servers = {
        "claude-code": json.loads(last_word(printed("claude-code"))),
        "codex": tomllib.loads(printed("codex"))["mcp_servers"]["hippocampus"],
        "cursor": json.loads(printed("cursor"))["mcpServers"]["hippocampus"],
        "openclaw": json.loads(last_word(printed("openclaw"))),
    }

    for program, server in servers.items():
        assert (server["command"], server["env"]["WORKSPACE"]) == (sys.executable, workspace)
        assert server["args"][3:6] == ["mcp", "--client", program]
        assert ("--relayed" in server["args"]) == (program == "openclaw")
    assert "nothing of who is asking" in bare.run("mcp", "--print-config", "OpenClaw").err
    everything = bare.run("mcp", "--print-config").out
    assert all(printed(program) in everything for program in servers)


def test_without_the_sdk_it_says_how_to_get_it_and_still_prints_snippets(ws, monkeypatch):
    def missing(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr("hippocampus.cli.mcp.version", missing)

    assert 'pip install ".[mcp]"' in ws.run("mcp", code=1).err
    assert "[mcp_servers.hippocampus]" in ws.run("mcp", "--print-config").out


def test_neither_the_snippets_nor_the_rules_import_the_sdk():
    modules = "hippocampus.cli.mcp, hippocampus.sharing.clients.client"
    code = f"import sys; sys.modules['mcp'] = None; import {modules}"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
