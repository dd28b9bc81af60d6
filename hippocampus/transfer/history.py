"""Brings in history from elsewhere, in bounded memory.

First everything passes the gate into a spool, with no lock held. Then the spool is committed day
by day, so the journal is in order however the history was.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path

from hippocampus.capture import sources
from hippocampus.capture.ingest import Intake, report_misdated
from hippocampus.capture.signals import is_signal
from hippocampus.language import requests
from hippocampus.language.text import count
from hippocampus.openclaw.transcripts.events import Interpreter
from hippocampus.privacy.admission import Gate, LeftOut
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.errors import BadInputError, HippocampusError
from hippocampus.records.filters import TurnFilter
from hippocampus.records.turn import Turn
from hippocampus.storage import own_notes, tombstones
from hippocampus.storage.layout import Layout
from hippocampus.storage.spool import Spool
from hippocampus.storage.tombstones import Tombstones
from hippocampus.storage.transaction import Transaction
from hippocampus.transfer import statements
from hippocampus.transfer.formats import documents, formats, openclaw_session, skips
from hippocampus.transfer.formats.background import Background
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import Statement, label
from hippocampus.transfer.formats.skips import Skip, Skips
from hippocampus.transfer.old_requests import OldRequests
from hippocampus.workspace import Context
from hippocampus.writer import changing

BYTES_PER_COMMIT = 6 * 2**20
_OWNERS_NAME = re.compile(r"User(?:'s (?:full |first )?name is| is called| goes by) ([^,;(]+)")


@dataclass
class Imported(Intake):
    """An import's counts. A guard refused what is `left_out`; a reader ignored the `skipped`."""

    dry_run: bool = False
    # How many files there were of each format.
    formats: dict[str, int] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    # Where each of them is, up to `skips.MAX_NAMED` for a reason.
    skipped_items: list[Skip] = field(default_factory=list)
    left_out_items: list[Skip] = field(default_factory=list)
    # Made at once, of entries that were facts already. Turns give theirs at the next `encode`.
    memories: int = 0
    # Those of them that contradict the owner's own words, and so wait for `review`.
    proposed: int = 0

    def summary(self) -> str:
        left_out = "".join(f", {n:,} left out ({why})" for why, n in self.left_out.items())
        verb, made = ("Would import", "Would make") if self.dry_run else ("Imported", "Made")
        text = (
            f"{verb} {count(self.added, 'turn')}, {self.already_known:,} already known{left_out}."
        )
        if self.added and not self.dry_run:
            text += " Now run `hippocampus encode`."
        if self.memories:
            text += f"\n{made} {count(self.memories, 'memory', 'memories')}."
        if self.proposed:
            text += f" At odds with your own words: {self.proposed:,}. See `hippocampus review`."
        if self.formats.keys() - {formats.OWN}:
            read = (f"{name} ({count(n, 'file')})" for name, n in self.formats.items())
            text += f"\nRead as {', '.join(read)}."
        named = {skip.reason for skip in self.left_out_items}
        placed = {why: n for why, n in self.left_out.items() if why in named}
        text += skips.listing("Skipped", self.skipped, self.skipped_items)
        if any(
            s.reason == documents.OTHER_KIND and s.file.endswith(".md") for s in self.skipped_items
        ):
            text += "\nTo read other markdown as memory, import that file on its own."
        text += skips.listing("Left out", placed, self.left_out_items)
        if "someone else's words" in placed:
            text += (
                "\nIf some are yours, set `hippocampus config owners CHANNEL:ID` and import again."
            )
        return text


def files_in(layout: Layout, folder: Path, passed: Skips) -> Iterator[Path]:
    """Yield a folder's files, except those of this store, which must not import itself."""
    ours = {entry.path.resolve() for entry in layout.registry}
    ours |= {path.resolve() for path in own_notes.every_path(layout)}
    return documents.files_in(folder.resolve(), passed, besides=ours | {layout.home.resolve()})


def background_of(context: Context) -> Background:
    """Return what this store knows of its host and its owner, for the readers."""
    background = Background(context.now())
    background.sessions = {name.partition(".jsonl")[0] for name in context.store.state().cursors}
    background.erased_on = lru_cache(maxsize=512)(partial(tombstones.keys, context.layout))
    if context.has_host():
        background.interpreter = partial(sources.interpreter_for, context)
        background.knows_owners = bool(context.owners())
        background.others_can_reach = cache(lambda: bool(context.others_can_reach()))
    elif owners := list(context.settings().owners):
        background.interpreter, background.knows_owners = partial(Interpreter, owners), True
    return background


