"""Makes a conversation's store larger with the turns of other conversations."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from benchmarks.peers.adapters.protocol import Message

Chat = dict[str, Any]


def enlarged(chat: Chat, others: list[Chat], times: int) -> Chat:
    """Return the chat with so many times its turns, and the same questions and evidence."""
    added = islice(_turns(others), (times - 1) * len(chat["messages"]))
    return chat | {"messages": [*chat["messages"], *added]}


def _turns(chats: list[Chat]) -> Iterator[Message]:
    """Go round the chats, renaming the speakers so that no cache has seen a turn before."""
    for lap in count(1):
        for number, chat in enumerate(chats):
            for message in chat["messages"]:
                own = {name: f"{lap}-{number}-{message[name]}" for name in ("id", "session")}
                yield message | own | {"speaker": f"{message.get('speaker', 'Someone')} {lap}"}
