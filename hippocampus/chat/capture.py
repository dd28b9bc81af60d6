"""Capture at the moments that the plugin picks, with the host's model in its own process."""

import math

from msgspec import Struct

from hippocampus.chat.session import Answer, Session
from hippocampus.erasure import erase
from hippocampus.memories import encode
from hippocampus.models import chat
from hippocampus.records.filters import TurnFilter
from hippocampus.records.selection import of_turns
from hippocampus.storage.parsing import parse_record
from hippocampus.writer import changing


class Capture(Struct):
    # The host lets the plugin call this agent's model.
    lends_model: bool = False


class Deleted(Struct):
    session: str


class _Completion(Struct):
    text: str = ""
    tokens: int = 0
    # The host's code for a failure. Its message stays behind, since it can quote the prompt.
    failure: str = ""


class PluginModel:
    """The agent's model, which the plugin calls for us inside the gateway."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def ask(self, instructions: str, task: str, room: int) -> chat.Answer:
        seconds = self._session.context.settings().model_timeout
        self._session.send(
            {"ask": {"instructions": instructions, "task": task, "seconds": seconds}}
        )
        line = next(self._session.lines, '{"failure": "the gateway stopped"}')
        completion = parse_record(line.encode(), "The plugin's answer", _Completion)
        if completion.failure:
            # One call tells as much as three would, and the next quiet moment tries again.
            raise chat.UnavailableError(
                f"the agent's model gave no answer ({completion.failure}); check its key and "
                "quota with /status",
                retry_after=math.inf,
            )
        return chat.Answer(completion.text, completion.tokens)


def capture(session: Session, request: Capture) -> Answer:
    context = session.context
    if not context.is_capturing():
        return {}
    context.host_model = PluginModel(session) if request.lends_model else None
    return {"text": encode.encode(context).summary()}


def drop_conversation(session: Session, request: Deleted) -> Answer:
    """Erase a deleted conversation from its first unread message on. What was learned stays."""
    context = session.context
    context.require_store()
    session.close()
    with changing(context) as transaction:
        turns = list(context.store.journal.turns(TurnFilter(session=request.session)))
        waiting = transaction.state.everything_waiting()
        unread = [t.timestamp for t in turns if t.ref in waiting and not waiting[t.ref].again]
        if unread:
            first = min(unread)
            selection = of_turns("session", {t.ref for t in turns if t.timestamp >= first})
            erase.carry_out(transaction, selection, erase.plan(transaction, selection))
    return {}
