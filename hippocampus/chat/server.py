"""The warm process: one line of JSON in, one out. docs/internals/plugin.md has the protocol."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import import_module
from math import inf
from typing import get_type_hints

from msgspec import Struct

from hippocampus.chat import health
from hippocampus.chat.session import Answer, Session
from hippocampus.memories import injection
from hippocampus.records.errors import BadInputError, HippocampusError, LockedError, RefusedError
from hippocampus.storage import hurry
from hippocampus.storage.parsing import parse_record
from hippocampus.workspace import Context

# Each is MODULE.NAME in this package, imported on use so that a turn waits for none of them.
# It takes the session and a `request`, whose annotation says how to parse the line.
_ACTIONS = {
    "tool": "tools.call",
    "preview": "tools.preview_forget",
    "command": "commands.run",
    "job": "jobs.context_for",
    "capture": "capture.capture",
    "deleted": "capture.drop_conversation",
    "set_up": "setup.set_up",
}
# Of the 1.5 s that the plugin gives a turn, unless that starts the process.
_SECONDS_FOR_A_SERVER = 1.0
# The rest read or change the whole store, so the plugin sends them as the store's own agent.
_FOR_BORROWERS = ("tool", "preview", "command", "job")
_LABEL = "The plugin's request"
_PAUSED = (
    "<hippocampus-notice>\nThe owner has paused memory, so nothing said now is remembered. "
    "Do not promise to remember it, or write it in a note. /memory resume ends the pause.\n"
    "</hippocampus-notice>"
)


class _Envelope(Struct):
    action: str = "turn"


def serve(context: Context, lines: Iterator[str]) -> None:
    """Answer each request with one line, even a failed one, or later answers would go astray."""
    with closing(Session(context, lines)) as session:
        for number, line in enumerate(lines):
            answer: Answer = {"context": ""}
            failure = None
            try:
                _dispatch(session, line.encode(), answer, is_first=not number)
            except (HippocampusError, OSError, sqlite3.OperationalError) as error:
                context.console.notify(str(error))
                failure = error
                answer["error"] = health.explained(error)
            if problems := health.problems(context, failure):
                answer["problems"] = problems
            session.send(answer)


def _dispatch(session: Session, line: bytes, answer: Answer, *, is_first: bool) -> None:
    action = parse_record(line, _LABEL, _Envelope).action
    if action == "turn":
        with hurry.within(inf if is_first else _SECONDS_FOR_A_SERVER):
            _turn(session, parse_record(line, _LABEL, injection.Request), answer)
        return
    if action not in _ACTIONS:
        raise BadInputError("The plugin is newer than the program. Run `hippocampus update`.")
    if (agent := session.context.borrower) and action not in _FOR_BORROWERS:
        raise RefusedError(f"That is for the agent that has this memory, not for {agent!r}.")
    module, _, name = _ACTIONS[action].partition(".")
    handler: Callable[..., Answer] = getattr(import_module(f"hippocampus.chat.{module}"), name)
    answer |= handler(session, parse_record(line, _LABEL, get_type_hints(handler)["request"]))


def _turn(session: Session, request: injection.Request, answer: Answer) -> None:
    context = session.context
    try:
        block = injection.block_for(context, session.recaller, request)
        paused = _PAUSED if context.consent().resting_since else ""
        answer["context"] = "\n".join(filter(None, [block, paused]))
        if request.opening:
            answer["handover"] = injection.handover_for(context, session.recaller, request)
    except LockedError:  # The core block tells the agent.
        injection.record_turn(context, [])
