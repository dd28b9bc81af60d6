"""The systems that are compared, and the commands that drive each."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from benchmarks.peers.adapters.protocol import TOP

Argv = list[str]

# Everyone runs the model on the same engine. MemPalace does not work with tokenizers 1.
_ENGINE = ("onnxruntime==1.32.0", "tokenizers==0.23.3")
_FASTEMBED = ("fastembed==0.10.0", *_ENGINE)
_BM25S = "bm25s==0.3.17"
_MEM0 = ("mem0ai==2.2.1", "qdrant-client==1.21.0", _BM25S, *_FASTEMBED)
ENVIRONMENTS = {
    "mem0": _MEM0,
    "mem0-postgres": (*_MEM0, "psycopg[binary,pool]==3.3.11"),
    "mem0-spacy": (*_MEM0, "spacy==3.8.21"),
    "mempalace": ("mempalace==3.11.0", "chromadb==1.5.9", *_ENGINE),
    "bm25": (_BM25S, "pystemmer==3.1.0"),
}


def interpreter(environment: Path) -> Path:
    return environment / "bin" / "python"


@dataclass(frozen=True)
class System:
    """Another system, behind the command line of adapters/protocol.py."""

    key: str
    name: str
    # Our aims are set against the best figure of any peer. The limit finds nothing.
    role: Literal["ours", "peer", "reference", "limit"]
    adapter: str = ""
    environment: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)

    def program(self, cache: Path) -> Argv:
        python = interpreter(cache / self.environment) if self.environment else sys.executable
        return [str(python), "-m", f"benchmarks.peers.adapters.{self.adapter}"]

    def create(self) -> Argv:
        return ["create"]

    def ingest(self, chat: Path) -> list[Argv]:
        return [["ingest", str(chat)]]

    def ask(self, question: str) -> Argv:
        return ["ask", question]

    def serve(self) -> Argv:
        return ["serve"]

    def delete(self, ids: list[str]) -> list[Argv]:
        return [["delete", *ids]]

    def cited(self, answer: Any) -> list[str]:
        return list(answer)


class Hippocampus(System):
    """Driven through its own command line, as a user would."""

    _FLAGS = ("--json", "--peek", "--top", str(TOP))

    def program(self, cache: Path) -> Argv:
        return [sys.executable, "-m", "hippocampus"]

    def create(self) -> Argv:
        return ["install", "--yes", "--standalone"]

    def ingest(self, chat: Path) -> list[Argv]:
        return [["import", str(chat)], ["encode", "--no-llm"]]

    def ask(self, question: str) -> Argv:
        return ["recall", *self._FLAGS, question]

    def serve(self) -> Argv:
        return ["recall", *self._FLAGS, "--batch"]

    def delete(self, ids: list[str]) -> list[Argv]:
        return [["forget", id, "--yes"] for id in ids]

    def cited(self, answer: Any) -> list[str]:
        return [source["message"] for result in answer["results"] for source in result["sources"]]


_TUNED = {
    "PEERS_TUNED": "1",
    "MEMPALACE_BACKEND": "sqlite_exact",
    "MEMPALACE_LANG": "en",
    "MEMPALACE_EMBEDDING_THREADS": "0",  # Every core, rather than half.
}
OURS = Hippocampus("hippocampus", "hippocampus", "ours")
SYSTEMS = (
    OURS,
    System("mem0", "mem0", "peer", "mem0", "mem0"),
    System("mem0-spacy", "mem0 with spaCy", "peer", "mem0", "mem0-spacy"),
    System("mempalace", "MemPalace", "peer", "mempalace", "mempalace"),
    System("mempalace-tuned", "MemPalace, tuned", "peer", "mempalace", "mempalace", _TUNED),
    System("bm25", "BM25 (bm25s)", "reference", "bm25", "bm25"),
    System("model", "The model alone", "limit", "model_alone"),
)
