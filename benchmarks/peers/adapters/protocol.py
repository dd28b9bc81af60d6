"""The command line that every adapter has. The store is the current folder.

create | ingest FILE | delete ID...    print nothing
ask QUESTION                           prints the ids of the best messages as a JSON list
serve                                  does so for each line of stdin
"""

import json
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

TOP = 10
Message = dict[str, str]


class Adapter(ABC):
    @abstractmethod
    def create(self) -> None:
        """Makes the empty store."""

    @abstractmethod
    def ingest(self, messages: list[Message]) -> None:
        """Returns when every message can be found."""

    @abstractmethod
    def search(self, question: str) -> list[str]: ...

    @abstractmethod
    def delete(self, ids: list[str]) -> None: ...

    def serve(self, questions: Iterable[str]) -> Iterator[list[str]]:
        return map(self.search, questions)

    def close(self) -> None:  # noqa: B027  Most have nothing to release.
        pass


def spoken(message: Message) -> str:
    """Questions name the speaker, and the other systems search only text."""
    return f"{message['speaker']}: {message['text']}" if "speaker" in message else message["text"]


def model_folder() -> Path:
    return Path(os.environ["PEERS_MODEL"])


def main(make: Callable[[], Adapter]) -> None:
    verb, *args = sys.argv[1:]
    del sys.argv[1:]  # MemPalace parses it when imported.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints is no answer.
    with answers, closing(make()) as adapter:
        match verb:
            case "create":
                adapter.create()
            case "ingest":
                adapter.ingest([json.loads(x) for x in Path(args[0]).read_bytes().splitlines()])
            case "delete":
                adapter.delete(args)
            case "ask":
                print(json.dumps(adapter.search(args[0])), file=answers, flush=True)
            case "serve":
                for ids in adapter.serve(line.strip() for line in sys.stdin):
                    print(json.dumps(ids), file=answers, flush=True)
            case _:
                sys.exit(__doc__)
