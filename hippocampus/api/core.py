"""The core memories: printed at session start, and written to `HIPPOCAMPUS_CORE.md`."""

from collections.abc import Sequence
from dataclasses import dataclass

from hippocampus.api.context import Context
from hippocampus.core.errors import BusyError
from hippocampus.core.memory import Index, Memory
from hippocampus.core.scores import CORE
from hippocampus.store import files, freshness
from hippocampus.views import core_block


@dataclass(frozen=True)
class Core:
    text: str
    memories: list[Memory]
    left_out: int


def load(
    context: Context,
    threshold: float = CORE,
    *,
    places: Sequence[str] = (),
    unknown_sender: bool = False,
) -> Core:
    """`unknown_sender` is for a host that cannot say who is asking."""
    context.require_store()
    if unknown_sender and context.others_can_reach() and not context.settings().share_core:
        return Core("", [], 0)
    try:
        with context.store.locked(wait=False):
            index = context.store.index(context.today())
            _save_rendered(context, index)
    except (BusyError, PermissionError):
        # A reader neither waits for a writer nor needs to write: it only misses the cache.
        index = context.store.index(context.today())
    return _render(context, index.memories, threshold)


def text(context: Context) -> str:
    cached = freshness.fresh_core(str(context.layout.workspace))
    return load(context).text if cached is None else cached.decode()


def sync(context: Context, threshold: float = CORE) -> Core:
    context.require_store()
    with context.store.locked():
        return write_views(context, context.store.index(context.today()), threshold)


def write_views(context: Context, index: Index, threshold: float = CORE) -> Core:
    """The caller holds the lock."""
    _save_rendered(context, index)
    core = _render(context, index.memories, threshold)
    files.save(context.layout.core_file, (core.text or "# Core memories\n\nNone yet.\n").encode())
    return core


def _render(context: Context, memories: list[Memory], threshold: float) -> Core:
    budget = context.settings().core_chars
    chosen, left_out = core_block.select(
        memories, context.today(), budget=budget, threshold=threshold
    )
    return Core(core_block.render(chosen, left_out), chosen, left_out)


def _save_rendered(context: Context, index: Index) -> None:
    made_from = freshness.core_stamp(str(context.layout.workspace))
    body = _render(context, index.memories, CORE).text
    files.save(context.layout.rendered_core, f"{made_from}\n{body}".encode())
