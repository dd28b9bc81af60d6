"""The paths of the store's files, each registered as a source or a cache."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from hippocampus.storage import freshness, idle

FileClass = Literal["source", "cache"]
# The start of the name of each document that is also a file.
FILES = "files/"
_TOMBSTONES = re.compile(r"tombstones/[0-9a-z][0-9a-z-]{0,39}\.jsonl")


@dataclass(frozen=True)
class Entry:
    path: Path
    file_class: FileClass

    def files(self) -> Iterator[Path]:
        """Yield its files, following no link inside a folder, since other programs write there."""
        if not self.path.is_dir():
            return iter([self.path] if self.path.is_file() else [])
        return (p for p in sorted(self.path.rglob("*")) if p.is_file() and not p.is_symlink())


class Layout:
    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self.memory = workspace / "memory"
        self.home = self.memory / "hippocampus"
        self.lock = self.home / "lock"
        self.gitignore = self.memory / ".gitignore"
        self.registry: list[Entry] = []

        self.index = self._source(workspace / freshness.INDEX)
        self.config = self._source(workspace / freshness.CONFIG)
        self.consent = self._source(workspace / freshness.CONSENT)
        self.touches = self._source(workspace / freshness.TOUCHES)
        self.database = self._source(self.home / "database") / "store.sqlite"
        # Names the server, if the store is shared and the database is only a copy of it.
        self.server = workspace / freshness.SERVER
        # Records as files: in format 1, in archives, and here until they have been taken in.
        self.state = self._source(self.home / "state.json")
        self.journal = self._source(self.home / "journal")
        self.episodes = self._source(self.home / "episodes")
        self.tombstones = self._source(self.home / "tombstones")
        self.audit = self._source(self.home / "audit.jsonl")
        self.audit_head = self._source(self.home / "audit.head")
        # Present from an erasure's commit until the caches are clean of it.
        self.erasing = self._source(self.home / "erasing")
        self.notes = self._source(workspace / "hippocampus-notes")
        self.notes_ledger = self.notes / "ledger.json"
        self.quarantine = self.notes / "quarantine"
        self.backups = self._source(self.home / "backups")
        self.staging = self._source(self.home / "staging")
        # A scratch workspace, in which a backup is checked before it is restored.
        self.restoring = self.staging / "restoring"
        # Another, in which this store is merged into a shared one.
        self.joining = self.staging / "joining"
        self.events = self._source(workspace / idle.EVENTS)
        self.store_id = self._source(self.home / "store-id")
        self.senders = self._source(self.home / "senders.json")
        self.proposals = self._source(self.home / "proposals.json")
        self.inbox = self._source(self.home / "inbox")
        self.receipts = self._source(self.home / "receipts")
        self.client_usage = self._source(self.home / "client-usage.json")
        self.public_ledger = self._source(self.home / "public-ledger.json")
        self.revocations = self._source(self.home / "revocations")
        self.vault = self._source(self.home / "vault")
        self.vault_record = self.vault / "vault.json"
        self.ratified = self.vault / "ratified.json"
        self.vault_lock = workspace / freshness.VAULT_LOCK
        self.vault_moving = self.vault / "moving"
        self.vault_archives = self.vault / "locked"
        self.vault_key = self.vault_archives / "key.age"
        self.vault_content = self.vault_archives / "content.age"
        self.vault_identities = self.vault_archives / "identities.age"
        self.vault_gitignore = self.vault / ".gitignore"
        self.last_good = self.backups / "index.last-good.json"
        self.format_1 = self.backups / "format-1"

        self.signals = self._cache(self.memory / "signals.jsonl")
        self.pending = self._cache(self.memory / "pending-memories.json")
        self.cache = self._cache(self.home / "cache")
        self.core_file = self._cache(workspace / "HIPPOCAMPUS_CORE.md")
        self.dashboard = self._cache(workspace / "brain-dashboard.html")
        # Sibling skills overwrite the first name with their own page.
        self.own_dashboard = self._cache(workspace / "hippocampus-dashboard.html")
        self.rendered_core = workspace / freshness.RENDERED_CORE
        self.caught_up = self.cache / "caught-up-stamp"
        self.idle_run = workspace / idle.LAST_RUN
        self.damage_seen = self.cache / "damage-seen"
        self.core_stamp = self.cache / "core-stamp"
        self.last_injection = self.cache / "last-injection.json"
        self.search = self.cache / "search.sqlite"
        self.notes_compared = self.cache / "notes-compared"
        self.inbox_answered = self.cache / "inbox-answered"
        self.client_usage_lock = self.cache / "client-usage.lock"

    def revocation_receipt(self, at: datetime, signature: str) -> Path:
        return self.revocations / f"{at:%Y%m%dT%H%M%S}-{signature[:8]}.json"

    def last_injection_of(self, borrower: str | None) -> Path:
        return self.cache / f"last-injection.{borrower}.json" if borrower else self.last_injection

    def last_injections(self) -> list[Path]:
        return sorted(self.cache.glob("last-injection*.json"))

    def quarantined(self, name: str, digest: str) -> Path:
        return self.quarantine / f"{name}.{digest[:8]}.md"

    def note_files(self) -> list[Path]:
        """List the markdown files among the sealed notes: their index too, but no quarantine."""
        return sorted(self.notes.glob("*.md"))

    def all_note_files(self) -> list[Path]:
        """List the same as `note_files`, and the quarantined notes too."""
        return sorted(self.notes.rglob("*.md"))

    def tombstone_files(self) -> list[Path]:
        return sorted(self.tombstones.glob("*.jsonl"))

    def backup_files(self) -> list[Path]:
        return sorted(self.backups.glob("*.*"))

    def expiring_backups(self) -> list[Path]:
        """List the copies made before a migration or a repair, which retention removes."""
        copies = [*self.backups.glob("index.before-*"), *self.backups.glob("damaged.*")]
        return [*copies, *self.format_1_files()]

    def format_1_files(self) -> list[Path]:
        return list(Entry(self.format_1, "source").files())

    def document_of(self, path: Path) -> str | None:
        """Return the name under which the store shares a file, if it does."""
        name = path.relative_to(self.home).as_posix() if path.is_relative_to(self.home) else ""
        is_shared = path in (self.consent, self.audit, self.audit_head)
        return FILES + name if is_shared or _TOMBSTONES.fullmatch(name) else None

    def file_of(self, document: str) -> Path | None:
        path = self.home / document.removeprefix(FILES)
        return path if self.document_of(path) == document else None

    def files(self, file_class: FileClass | None = None) -> Iterator[Path]:
        for entry in self.registry:
            if file_class in (None, entry.file_class):
                yield from entry.files()

    def is_source(self, path: Path) -> bool:
        return any(e.file_class == "source" and path.is_relative_to(e.path) for e in self.registry)

    def is_cache(self, path: Path) -> bool:
        return any(e.file_class == "cache" and path.is_relative_to(e.path) for e in self.registry)

    def _source(self, path: Path) -> Path:
        self.registry.append(Entry(path, "source"))
        return path

    def _cache(self, path: Path) -> Path:
        self.registry.append(Entry(path, "cache"))
        return path
