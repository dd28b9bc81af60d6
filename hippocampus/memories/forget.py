"""`forget`: preview, erase, check, and say what is out of reach."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hippocampus.capture import sources
from hippocampus.erasure import erase, selections, verify_erasure
from hippocampus.erasure import preview as erasure_preview
from hippocampus.erasure.facts import Fact, Verdict
from hippocampus.erasure.finders import finder_for
from hippocampus.erasure.preview import Preview
from hippocampus.erasure.records import Records
from hippocampus.erasure.restatements import Finder, Match, Target
from hippocampus.language.matching import content_words
from hippocampus.language.text import count, one_line, shorten
from hippocampus.memories import repair, shared_store
from hippocampus.privacy.consent import Consent
from hippocampus.records import shell
from hippocampus.records.errors import BadInputError
from hippocampus.records.selection import Selection, of_turns, union
from hippocampus.records.turn import Turn
from hippocampus.search import indexing
from hippocampus.storage import files, notes, own_notes
from hippocampus.storage.freshness import stamp
from hippocampus.storage.index_file import CorruptIndexError
from hippocampus.storage.layout import Layout
from hippocampus.storage.protocol import DamagedError
from hippocampus.storage.store import WorkspaceStore
from hippocampus.storage.tombstones import Tombstones
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing

_SESSIONS_NAMED = 5
_EMBEDDED_FIRST = 2_000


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
    # What may state the same fact, but was too doubtful to erase or was left out.
    left: list[Match] = field(default_factory=list)
    # Set when the words were found only in the owner's request to forget them.
    only_requests: bool = False
    # Set when there was no model to recognise a paraphrase with.
    words_only: bool = False
    episode_lines: int = 0
    # The machines that share the store, and have yet to erase it from their copies.
    unconfirmed: list[str] = field(default_factory=list)

    def summary(self) -> str:
        if not self.erased:
            return "Nothing was erased."
        lines = []
        matched = self.memories or self.turns or self.notes or self.episode_lines
        if self.only_requests or not matched:
            but = " but the request to forget it" if self.only_requests else ""
            lines.append(
                f"Nothing matched{but}. Try other words, or an id from `hippocampus recall`."
            )
        ids = ", ".join(self.memories[:10]) + ("…" if len(self.memories) > 10 else "")
        lines.append(
            f"Erased {count(len(self.memories), 'memory', 'memories')}{ids and f' ({ids})'}, "
            f"{count(self.turns, 'turn')} and {count(self.notes, 'sealed note')}."
        )
        if self.episode_lines:
            lines.append(f"The diary lost {count(self.episode_lines, 'line')}.")
        if self.left:
            lines.append("Left, though they may say the same (`hippocampus forget ID` erases one):")
            lines += (f"- {match.id}  {shorten(one_line(match.text), 80)}" for match in self.left)
        if self.words_only:
            lines.append(
                "Paraphrases were not looked for: `hippocampus install` fetches the model."
            )
        if self.traces:
            lines.append(
                f"A scan still found it in: {', '.join(self.traces)}. "
                "If one is a copy left by a sync tool or a merge, delete it."
            )
        elif not (self.left or self.words_only):
            lines.append(f"A scan of our {count(self.files_scanned, 'file')} found no trace.")
        return "\n".join([*lines, "Out of our reach:", *(f"- {p}" for p in self.out_of_reach)])


def prepare(context: Context) -> None:
    """Repair whatever would stop an erasure, and read the host's latest turns."""
    context.require_store()
    with context.store.locked():
        _set_damage_aside(context)
        repair.mend_state(context)
    with _despite_damage(context):
        if context.is_capturing():
            sources.adopt_legacy_signals(context)
            for failure in sources.read_sources(context).failures:
                context.console.notify(failure)


@contextmanager
def _despite_damage(context: Context) -> Iterator[None]:
    """Report unreadable settings, ours or the host's, and go on: the erasure needs neither."""
    try:
        yield
    except BadInputError as error:
        context.console.notify(f"{error} The erasure goes on without it.")


def _set_damage_aside(context: Context) -> None:
    layout = context.layout

    def set_aside(transaction: Transaction, name: str, data: bytes) -> None:
        kept = transaction.set_aside(name, data)
        transaction.notices.append(f"What could not be read was moved to {kept}.")

    try:
        notes.read_ledger(layout)
    except BadInputError:
        with context.store.transaction(context.now(), context.today()) as transaction:
            set_aside(transaction, layout.notes_ledger.name, layout.notes_ledger.read_bytes())
            transaction.write(layout.notes_ledger, None)
    try:
        context.store.require_readable_index()
    except CorruptIndexError:
        context.console.notify("The index is corrupt, so its last good copy is restored first.")
        context.store.restore_index(lambda kept, data: set_aside(kept, layout.index.name, data))


