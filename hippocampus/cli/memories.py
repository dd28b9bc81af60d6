"""Commands that read or change single memories."""

from typing import Annotated

from typer import Argument, Option

from hippocampus.cli.options import Json, MemoryId
from hippocampus.cli.terminal import context, report
from hippocampus.language.text import one_line
from hippocampus.memories import attribution, editing, topics
from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import Domain, Memory
from hippocampus.records.scores import band
from hippocampus.workspace import Context

_PROMOTIONS = {"owner": "accepted", "corroboration": "corroborated"}


def remember(
    text: Annotated[list[str], Argument(help="The fact, in a sentence.")],
    domain: Annotated[Domain | None, Option(case_sensitive=False, help="File it here.")] = None,
    as_json: Json = False,
) -> None:
    """Store a fact now. Example: hippocampus remember "I keep bees" """
    held = editing.remember(context(), " ".join(text), domain)
    report_memories(held, as_json=as_json)


def list_memories(
    every: Annotated[bool, Option("--all", help="Include every status.")] = False,
    as_json: Json = False,
) -> None:
    """List the active memories."""
    current = context()
    found, own = editing.listing(current, every_status=every), _own_agent(current)
    report_memories(found, as_json=as_json, with_cues=True, own=own)


def _own_agent(current: Context) -> str:
    """Name the store's agent. Damaged settings must not keep the owner from their memories."""
    try:
        return attribution.own_agent(current)
    except BadInputError as error:
        current.console.notify(str(error))
        return ""


def show(memory_id: MemoryId, as_json: Json = False) -> None:
    """Show a memory with its sources."""
    current = context()
    memory, own = editing.get(current, memory_id), _own_agent(current)
    lines = [
        line(memory),
        f"  {memory.domain}, {memory.category}; {band(memory.importance)} band; said "
        f"{memory.times_reinforced} time(s)",
        f"  first said {memory.created}, last used {memory.last_accessed}",
    ]
    if agents := memory.learned_by(own):
        lines.append(f"  learned by {' and '.join(agents)}")
    for source in memory.sources:
        when = f"{source.timestamp:%Y-%m-%d} " if source.timestamp else ""
        place = f"message {source.message} in {source.session}"
        role = " (context)" if source.supports else ""
        lines.append(f"  {when}{place}{role}: {one_line(source.quote)}")
    report(_as_json(memory, own), "\n".join(lines), as_json=as_json)


def edit(
    memory_id: MemoryId,
    text: Annotated[list[str], Argument(help="The memory as it should read.")],
    as_json: Json = False,
) -> None:
    """Correct a memory; the old wording stays in its history."""
    _report_one(editing.edit(context(), memory_id, " ".join(text)), as_json=as_json)


def pin(memory_id: MemoryId, as_json: Json = False) -> None:
    """Keep a memory in the core, whatever its importance."""
    _report_one(editing.set_pinned(context(), memory_id, pinned=True), as_json=as_json)


def unpin(memory_id: MemoryId, as_json: Json = False) -> None:
    """Let a pinned or standing memory fade like any other."""
    _report_one(editing.set_pinned(context(), memory_id, pinned=False), as_json=as_json)


def topic(
    name: Annotated[str | None, Argument(help="A topic; leave out to count them all.")] = None,
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="Memories to list under it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show topics, or give memories one. Example: hippocampus topic travel mem_012"""
    if name is None:
        found = topics.counts(context())
        lines = (f"{number:6,}  {one_line(one) or '(none)'}" for one, number in found.items())
        report(found, "\n".join(lines) or "No memories.", as_json=as_json)
    elif ids:
        report_memories(topics.assign(context(), name, ids), as_json=as_json)
    else:
        report_memories(topics.listing(context(), name), as_json=as_json)


def history(memory_id: MemoryId, as_json: Json = False) -> None:
    """Show every version of a fact, oldest first."""
    versions = editing.history(context(), memory_id)
    text = "\n".join(f"{memory.last_said:%Y-%m-%d}  {line(memory)}" for memory in versions)
    report([memory.as_json() for memory in versions], text, as_json=as_json)


def line(memory: Memory) -> str:
    marks = {
        "pinned": memory.pinned,
        "standing": memory.standing,
        "agent's words": memory.voice == "agent",
    }
    labels: list[str] = (
        [memory.status] if memory.status != "active" else [name for name, on in marks.items() if on]
    )
    if memory.voice == "peer":
        labels += [_PROMOTIONS[memory.promoted_by]] if memory.promoted_by else []
        labels.append(f"from {' and '.join(memory.proposers) or 'another agent'}")
    if agents := memory.learned_by():
        labels.append(f"learned by {one_line(' and '.join(agents))}")
    suffix = f"  [{', '.join(labels)}]" if labels else ""
    return f"{memory.id}  {memory.importance:.2f}  {one_line(memory.content)}{suffix}"


def report_memories(
    found: list[Memory], *, as_json: bool, with_cues: bool = False, own: str = ""
) -> None:
    text = "" if as_json else "\n".join(map(line, found)) or "No memories."
    report([_as_json(m, own, with_cues=with_cues) for m in found if as_json], text, as_json=as_json)


def _as_json(memory: Memory, own: str, *, with_cues: bool = False) -> dict[str, object]:
    agents = memory.learned_by(own)
    return memory.as_json(with_cues=with_cues) | ({"learnedBy": agents} if agents else {})


def _report_one(memory: Memory, *, as_json: bool) -> None:
    report(memory.as_json(), line(memory), as_json=as_json)
