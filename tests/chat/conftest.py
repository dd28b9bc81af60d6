import json

import pytest

from tests.support.fake_openclaw import FakeHost
from tests.support.transcripts import SqliteHost


class Chat:
    """Speaks to the warm process as the plugin does. Each call is one process."""

    def __init__(self, ws):
        self.ws = ws

    def ask(self, *requests):
        lines = "".join(f"{json.dumps(request)}\n" for request in requests)
        printed = self.ws.run("recall", "--batch", "--json", "--hook", stdin=lines).out
        return [json.loads(line) for line in printed.splitlines()]

    def type(self, *texts, **fields):
        """What the owner reads after each `/memory TEXT`."""
        answers = self.ask(*({"action": "command", "text": text, **fields} for text in texts))
        return [answer.get("text") or answer["error"] for answer in answers]

    def memory(self, text="", **fields):
        return self.type(text, **fields)[0]

    def tool(self, name, **arguments):
        (answer,) = self.ask({"action": "tool", "name": name, "arguments": arguments})
        return answer.get("text") or f"Error: {answer['error']}"


@pytest.fixture
def fresh(bare, monkeypatch):
    """A host with conversations, in which nothing is set up yet."""
    chat = Chat(bare)
    chat.transcripts = SqliteHost(bare.host)
    chat.host = FakeHost(bare.host, bare.root, monkeypatch)
    chat.host.configure(commands={"ownerAllowFrom": ["telegram:1001"]})
    return chat


@pytest.fixture
def chat(fresh):
    fresh.ws.run("install", "--yes", "--no-cron")
    return fresh