def _finder(context: Context, selection: Selection) -> Finder:
    """Index what is new first, if the selection needs a search by meaning."""
    if selection.facts:
        with _despite_damage(context):
            indexing.update(context, embed_at_most=_EMBEDDED_FIRST)
    return finder_for(context)


def _within_grant(context: Context, selection: Selection) -> Selection:
    """Narrow another agent's selection to what it is shown. What states the same goes too."""
    context.require_write()
    if not context.borrower or not (view := context.view()).is_limited:
        return selection
    found = erase.plan(Transaction(context.store, context.now(), context.today()), selection)
    memories = [memory for memory in found.memories if view.shows(memory)]
    refs = {turn.ref for turn in found.turns if view.shows_turn(turn)}
    named = [selections.by_id(context, memory.id) for memory in memories]
    return union([of_turns("id", refs), *named])


def preview(context: Context, selection: Selection) -> Preview:
    selection = _within_grant(context, selection)
    finder = _finder(context, selection)
    rehearsal = Transaction(context.store, context.now(), context.today())
    return erasure_preview.make(Records(rehearsal), selection, finder)


def forget(
    context: Context,
    selection: Selection,
    approve: Callable[[Preview], bool],
    keep: Collection[str] = (),
) -> Receipt:
    """Erase a selection, less the probable matches in `keep`.

    `approve` sees the preview, and may add to `keep`. No lock is held while it does.
    """
    selection = _within_grant(context, selection)
    try:
        return _forget(context, selection, approve, keep)
    except DamagedError:
        context.store.mend()
        return _forget(context, selection, approve, keep)


def _forget(
    context: Context,
    selection: Selection,
    approve: Callable[[Preview], bool],
    keep: Collection[str],
) -> Receipt:
    finder = _finder(context, selection)
    layout, as_previewed = context.layout, _stamps(context.store)
    rehearsal = Transaction(context.store, context.now(), context.today())
    shown = erasure_preview.make(Records(rehearsal), selection, finder)
    shown.require_keepable(keep)
    if (shown.certain or shown.probable or selection.kind == "all") and not approve(shown):
        return Receipt()
    # First: after a crash, nobody knows what to look for.
    _clean_our_events(context.store, selection)
    with changing(context) as transaction:
        if _stamps(context.store) != as_previewed:
            shown = erasure_preview.make(Records(transaction), selection, finder)
        found, left = shown.plan(keep), shown.left(keep)
        unstored = _tombstone_host_turns(context, transaction, shown, finder)
        targets, only_requests = shown.targets, shown.is_only_requests
        found.lines = erase.carry_out(transaction, selection, found)
    scanned = verify_erasure.scan(layout, selection, found, _names_in_grants(context.consent()))
    receipt = Receipt(
        erased=True,
        memories=[memory.id for memory in found.memories],
        turns=len(found.turns),
        notes=len(found.notes),
        files_scanned=len(scanned),
        traces=[str(path.relative_to(layout.workspace)) for path in scanned if scanned[path]],
        out_of_reach=_in_the_owners_files(layout, selection, targets, finder),
        left=left,
        only_requests=only_requests,
        words_only=bool(targets) and not finder.judge.knows_meaning,
        episode_lines=len(found.lines),
    )
    with _despite_damage(context):
        receipt.out_of_reach += _in_the_host(context, [*found.turns, *unstored])
        receipt.out_of_reach += _with_other_agents(context, selection, targets, finder)
    receipt.out_of_reach += _elsewhere(context.consent())
    context.store.follow()  # Which confirms it for this machine.
    if standing := shared_store.standing(context):
        receipt.unconfirmed = standing.unconfirmed
        receipt.out_of_reach += standing.out_of_reach()
    return receipt


def _stamps(store: WorkspaceStore) -> list[str]:
    """Return a value that changes with anything that a plan is made from."""
    layout = store.layout
    return [store.revision(), *map(stamp, [layout.notes_ledger, *layout.note_files()])]


def _tombstone_host_turns(
    context: Context, transaction: Transaction, shown: Preview, finder: Finder
) -> list[Turn]:
    """Write tombstones for matching turns that are only in the host.

    They could be let in later, once consent or the owner's accounts change.
    """
    selection = shown.selection
    if selection.kind in ("sensitive", "guests"):
        return []
    stored = {turn.key for turn in shown.records.turns} if shown.targets else set()
    wanted = {word for target in shown.targets for word in target.fact.words}
    found, suspects = [], []
    with _despite_damage(context):
        for turn in sources.host_turns(context):
            if erase.selects_turn(selection, turn):
                found.append(turn)
            elif wanted and turn.key not in stored and wanted & content_words(turn.text):
                suspects.append(turn)
    verdicts = finder.in_turns(shown.targets, suspects) if suspects else {}
    found += (turn for turn in suspects if verdicts.get(turn.ref) is Verdict.PROBABLE)
    Tombstones(transaction).bury(found)
    return found


