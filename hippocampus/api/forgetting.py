"""`forget`: preview, erase, check, and say what is out of reach."""

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

import orjson

from hippocampus.api import erasing, ingest, upkeep
from hippocampus.api.context import Context
from hippocampus.api.erasing import Plan
from hippocampus.api.writing import changing
from hippocampus.core.errors import BadInputError
from hippocampus.core.selection import Selection
from hippocampus.core.text import count
from hippocampus.core.turn import Turn
from hippocampus.recall.cache import Cache
from hippocampus.store import files, own_notes
from hippocampus.store.index_file import CorruptIndexError
from hippocampus.store.store import Transaction
from hippocampus.store.tombstones import Tombstones

_SESSIONS_NAMED = 5


@dataclass
class Receipt:
    erased: bool = False
    memories: list[str] = field(default_factory=list)
    turns: int = 0
    notes: int = 0
    files_scanned: int = 0
    # Files of ours in which the scan still found it.
    traces: list[str] = field(default_factory=list)
    out_of_reach: list[str] = field(default_factory=list)

    def summary(self) -> str:
        if not self.erased:
            return "Nothing was erased."
        ids = f" ({', '.join(self.memories[:10])}{'…' * (len(self.memories) > 10)})"
        lines = [
            f"Erased {count(len(self.memories), 'memory', 'memories')}{ids * bool(self.memories)}, "
            f"{count(self.turns, 'turn')} and {count(self.notes, 'sealed note')}.",
            f"A scan still found it in: {', '.join(self.traces)}."
            if self.traces
            else f"A scan of our {count(self.files_scanned, 'file')} found no trace.",
            "Out of our reach:",
        ]
        return "\n".join([*lines, *(f"- {place}" for place in self.out_of_reach)])


def prepare(context: Context) -> None:
    """Nothing can veto erasure, so whatever would stop it is mended first."""
    context.require_store()
    try:
        context.store.index(context.today())
        context.store.state()
    except CorruptIndexError:
        context.console.notify("The index is corrupt, so its last good copy is restored first.")
        upkeep.repair(context, restore=True)
    except BadInputError:
        upkeep.repair(context)
    if context.is_capturing():
        ingest.adopt_legacy_signals(context)
        for failure in ingest.read_sources(context).failures:
            context.console.notify(failure)


def preview(context: Context, selection: Selection) -> Plan:
    return erasing.plan(Transaction(context.store, context.now(), context.today()), selection)


def forget(context: Context, selection: Selection, approve: Callable[[Plan], bool]) -> Receipt:
    """`approve` sees the preview. No lock is held while it does."""
    if (previewed := preview(context, selection)) and not approve(previewed):
        return Receipt()
    with changing(context) as transaction:
        found = erasing.plan(transaction, selection)
        unstored = _bury_in_sources(context, transaction, selection)
        erasing.carry_out(transaction, selection, found)
    _clean_our_events(context, selection)
    receipt = Receipt(
        True, [memory.id for memory in found.memories], len(found.turns), len(found.notes)
    )
    _scan(context, selection, found, receipt)
    receipt.out_of_reach += _beyond_us(context, [*found.turns, *unstored])
    return receipt


def _bury_in_sources(
    context: Context, transaction: Transaction, selection: Selection
) -> list[Turn]:
    """Turns that were never let in could be, once consent or the owner's accounts change."""
    if selection.kind in ("sensitive", "guests"):
        return []
    found = [turn for turn in ingest.host_turns(context) if erasing.selects_turn(selection, turn)]
    Tombstones(transaction).bury(found)
    return found


def _clean_our_events(context: Context, selection: Selection) -> None:
    """`log-event` takes any text. Other skills' lines are theirs."""
    if selection.kind != "match":
        return

    def is_trace(line: bytes) -> bool:
        fields = re.sub(rb'^\{"ts":"[^"]*","type":"hippocampus","event":|"\w+":', b"", line)
        return b'"type":"hippocampus"' in line and selection.holds(
            " ".join(re.findall(r'"(.*?)"', erasing.readable(fields)))
        )

    with context.store.locked():
        lines = (files.read_bytes(context.layout.events) or b"").splitlines(keepends=True)
        if any(map(is_trace, lines)):
            files.save(
                context.layout.events, b"".join(line for line in lines if not is_trace(line))
            )


def _scan(context: Context, selection: Selection, found: Plan, receipt: Receipt) -> None:
    """Reads every byte of every file in the registry, the database's included."""
    layout = context.layout
    # A short turn, such as "ok", may have been said again elsewhere.
    wordings = [m.content for m in found.memories] + [
        t.text for t in found.turns if len(t.text) > 40
    ]
    wanted = {orjson.dumps(text[:120])[1:-1] for text in wordings[:500]}
    for path in layout.files():
        data = files.read_bytes(path) or b""
        receipt.files_scanned += 1
        if selection.kind != "match":
            is_trace = any(text in data for text in wanted)
        else:
            is_trace = selection.holds(erasing.readable(data))
            is_trace = is_trace and not (path == layout.search and _is_a_stem(context, selection))
        if is_trace:
            receipt.traces.append(str(path.relative_to(layout.workspace)))
    theirs = [*own_notes.paths(layout), *layout.workspace.glob("*.md"), *layout.memory.glob("*.md")]
    for path in theirs if selection.kind in ("match", "about") else ():
        if path != layout.core_file and selection.holds(erasing.readable(path.read_bytes())):
            receipt.out_of_reach.append(f"{path}, which is yours: edit it yourself")


def _is_a_stem(context: Context, selection: Selection) -> bool:
    """Forgetting "bee" spares "bees", which is indexed under the same stem."""
    with closing(Cache(context.layout.search)) as cache:
        rows = cache.db.execute("select terms, body from documents")
        return any(
            selection.holds(terms) and not selection.holds(erasing.readable(body))
            for terms, body in rows
        )


def _beyond_us(context: Context, turns: list[Turn]) -> list[str]:
    keys = sorted({turn.conversation for turn in turns if turn.conversation})[:_SESSIONS_NAMED]
    host = context.host()
    deletes = " && ".join(f"openclaw sessions delete '{key}' --yes" for key in keys or ["KEY"])
    places = [
        f"the host's transcripts and run traces: `{deletes}` deletes whole conversations, but "
        f"keeps archives of them in {host.agent_dir / 'sessions'} and in its database",
        f"the host's search index: `openclaw memory index --force --agent {host.agent}` rebuilds it",
        "files that you imported, the workspace's git history, and your own backups",
    ]
    grant = context.consent().scopes.get("model")
    sent_to = f"{', '.join(grant.providers)}, and " if grant and grant.providers else ""
    return [*places, f"model providers: {sent_to}whichever the agent itself talks to"]
