"""The command line's operations, for Python. docs/reference/python.md is the contract."""

import builtins
from collections.abc import Collection, Sequence
from contextlib import closing
from datetime import date
from typing import Literal, get_args

from hippocampus.admin import install, upkeep
from hippocampus.client import public, support
from hippocampus.client.sharing import Sharing
from hippocampus.client.support import StrPath, copied, one_of
from hippocampus.memories import decay, diary, editing, entities
from hippocampus.memories import encode as encoding
from hippocampus.memories import forget as forgetting
from hippocampus.memories.notes import commands
from hippocampus.memories.recall import Recaller, caught_up
from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import DOMAINS, Domain
from hippocampus.search.results import Options
from hippocampus.storage import audit
from hippocampus.storage.notes import NoteType
from hippocampus.transfer import exporting, importing
from hippocampus.views import core_memories


class Hippocampus(Sharing):
    """One store, used as its owner. Threads may share it, and processes may share the store."""

    def install(
        self,
        *,
        agree: bool,
        standalone: bool | None = None,
        owners: Sequence[str] = (),
        strict: bool = False,
    ) -> public.Installed:
        """Set up the store, standalone by default if it is new. `agree` is the owner's `--yes`."""
        with self._using() as context:
            if standalone is None:
                standalone = context.settings().standalone or not context.settings().state_dir
            named = {"owners": support.several(owners)} if owners else {}
            options = install.InstallOptions(agree, standalone, strict=strict, settings=named)
            done = install.install(context, options)
            support.raise_any(done.steps.failed + (done.encoded.errors if done.encoded else []))
            return copied(done, public.Installed, steps=done.steps.done)

    def remember(self, text: str, *, domain: Domain | None = None) -> builtins.list[public.Memory]:
        """Store a fact, and return the memories that hold it, new or restated."""
        with self._using() as context:
            filed = None if domain is None else one_of(DOMAINS, domain, "domain")
            return copied(editing.remember(context, text, filed), list[public.Memory])

    def recall(
        self,
        query: str,
        *,
        top: int = Options.top,
        domain: Domain | None = None,
        since: date | None = None,
        until: date | None = None,
        as_of: date | None = None,
        deep: bool = False,
        peek: bool = False,
    ) -> public.Answer:
        """Search memory. Results are listed under every `status`, so check that first."""
        if not query.strip():
            raise BadInputError("The query is empty. Ask in plain words.")
        options = Options(
            top=top,
            domain=None if domain is None else one_of(DOMAINS, domain, "domain"),
            since=support.day(since),
            until=support.day(until),
            as_of=support.day(as_of),
            deep=deep,
        )
        # One for each call, since its connection to the cache belongs to one thread.
        with self._using() as context, closing(Recaller(context)) as recaller:
            return copied(recaller.recall(query, options, peek=peek), public.Answer)

    def about(self, name: str) -> public.About:
        """Return what is known of a person or project."""
        with self._using() as context:
            found = entities.about(context, name)
            return copied(found, public.About, linked=[other.name for other in found.linked])

    def diary(
        self, day: date | str | None = None, *, week: bool = False
    ) -> builtins.list[public.Episode]:
        """Return a day's conversations, or a week's. By default, the last day that had one."""
        with self._using() as context, caught_up(context) as recaller:
            found = diary.diary(context, recaller, day, week=week)
            return copied(found.entries, list[public.Episode])

    def agenda(self, *, days: int | None = None) -> builtins.list[public.Plan]:
        """Return the dated plans from today on, soonest first."""
        with self._using() as context, caught_up(context) as recaller:
            return copied(diary.agenda(context, recaller, days).plans, list[public.Plan])

    def get(self, id: str) -> public.Memory:
        with self._using() as context:
            return copied(editing.get(context, id), public.Memory)

    def list(self, *, all: bool = False) -> builtins.list[public.Memory]:
        """Return the active memories, or with `all` those of every status."""
        with self._using() as context:
            return copied(editing.listing(context, every_status=all), list[public.Memory])

    def edit(self, id: str, text: str) -> public.Memory:
        """Return the corrected memory, under a new id. The old wording stays as its history."""
        with self._using() as context:
            return copied(editing.edit(context, id, text), public.Memory)

    def pin(self, id: str) -> public.Memory:
        with self._using() as context:
            return copied(editing.set_pinned(context, id, pinned=True), public.Memory)

    def unpin(self, id: str) -> public.Memory:
        with self._using() as context:
            return copied(editing.set_pinned(context, id, pinned=False), public.Memory)

    def history(self, id: str) -> builtins.list[public.Memory]:
        """Return every version of a fact, oldest first."""
        with self._using() as context:
            return copied(editing.history(context, id), list[public.Memory])

    def core(self) -> str:
        """Return the block for the start of a session, as `load-core` prints it."""
        with self._using() as context:
            return core_memories.text(context)

    def preview_forget(
        self,
        id: str | None = None,
        *,
        match: str | None = None,
        about: str | None = None,
        session: str | None = None,
        before: date | None = None,
    ) -> public.Preview:
        """Return what `forget` would erase."""
        with self._using() as context:
            chosen = support.selection(context, id, match, about, session, before)
            shown = forgetting.preview(context, chosen)
            plan = shown.plan()
            return copied(
                plan,
                public.Preview,
                turns=[turn.text for turn in plan.turns],
                notes=[*map(support.note, plan.notes)],
                probable={match.id: match.text for match in shown.probable},
                doubtful={match.id: match.text for match in shown.left()},
                episode_lines=[line.text for line in plan.lines],
            )

    def forget(
        self,
        id: str | None = None,
        *,
        match: str | None = None,
        about: str | None = None,
        session: str | None = None,
        before: date | None = None,
        keep: Collection[str] = (),
    ) -> public.Forgotten:
        """Erase it from every file of ours, at once and for good.

        `keep` takes the ids of probable matches, from the preview, that are to stay.
        """
        with self._using() as context:
            chosen = support.selection(context, id, match, about, session, before)
            receipt = forgetting.forget(context, chosen, lambda shown: True, keep)
            return copied(receipt, public.Forgotten, left=[match.id for match in receipt.left])

    def seal(
        self, text: str, *, type: NoteType | None = None, in_core: bool = False
    ) -> public.Note:
        """Keep a statement word for word, free of decay and retention."""
        with self._using() as context:
            kind = None if type is None else one_of(get_args(NoteType), type, "type")
            return support.note(commands.seal(context, text, note_type=kind, now=in_core))

    def amend(self, name: str, text: str, *, why: str) -> public.Note:
        with self._using() as context:
            return support.note(commands.amend(context, name, text, why=why, author="owner"))

    def notes(self) -> builtins.list[public.Note]:
        with self._using() as context:
            return [support.note(note) for note in commands.listing(context)]

    def import_path(self, path: StrPath, *, dry_run: bool = False) -> public.Imported:
        """Import a file, zip or folder. `encode` then makes memories of its turns."""
        with self._using() as context:
            done = importing.import_path(context, support.path_of(path), dry_run=dry_run)
            return support.imported(done)

    def export(
        self,
        path: StrPath,
        *,
        format: Literal["json", "markdown", "csv"] | None = None,
        redact: bool = False,
    ) -> public.Exported:
        """Export everything. By default the name decides: .json, .csv, or a markdown folder."""
        with self._using() as context:
            target = support.path_of(path)
            done = exporting.export(context, target, format=format, redact=redact)
            return copied(done, public.Exported, path=target)

    def encode(self, *, whole: bool = False, no_llm: bool = False) -> public.Encoded:
        """Turn new conversation into memories."""
        with self._using() as context:
            done = encoding.encode(context, whole=whole, no_llm=no_llm)
            support.raise_any(done.errors)
            return copied(done, public.Encoded)

    def decay(self) -> public.Decayed:
        """Run the daily job, which also enforces retention."""
        with self._using() as context:
            done = decay.decay(context)
            return copied(
                done,
                public.Decayed,
                archived=done.retention.archived,
                erased=done.retention.erased_memories,
                expiring_soon=done.retention.expiring_soon,
            )

    def status(self) -> public.Status:
        with self._using() as context:
            return copied(upkeep.status(context), public.Status, workspace=self._workspace)

    def verify(self) -> public.Verified:
        """Check the audit log. `problem` is empty if it is whole."""
        with self._using() as context:
            context.require_store()
            with context.store.locked():
                return copied(audit.verify(context.layout), public.Verified)
