"""How often the per-turn block holds a question's evidence.

    python -m benchmarks.block DATA/locomo

A message counts as being in the block when part of it is quoted, or a memory made of it.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.labelled import conversations, store_of
from hippocampus.memories import injection
from hippocampus.memories.recall import Recaller
from hippocampus.records.filters import TurnFilter
from hippocampus.workspace import Context


def messages_by_id(context: Context) -> dict[str, set[str]]:
    memories = context.store.index(context.today()).memories
    turns = context.store.journal.turns(TurnFilter())
    cited = {memory.id: {source.message for source in memory.sources} for memory in memories}
    return cited | {turn.ref: {turn.id} for turn in turns}


def main() -> None:
    some, every, chars = [], [], []
    for chat in conversations(Path(sys.argv[1])):
        with tempfile.TemporaryDirectory() as scratch:
            context = store_of(chat["messages"], Path(scratch))
            recaller, messages = Recaller(context), messages_by_id(context)
            for question in chat["questions"]:
                block = injection.block_for(context, recaller, injection.Request(question["text"]))
                last = injection.last(context) if block else None
                shown = {m for added in (last.added if last else ()) for m in messages[added.id]}
                some.append(not shown.isdisjoint(question["evidence"]))
                every.append(shown.issuperset(question["evidence"]))
                chars.append(len(block))
    figures = {"some evidence": mean(some), "all evidence": mean(every), "chars": mean(chars)}
    print(json.dumps({name: round(figure, 3) for name, figure in figures.items()}))


if __name__ == "__main__":
    main()
