"""Forgets each memory of each life in turn, on a copy of its store, and counts what went.

    python -m benchmarks.erasure SHARED [--facts] [--show]

The memories are those that the rules make. With --facts they are the life's labelled facts, each
citing the first turn that states it. `erasure_labels.json` says which turns state each one, and
which only ask about it or state a part. It is model-labelled, and holds nothing but ids.
"""

import argparse
import json
import runpy
import shutil
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from hippocampus import Hippocampus
from hippocampus.records.filters import TurnFilter
from hippocampus.storage.store import WorkspaceStore

LABELS = Path(__file__).with_name("erasure_labels.json")


def journal(workspace: Path) -> dict[str, dict[str, str]]:
    """Return the stored turns by message id, each with the id that a receipt would name."""
    turns = WorkspaceStore(workspace).journal.turns(TurnFilter())
    return {turn.id: msgspec.to_builtins(turn) | {"ref": turn.ref} for turn in turns}


def plant(workspace: Path, facts: dict[str, tuple[str, str]]) -> None:
    """Make each (text, message id) a memory."""
    turns, path = journal(workspace), workspace / "memory" / "index.json"
    index = json.loads(path.read_bytes())
    index["memories"] = []
    for name, (text, message) in facts.items():
        turn = turns[message]
        source = {"message": message, "turn": turn["ref"], "quote": turn["text"]}
        source |= {"session": turn["session"], "timestamp": turn["timestamp"]}
        index["memories"].append(
            {"id": name, "content": text, "importance": 0.8, "sources": [source]}
        )
    path.write_text(json.dumps(index), "utf-8")


def trials(workspace: Path, labels: dict[str, Any], *, facts: bool) -> Iterator[tuple[str, Any]]:
    """Yield each memory's id and label. The rules' memories are known by where they were said."""
    seen: Counter[str] = Counter()
    for memory in json.loads((workspace / "memory" / "index.json").read_bytes())["memories"]:
        message = memory["sources"][0]["message"]
        seen[message] += 1
        name = memory["id"] if facts else f"{message}#{seen[message]}"
        if name not in labels:
            raise SystemExit(f"{name} has no label in {LABELS.name}: {memory['content']}")
        yield memory["id"], labels[name]


def score(workspace: Path, memory_id: str, label: Any, tally: Counter[str]) -> Iterator[str]:
    """Forget one memory on a copy, and yield each fault."""
    before, copy = journal(workspace), workspace.with_name("copy")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(workspace, copy)
    with Hippocampus(copy) as store:
        versions = store.history(memory_id)
        text = next(version.content for version in versions if version.id == memory_id)
        receipt = store.forget(memory_id)
    after = journal(copy)
    cited = {s.message for m in versions if m.id in receipt.memories for s in m.sources}
    meant, is_answering = {*label["states"], *label["related"], *cited}, False
    tally.update(memories=1, named=len(receipt.left))
    for message, turn in before.items():
        is_reply = turn["voice"] == "agent" and is_answering
        if turn["voice"] != "agent":
            is_answering = message in meant and message not in after
        if message in label["states"]:
            is_named = turn["ref"] in receipt.left
            outcome = (
                "erased" if message not in after else "left and named" if is_named else "unnamed"
            )
            tally[f"{'cited' if message in cited else 'restating'}: {outcome}"] += 1
            if outcome == "unnamed":
                yield f"unnamed: {text} <- {turn['text']}"
        elif message not in after:
            kind = "related" if message in meant else "replies" if is_reply else "unrelated"
            tally[f"{kind} erased"] += 1
            if kind == "unrelated":
                yield f"unrelated: {text} <- {turn['text']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--facts", action="store_true")
    parser.add_argument("--show", action="store_true", help="print every fault")
    args = parser.parse_args()
    lives = runpy.run_path(str(args.shared / "tools" / "lives.py"))
    tally: Counter[str] = Counter()
    for name, labels in json.loads(LABELS.read_bytes()).items():
        life = tomllib.loads((args.shared / "lives" / f"{name}.toml").read_text("utf-8"))
        with tempfile.TemporaryDirectory() as scratch:
            folder, workspace = Path(scratch), Path(scratch, "ws")
            lives["prepare"](life, folder)
            lives["call"](folder, "encode", "--whole", "--no-llm")
            if args.facts:
                stated = {
                    f"fact_{n}": (lives["dated"](fact["text"]), label["states"][0])
                    for n, fact in enumerate(life["fact"])
                    if (label := labels.get(f"fact_{n}"))
                }
                plant(workspace, stated)
                lives["call"](folder, "encode", "--no-llm")
            for memory_id, label in list(trials(workspace, labels, facts=args.facts)):
                faults = list(score(workspace, memory_id, label, tally))
                if args.show and faults:
                    print(*faults, sep="\n", flush=True)
    print(json.dumps(dict(sorted(tally.items()))))


if __name__ == "__main__":
    main()
