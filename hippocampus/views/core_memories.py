"""The core memories: printed at session start, and written to `HIPPOCAMPUS_CORE.md`."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hippocampus.privacy import retention, sensitive
from hippocampus.privacy.client_grants import Access
from hippocampus.privacy.visibility import View
from hippocampus.records import changes, variety
from hippocampus.records.errors import BusyError
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory
from hippocampus.records.scores import CORE
from hippocampus.search.read_only import if_writable
from hippocampus.storage import files, freshness, locked_store, notes
from hippocampus.storage.index_file import CorruptIndexError
from hippocampus.views import core_block
from hippocampus.views.owner_notices import owner_notices, vault_notices
from hippocampus.workspace import Context

_EXPIRING = "some memories expire soon. `hippocampus renew` lists them, and can keep them."
_FROM_THE_COPY = (
    "\nTell the owner: the memory index is damaged, so these come from its last good copy and "
    "nothing new is kept. `hippocampus repair --restore` mends it.\n"
)
_CROWDED = 'one topic, "{}", was taking over these memories, so it is no longer reinforced.'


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
    """Return the core for a session. Set `unknown_sender` if the host cannot say who is asking."""
    if context.is_locked():
        told = [] if unknown_sender else vault_notices(context)
        return Core(locked_store.NOTICE + core_block.postscript([], [], told), [], 0)
    context.require_store()
    is_for_anyone = context.settings().share_core and not context.borrower
    if unknown_sender and context.others_can_reach() and not is_for_anyone:
        return Core("", [], 0)
    if not context.may_read(places):
        return Core("", [], 0)
    if access := context.access():
        index = context.store.index(context.today())
        return _render(context, index, threshold, access=access)
    try:
        return _render_and_cache(context, threshold)
    except CorruptIndexError as error:
        if not context.store.has_good_copy():
            raise
        context.console.notify(f"These come from the last good copy. {error}")
        index = context.store.index(context.today(), despite_damage=True)
        served = _render(context, index, threshold)
        return replace(served, text=served.text + _FROM_THE_COPY)


def _render_and_cache(context: Context, threshold: float) -> Core:
    """Render the core, and cache it unless the store is busy or unwritable."""
    with suppress(BusyError), if_writable(context, "the core was not cached"):
        with context.store.locked(wait=False):
            index = context.store.index(context.today())
            usual = _save_rendered(context, index)
        return usual if usual and threshold == CORE else _render(context, index, threshold)
    return _render(context, context.store.index(context.today()), threshold)


def text(context: Context) -> str:
    cached = None if context.borrower else freshness.fresh_core(str(context.layout.workspace))
    return load(context).text if cached is None else cached.decode()


def sync(context: Context, threshold: float = CORE) -> Core:
    context.require_store()
    with context.store.locked():
        return write_views(context, context.store.index(context.today()), threshold)


def write_views(context: Context, index: Index, threshold: float = CORE) -> Core:
    """Write the core file and its cache. The caller holds the lock."""
    usual = _save_rendered(context, index)
    is_shared = bool(context.others_can_reach())
    if context.consent().excludes("reading", [context.host().agent]):
        core = Core("", [], 0)
    elif is_shared and context.limited():
        core = _render(context, Index(), threshold, for_others=True)
    elif usual and threshold == CORE and not is_shared:
        core = usual
    else:
        # The host shows this file to whoever can reach the agent.
        core = _render(context, index, threshold, for_others=is_shared)
    files.save(context.layout.core_file, (core.text or "# Core memories\n\nNone yet.\n").encode())
    files.save(context.layout.core_stamp, _stamp(context))
    return core


def is_file_current(context: Context) -> bool:
    """Say whether the core file is as it was written, and nothing that went into it has changed."""
    return files.read_bytes(context.layout.core_stamp) == _stamp(context)


def _stamp(context: Context) -> bytes:
    layout = context.layout
    inputs = map(freshness.stamp, (layout.core_file, layout.index, layout.config, layout.consent))
    return " ".join([str(context.today()), *inputs]).encode()


def _render(
    context: Context,
    index: Index,
    threshold: float,
    *,
    for_others: bool = False,
    access: Access | None = None,
) -> Core:
    """Render the core of the store's own agent or, given its `access`, that of the borrower."""
    consent, today, own = context.consent(), context.today(), context.settings().agent
    view = context.view() if access else View(consent, lambda: index, own)

    def showable(found: Iterable[Memory]) -> list[Memory]:
        return [m for m in view.memories(found) if not (for_others and sensitive.is_sensitive(m))]

    sealed = [note for note in _notes_in_core(context) if view.may_quote(note.sources[0].agent)]
    shown = showable([*index.core(today, threshold), *sealed])
    spread = variety.measure(shown, floor=consent.policy.plurality)
    notices = [] if for_others else owner_notices(context) + vault_notices(context)
    if consent.scopes and retention.calls_for_notice(
        retention.near_expiry(index, consent, today), consent, today
    ):
        notices.append(_EXPIRING)
    if spread.dominant:
        notices.append(_CROWDED.format(variety.name_of_dominant(spread, shown)))
    memories = changes.bearing_on(index, today)
    in_core = {memory.id for memory in shown}
    changed = {
        new.id: new for _, new in changes.replaced_lately(memories, today) if new.id in in_core
    }
    ending = core_block.postscript(
        list(changed.values())[::-1], showable(changes.flagged(memories)), [] if access else notices
    )
    if access:
        terms = core_block.terms(own, is_limited=view.is_limited, may_write=context.may_write())
        ending = "\n".join(filter(None, [ending, terms]))
    budget = context.settings().core_chars - len(ending)
    chosen, left_out = core_block.select(shown, spread, budget=budget)
    return Core(core_block.render(chosen, left_out, ending), chosen, left_out)


def _notes_in_core(context: Context) -> list[Memory]:
    ledger = notes.read_ledger(context.layout)
    wanted = {name: entry for name, entry in ledger.items() if entry.in_core and not entry.stale}
    return [core_block.as_pinned(note) for note in notes.intact(context.layout, wanted)]


def _save_rendered(context: Context, index: Index) -> Core | None:
    """Render and cache the core at the default threshold, unless it depends on who asks."""
    if any(e.direction == "reading" and not e.during.end for e in context.consent().exclusions):
        # The answer then depends on who asks, which the quick path cannot weigh.
        context.layout.rendered_core.unlink(missing_ok=True)
        return None
    made_from = freshness.core_stamp(str(context.layout.workspace))
    core = _render(context, index, CORE)
    files.save(context.layout.rendered_core, freshness.sealed(made_from, core.text.encode()))
    return core
