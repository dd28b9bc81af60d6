"""`export`: everything that the owner may see, as JSON, an Obsidian vault or CSV."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from msgspec.structs import replace

from hippocampus.language.text import count
from hippocampus.privacy import visibility
from hippocampus.privacy.consent import Consent
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import TurnFilter
from hippocampus.records.turn import Turn
from hippocampus.search.read_only import if_writable
from hippocampus.storage import (
    erasure_log,
    export_file,
    export_targets,
    keys,
    notes,
    own_notes,
    tombstones,
)
from hippocampus.storage.export_file import Contents, Header, OwnNote, SealedNote, TombstoneGroup
from hippocampus.storage.journal import Journal
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode_loosely
from hippocampus.storage.paths import is_inside
from hippocampus.transfer import diary
from hippocampus.transfer.exports import obsidian, table
from hippocampus.workspace import Console, Context

Format = Literal["json", "markdown", "csv"]
_BY_NAME: dict[str, Format] = {"json": "json", "csv": "csv", "markdown": "markdown"}
_BY_NAME |= {"md": "markdown", "obsidian": "markdown"}
# Fields of the index that describe this copy of it.
_LOCAL = frozenset(
    "version lastUpdated lastProcessedMessageId decayLastRun hippocampusFormat nextId".split()
)


@dataclass
class Exported:
    format: Format
    # None when it was written to a stream.
    path: str | None
    redacted: bool
    memories: int = 0
    turns: int = 0
    notes: int = 0
    own_notes: int = 0
    # Records of a scope whose consent is revoked.
    withheld: int = 0
    episodes: int = 0

    def summary(self) -> str:
        parts = [count(self.memories, "memory", "memories")]
        if self.format != "csv":
            parts += [count(self.turns, "turn"), count(self.notes, "sealed note")]
            if self.episodes:
                parts.append(count(self.episodes, "episode"))
            if self.own_notes:
                parts.append(f"{self.own_notes:,} of your own notes")
        place = f" to {self.path}" if self.path else ""
        text = f"Exported {', '.join(parts)}{place}{', redacted' if self.redacted else ''}."
        if self.withheld:
            text += f" Left out, since their consent is revoked: {count(self.withheld, 'record')}."
        return text


def export(
    context: Context,
    destination: Path | BinaryIO,
    *,
    format: str | None = None,
    redact: bool = False,
) -> Exported:
    """Export to a file, a folder (markdown) or a stream. Without `format`, the name decides."""
    context.require_store()
    target = destination.expanduser().resolve() if isinstance(destination, Path) else destination
    path = target if isinstance(target, Path) else None
    report = Exported(_format_of(format, path), str(path) if path else None, redact)
    if path:
        _check_place(context.layout, context.console, path, report.format)
    elif report.format == "markdown":
        raise BadInputError("Markdown is a folder. Name it: `hippocampus export my-vault/`.")
    shown = _Journal(context.store.journal, context.consent())
    contents = _gather(context, shown, report)
    if redact:
        from hippocampus.transfer import redacting

        contents = redacting.redacted(context.now(), contents)
    if path and report.format == "markdown":
        export_targets.save_folder(path, obsidian.Vault(contents).pages())
    else:
        rows = table.rows(contents.memories, redacted=redact)
        pieces = rows if report.format == "csv" else export_file.dump(contents)
        if isinstance(target, Path):
            export_targets.save_file(target, pieces)
        else:
            target.writelines(pieces)
            target.flush()
    if report.format == "csv":
        report.turns = report.notes = report.own_notes = report.episodes = 0
    else:
        report.turns, report.withheld = shown.turns, report.withheld + shown.withheld
    return report


def _format_of(named: str | None, path: Path | None) -> Format:
    if named is not None:
        if named.strip().lower() not in _BY_NAME:
            raise BadInputError("--format is json, markdown or csv.")
        return _BY_NAME[named.strip().lower()]
    if path is None:
        return "json"
    if path.is_dir() or not path.suffix:
        return "markdown"
    if path.suffix.lower() not in (".json", ".csv"):
        raise BadInputError(
            f"The name {path.name} does not tell the format. End it in .json or .csv, name a "
            "folder for markdown, or give --format."
        )
    return _BY_NAME[path.suffix.lower()[1:]]


def _check_place(layout: Layout, console: Console, path: Path, chosen: Format) -> None:
    ours = [layout.home, *(entry.path for entry in layout.registry)]
    if any(is_inside(path, place) for place in ours):
        raise BadInputError(f"{path} belongs to the store itself. Export to another place.")
    if chosen != "markdown" and path.exists() and not _is_replaceable(path):
        raise BadInputError(
            f"{path} exists and is not an export, so it was left as it is. Name a new file."
        )
    if chosen == "markdown" and is_inside(path, layout.memory):
        console.notify(
            f"Warning: the host indexes markdown under {layout.memory}, so anyone who can reach "
            "the agent will be able to search this export. Move it out of there."
        )


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(len(table.OPENING) - 2)
    return start in (b"", table.OPENING[:-2]) or export_file.is_export(path)


def _gather(context: Context, turns: Iterable[Turn], report: Exported) -> Contents:
    """Collect what is exported, without the lock, so that a slow reader delays no writer."""
    layout, consent = context.layout, context.consent()
    if report.format == "json" and not report.redacted and not keys.store_id(layout):
        with (
            if_writable(context, "this export does not say which store it is of"),
            context.store.locked(),
        ):
            keys.name_the_store(layout)
    waiting = context.store.state().everything_waiting()
    index = context.store.index(context.today())
    header = Header(
        exported=context.now(),
        home=erasure_log.lineage_of(layout, index).home,
        next_id=index.next_id,
        index={name: value for name, value in index.header.items() if name not in _LOCAL},
    )
    memories = visibility.shown(consent, index.memories)
    for memory in memories if consent.is_revoked("sensitive") else ():
        memory.sources = [
            source if _may_show(consent, source.quote) else replace(source, quote="")
            for source in memory.sources
        ]
        memory.cues = [cue for cue in memory.cues if _may_show(consent, cue)]
        memory.topic = memory.topic if _may_show(consent, memory.topic) else ""
    sealed = [
        SealedNote(note.name, note.text, replace(note.entry, canonical=""))
        for note in notes.intact(layout, notes.read_ledger(layout))
    ]
    pages = list(_own_notes(layout, context.console))
    contents = Contents(
        header,
        memories,
        turns,
        [note for note in sealed if _may_show(consent, note.text)],
        [page for page in pages if _may_show(consent, page.text)],
        [
            TombstoneGroup(group, tombstones.read(layout, group))
            for group in tombstones.groups(layout)
        ],
        waiting,
    )
    withheld_lines = 0
    if report.format != "csv":
        contents.episodes, withheld_lines = diary.shown(context.store.journal, consent)
    report.memories, report.notes = len(memories), len(contents.notes)
    report.own_notes, report.episodes = len(contents.own_notes), len(contents.episodes)
    everything = len(index.memories) + len(sealed) + len(pages) + withheld_lines
    report.withheld = everything - report.memories - report.notes - report.own_notes
    return contents


def _may_show(consent: Consent, text: str, voice: str = "owner") -> bool:
    return visibility.may_show(consent, text, voice, marked_sensitive=False)


def _own_notes(layout: Layout, console: Console) -> Iterator[OwnNote]:
    """Yield the owner's notes without the forgotten paragraphs, which stay in their files."""
    forgotten = tombstones.keys(layout, tombstones.OWN_NOTES)
    for path in own_notes.paths(layout):
        name = path.relative_to(layout.memory).as_posix()
        if not export_file.is_own_note_path(name):
            console.notify(f"{path} was left out: not every system allows that name.")
        elif text := own_notes.without(path.name, decode_loosely(path.read_bytes()), forgotten):
            yield OwnNote(name, text)


class _Journal:
    """The turns that may be shown, read afresh on each iteration."""

    def __init__(self, journal: Journal, consent: Consent) -> None:
        self._journal, self._consent = journal, consent
        self.turns = self.withheld = 0

    def __iter__(self) -> Iterator[Turn]:
        self.turns = self.withheld = 0
        for turn in self._journal.turns(TurnFilter()):
            if _may_show(self._consent, turn.text, turn.voice):
                self.turns += 1
                yield turn
            else:
                self.withheld += 1
