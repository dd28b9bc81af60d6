"""What the benchmarks on labelled conversations share."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hippocampus.admin import install
from hippocampus.memories import encode
from hippocampus.transfer import importing
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Context


def conversations(folder: Path) -> Iterator[dict[str, Any]]:
    for path in sorted(folder.glob("*.json.gz")):
        yield json.loads(gzip.decompress(path.read_bytes()))


def empty_store(workspace: Path) -> Context:
    context = open_workspace(workspace)
    install.install(context, install.InstallOptions(yes=True, standalone=True))
    return context


def store_of(messages: list[dict[str, Any]], workspace: Path) -> Context:
    context = empty_store(workspace)
    chat = workspace / "chat.jsonl"
    chat.write_text("".join(json.dumps(message) + "\n" for message in messages), "utf-8")
    importing.import_chat(context, chat)
    encode.encode(context, no_llm=True, read_host=False)
    return context
