"""Which agent learned a memory."""

from msgspec.structs import replace

from hippocampus.openclaw import store_owner
from hippocampus.records.index import Index
from hippocampus.workspace import Context


def own_agent(context: Context) -> str:
    """Return the agent that learned whatever names no other. A standalone store has none."""
    return store_owner.installed_for(context.settings()) or ""


def stamp(index: Index, label: str) -> None:
    """Name the store's own agent in its memories, which can then join another's."""
    for memory in index.memories:
        memory.sources = [replace(one, agent=one.agent or label) for one in memory.sources]