def take(
    context: Context,
    paths: Sequence[Path],
    *,
    dry_run: bool = False,
    chosen: bool = False,
    unopened: set[Path] | None = None,
    followed: bool = False,
    passed: Skips | None = None,
) -> Imported:
    """Import files, adding those worth another try to `unopened`. `chosen`: the owner named it."""

    def read() -> _Import:
        run = _Import(context, dry_run=dry_run, followed=followed)
        run.background.skips = deepcopy(passed or Skips())
        run.read(paths, chosen=chosen, unopened=set() if unopened is None else unopened)
        return run

    try:
        with closing(read()) as run:
            if dry_run:
                return run.finish()
            with context.store.locked():
                context.require_capture()
                if run.is_current():
                    return run.finish()
                with closing(read()) as again:
                    return again.finish()
    except sqlite3.OperationalError as error:
        raise HippocampusError(
            f"The import's temporary file failed ({error}). Free some space, or set TMPDIR to a "
            "folder that has it, and import again."
        ) from error


def preview_own(context: Context, turns: Iterable[Turn]) -> Imported:
    """Count what `importing.import_chat` would add, and the requests that it would carry out."""
    with closing(_Import(context, dry_run=True)) as run:
        run.report.formats[formats.OWN] = 1
        state = context.store.state()
        run.offer(turns, Gate(context.consent(), state.carried, run.sensitivity, run.agent))
        if asked := run.report.left_out["a request to forget"]:
            note = f"Importing it would carry out {count(asked, 'request')} to forget."
            run.report.confirmations.append(note)
        run.requests, run.remembered = OldRequests(), []
        return run.finish()