def _clean_our_events(store: WorkspaceStore, selection: Selection) -> None:
    """Remove our matching events, since `log-event` takes any text. Other skills' lines stay."""
    if selection.kind not in ("match", "about", "all"):
        return

    def is_trace(line: bytes) -> bool:
        fields = re.sub(rb'^\{"ts":"[^"]*","type":"hippocampus","event":|"\w+":', b"", line)
        return b'"type":"hippocampus"' in line and selection.holds(
            " ".join(re.findall(r'"(.*?)"', erase.readable(fields)))
        )

    with store.locked():
        lines = (files.read_bytes(store.layout.events) or b"").splitlines(keepends=True)
        if any(map(is_trace, lines)):
            files.save(store.layout.events, b"".join(line for line in lines if not is_trace(line)))


def _in_the_owners_files(
    layout: Layout, selection: Selection, targets: list[Target], finder: Finder
) -> list[str]:
    def states_it(text: str) -> bool:
        said = content_words(text)
        facts = (target.fact for target in targets if target.fact.words & said)
        return any(finder.judge.verdict(fact, Fact(text).worded(by_agent=False)) for fact in facts)

    def holds(path: Path) -> bool:
        if selection.notes and any(p.key in selection.notes for p in own_notes.paragraphs(path)):
            return True
        text = erase.readable(path.read_bytes())
        if selection.kind in ("match", "about") and selection.holds(text):
            return True
        return bool(targets) and any(map(states_it, text.splitlines()))

    loose = (path for at in (layout.workspace, layout.memory) for path in at.glob("*.[mM][dD]"))
    theirs = sorted({*own_notes.every_path(layout), *loose} - {layout.core_file})
    return [f"{p}, which is yours: edit it yourself" for p in theirs if p.is_file() and holds(p)]


def _in_the_host(context: Context, turns: list[Turn]) -> list[str]:
    keys = sorted({turn.conversation for turn in turns if turn.conversation})
    if not (keys or context.has_host()):
        return []
    host = context.host()
    deletes = " && ".join(
        f"openclaw sessions delete {shell.quote(key)} --yes"
        for key in keys[:_SESSIONS_NAMED] or ["KEY"]
    )
    more = len(keys) - _SESSIONS_NAMED
    others = f" (and likewise for {more:,} more)" if more > 0 else ""
    reindex = f"openclaw memory index --force --agent {shell.quote(host.agent)}"
    return [
        f"the host's transcripts and run traces: `{deletes}`{others} deletes whole conversations, "
        f"but keeps archives of them in {host.agent_dir / 'sessions'} and in its database",
        f"the host's search index: `{reindex}` rebuilds it",
    ]


def _names_in_grants(consent: Consent) -> str:
    agents = {name: grant for name, grant in consent.clients.items() if grant.is_agent}
    return "\n".join(name for agent, grant in agents.items() for name in (agent, *grant.topics))


def _with_other_agents(
    context: Context, selection: Selection, targets: list[Target], finder: Finder
) -> list[str]:
    """Name what the agents that have used this memory may have kept. We write nothing there."""
    agents = [name for name, grant in context.consent().clients.items() if grant.is_agent]
    found = []
    for host in map(context.host().for_agent, agents) if agents and context.has_host() else ():
        theirs = Layout(host.workspace())
        found += _in_the_owners_files(theirs, selection, targets, finder)
        found.append(f"the chats of the agent {host.agent!r} in {host.agent_dir}, if it was told")
        if theirs.home.exists():
            command = shell.join(["hippocampus", "--workspace", str(theirs.workspace), "forget"])
            found.append(f"the memory that {host.agent!r} has of its own: `{command}` erases there")
    if selection.phrases and selection.holds(_names_in_grants(context.consent())):
        found.append("the name of an agent or a shared topic: see `hippocampus consent show`")
    return found


def _elsewhere(consent: Consent) -> list[str]:
    grant = consent.scopes.get("model")
    sent_to = f"{', '.join(grant.providers)}, and " if grant and grant.providers else ""
    return [
        "files that you imported or exported, the workspace's git history, and your own backups",
        f"model providers: {sent_to}whichever the agent itself talks to",
    ]
