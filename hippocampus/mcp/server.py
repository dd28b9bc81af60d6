"""Serves the tools on stdio, through the official SDK. `sharing.clients` decides everything."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, cast

import anyio
import msgspec
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from hippocampus.mcp import wire
from hippocampus.mcp.tools import INSTRUCTIONS, TOOLS, Tool, schema_of
from hippocampus.records.errors import HippocampusError
from hippocampus.records.version import __version__
from hippocampus.sharing.clients.client import Client, is_chat_host
from hippocampus.workspace import Context

# A refusal is held back this long, so that the rest of its batch arrives before it is sent.
_BURST_SECONDS = 0.2


class _Burst:
    """Calls that overlap were sent together, before any of them could have been refused."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._calls, self._began = 0, context.now()

    @contextmanager
    def joined(self) -> Iterator[datetime]:
        if not self._calls:
            self._began = self._context.now()
        self._calls += 1
        try:
            yield self._began
        finally:
            self._calls -= 1


def serve(context: Context, name: str | None, *, relayed: bool) -> None:
    """Serve until the client closes stdin. Meanwhile the SDK turns stray output to stderr."""

    async def run() -> None:
        server = build(context, name, relayed=relayed)

        async def refuse(error: types.JSONRPCError) -> None:
            await outgoing.send(SessionMessage(error))

        # The SDK only iterates over it.
        lines = cast("anyio.AsyncFile[str]", wire.messages(sys.stdin.buffer, refuse))
        async with stdio_server(lines) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def build(context: Context, name: str | None = None, *, relayed: bool = False) -> Server[Any]:
    """Build the server. Without a `name`, a client is known by the one in its handshake."""
    # One reader and one writer at a time: a write may wait for a job, and reads must not.
    lanes = {read_only: anyio.CapacityLimiter(1) for read_only in (True, False)}

    burst = _Burst(context)

    async def list_tools(
        request: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_declared(tool) for tool in TOOLS.values()])

    async def call_tool(
        request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        with burst.joined() as began:
            result = await answer(request, params, began)
            if result.is_error:
                await anyio.sleep(_BURST_SECONDS)
            return result

    async def answer(
        request: ServerRequestContext[Any], params: types.CallToolRequestParams, arrived: datetime
    ) -> types.CallToolResult:
        if not (tool := TOOLS.get(params.name)):
            raise MCPError(types.INVALID_PARAMS, f"No such tool. There are: {', '.join(TOOLS)}.")
        handshake = request.session.client_params
        claimed = handshake.client_info.name if handshake else ""
        try:
            client = Client(
                context,
                name or claimed,
                relayed=relayed or is_chat_host(claimed),
                arrived=arrived,
            )
            reply = await anyio.to_thread.run_sync(
                tool.call, client, params.arguments or {}, limiter=lanes[tool.read_only]
            )
        except HippocampusError as error:
            return _result(str(error))
        except (OSError, sqlite3.OperationalError) as error:
            context.console.notify(f"hippocampus: {tool.name} failed: {error}")
            return _result("The store's files could not be used. Run `hippocampus doctor`.")
        return _result(msgspec.json.encode(reply).decode(), reply)

    server: Server[Any] = Server(
        "hippocampus",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # The SDK's only default is its OpenTelemetry tracing.
    return server


def _declared(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=schema_of(tool.arguments),
        output_schema=schema_of(tool.reply),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=False,
            idempotent_hint=tool.read_only,
            open_world_hint=False,
        ),
    )


def _result(text: str, reply: msgspec.Struct | None = None) -> types.CallToolResult:
    """Wrap a reply. Without one the text is an error, which the model can pass on to the owner."""
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
    if reply is None:
        return types.CallToolResult(content=content, is_error=True)
    return types.CallToolResult(content=content, structured_content=msgspec.json.decode(text))