class _Import:
    def __init__(self, context: Context, *, dry_run: bool, followed: bool = False) -> None:
        self.context = context
        self.report = Imported(dry_run=dry_run)
        self.sensitivity = Sensitivity(context.embedder())
        self.agent = context.host().agent
        self.background = background_of(context)
        self.requests = OldRequests()
        self._refused = Skips()
        self._is_introduced = False
        # Turns that say "remember this:". Here that makes a memory, not a sealed note.
        self.remembered: list[Turn] = []
        self._consent, self._today = context.consent(), context.today()
        self._admitting = self._consent.for_jobs() if followed else self._consent
        self._withdrawals = context.store.state().withdrawals
        self._statements: list[Statement] = []
        self._spool = Spool()
        self._exchanges = 0

    def close(self) -> None:
        self._spool.close()

    def is_current(self) -> bool:
        """Say whether no erasure or change of consent came while the files were being read."""
        now = self.context.consent(), self.context.store.state().withdrawals
        return now == (self._consent, self._withdrawals)

    def read(self, paths: Sequence[Path], *, chosen: bool, unopened: set[Path]) -> None:
        passed, failures = self.background.skips, self.report.failures
        size = sum(path.stat().st_size for path in paths if path.exists())
        with self.context.console.progress("Reading", size) as advance:
            for path in paths:
                try:
                    with self._reporting():
                        for document in documents.in_file(path, passed, failures):
                            with self._reporting():
                                alone = chosen and document.is_whole_file
                                self._read_one(document, advance, chosen=alone)
                except FileNotFoundError:
                    passed.add("a file that has gone", documents.printable(str(path)))
                except PermissionError as error:
                    unopened.add(path)
                    self.report.failures.append(f"{error}. Check its owner and permissions.")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Record a damaged file as a failure, and keep what was read before and after it."""
        try:
            yield
        except BadInputError as error:
            self.report.failures.append(str(error))

    def _read_one(
        self, document: Document, advance: Callable[[int], None], *, chosen: bool
    ) -> None:
        report = self.report
        name = formats.recognise(document, chosen=chosen)
        is_deleted = name == openclaw_session.PRODUCT and ".jsonl.deleted." in document.name
        if not name or (is_deleted and not chosen):
            reason = "a session that was deleted" if name else formats.reason_to_pass(document)
            self.background.skips.add(reason, document.place)
            advance(document.size)
            return
        if name in formats.OF_NOTES:
            self._introduce_owner()
        report.formats[name] = report.formats.get(name, 0) + 1
        watched = documents.watched(document, advance)
        for item in formats.read(watched, name, self.background):
            if isinstance(item, Statement):
                self._statements.append(item)
            else:
                # A conversation is always read from its start, so nothing is carried over.
                gate = Gate(self._admitting, {}, self.sensitivity, self.agent)
                self.offer(item, gate, document.place)

    def _introduce_owner(self) -> None:
        """Tell the readers, once, what the store says that the owner is called."""
        if not self._is_introduced:
            self._is_introduced = True
            memories = Transaction(
                self.context.store, self.context.now(), self._today
            ).index.active()
            found = (_OWNERS_NAME.match(memory.content) for memory in memories)
            self.background.owner_names.update(one[1].strip() for one in found if one)

    def offer(self, turns: Iterable[Turn], gate: Gate, file: str = "") -> None:
        exchanges: dict[str, int] = {}
        for offered in turns:
            turn = gate.admit(
                offered, erased=offered.key in self.background.erased_on(str(offered.day))
            )
            if isinstance(turn, LeftOut) and turn.forget is not None:
                self.requests.note(offered, turn.forget, exchanges.get(offered.session))
            if offered.voice != "agent" or offered.session not in exchanges:
                self._exchanges += 1
                exchanges[offered.session] = self._exchanges
            if isinstance(turn, LeftOut):
                self.report.left_out[turn.reason] += 1
                if file:
                    self._refused.add(turn.reason, file, f"message {label(offered.id)}")
                continue
            turn = turn.entering(self._today, self.context.now())
            # What another product's assistant promised does not bind this agent.
            may_matter = not (turn.voice == "agent" and turn.channel) and is_signal(turn)
            if not self._spool.add(turn, exchanges[turn.session], is_signal=may_matter):
                self.report.already_known += 1
                continue
            self.report.misdated += turn.is_misdated
            if turn.voice == "owner" and not turn.speaker and requests.to_seal(turn.text):
                self.remembered.append(turn)

    def finish(self) -> Imported:
        report, spool, journal = self.report, self._spool, self.context.store.journal
        for day in spool.days():
            spool.mark_known(day, journal.turns(TurnFilter(day=day)))
        if stored := self.requests.keep_out(spool):
            report.confirmations.append(
                f"A request to forget in this history covers {count(stored, 'turn')} that an "
                "earlier import stored. An import erases nothing: `hippocampus forget` does."
            )
        report.added += spool.count("new")
        report.already_known += spool.count("known")
        report.left_out["withdrawn by a request to forget"] += spool.count("dropped")
        remembered = list(filter(spool.is_new, self.remembered))
        if not report.dry_run:
            self._commit()
        if self._statements or remembered:
            gate = Gate(self._admitting, {}, self.sensitivity, self.agent)
            report.memories, report.proposed = statements.take(
                self.context,
                gate,
                self._statements,
                remembered,
                report,
                refused=self._refused,
                names=self.background.owner_names,
                dry_run=report.dry_run,
            )
        report.left_out, report.skipped = +report.left_out, self.background.skips.counts
        report.skipped_items = self.background.skips.named
        report.left_out_items = self._refused.named
        report.confirmations += self.background.notices
        report_misdated(self.context.console, report)
        for confirmation in report.confirmations:
            self.context.console.notify(confirmation)
        return report

    def _commit(self) -> None:
        context, spool = self.context, self._spool
        with changing(context) as transaction:
            Tombstones(transaction).bury(spool.dropped())
        sizes = spool.days()
        with context.console.progress("Saving", len(sizes)) as advance:
            for days in _batches(sizes):
                with changing(context) as transaction:
                    for day in days:
                        transaction.state.enqueue(day, spool.signals(day))
                        transaction.journal.stream(spool.turns(day))
                advance(len(days))


def _batches(sizes: dict[str, int]) -> Iterator[list[str]]:
    """Group days into batches that fit one commit. A long day is a batch of its own."""
    batch: list[str] = []
    held = 0
    for day, size in sizes.items():
        if batch and held + size > BYTES_PER_COMMIT:
            yield batch
            batch, held = [], 0
        batch.append(day)
        held += size
    if batch:
        yield batch
