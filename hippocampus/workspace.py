"""Opens a store and hands out its parts: settings, consent, the host, models and the clock."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from hippocampus.language.timestamps import day_of
from hippocampus.openclaw import session_stores, store_owner
from hippocampus.openclaw.agents import agent_id
from hippocampus.openclaw.config import HostConfig, PairingsUnreadableError
from hippocampus.openclaw.variables import state_dir
from hippocampus.privacy import client_grants, consent, limited_mode, vault_holds
from hippocampus.privacy.client_grants import Access
from hippocampus.privacy.consent import Consent, Scope
from hippocampus.privacy.visibility import View
from hippocampus.records.errors import BadInputError, BusyError, RefusedError
from hippocampus.records.memory import Memory
from hippocampus.records.policy import Policy
from hippocampus.records.settings import Settings
from hippocampus.records.turn import Turn
from hippocampus.storage import files, locked_store
from hippocampus.storage.freshness import stamp
from hippocampus.storage.store import WorkspaceStore

if TYPE_CHECKING:
    from hippocampus.models.chat import Model
    from hippocampus.models.encoders import CrossEncoder, Embedder, EntailmentModel
    from hippocampus.storage.search_index.postgres.index import PostgresIndex
    from hippocampus.storage.search_index.protocol import SearchIndex


class Console:
    """A console that only logs, and has nobody to ask. The command line uses `Terminal`."""

    def notify(self, message: str) -> None:
        import logging

        logging.getLogger("hippocampus").info(message)

    def confirm(self, question: str) -> bool | None:
        """Ask a yes-or-no question; return None when there is nobody to ask."""
        return None

    def ask(self, question: str) -> str | None:
        return None

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        yield lambda done: None


class Vault(Protocol):
    """What jobs and sharing ask of the vault."""

    def keep(self, context: "Context") -> None: ...
    def note_harm(self, context: "Context", kind: str) -> None: ...
    def check_audit(self, context: "Context") -> None: ...
    def slowed(self, context: "Context") -> str: ...


class Hooks(Protocol):
    """How a lower layer reaches a feature above it. `hippocampus.wiring` implements it."""

    def vault(self) -> Vault: ...

    def sign_revocation(self, context: "Context", scope: str, client: str | None) -> object:
        """Save and return a signed receipt."""

    def read_followed(self, context: "Context", *, whole: bool) -> tuple[int, list[str]]:
        """Journal what is new in the followed folders; return the count and the failures."""

    def followed_turns(self, context: "Context", failures: list[str]) -> Iterator[Turn]:
        """Yield every turn in the followed folders, storing none."""

    def migrate(self, context: "Context", memories: list[Memory]) -> None:
        """Add what the memories of a 3.9.0 index lack."""

    def follow_up(self, context: "Context") -> None:
        """Do what is left after the store has taken in changes from outside."""


def on_this_machine(agent: str) -> str:
    import socket

    return f"{agent}@{socket.gethostname()}"


class Context:
    def __init__(
        self,
        workspace: Path | None = None,
        console: Console | None = None,
        *,
        agent: str | None = None,
        visiting: bool = False,
        may_borrow: bool = False,
        hooks: Hooks | None = None,
    ) -> None:
        """Locate the store. With `visiting`, any agent may: its own grant or key is checked.

        `may_borrow` lets in an agent that the store is shared with. The caller then promises to
        show only what `view` does, and to `require_write` before a change.
        """
        self._agent = agent_id(agent) if agent is not None else None
        if not workspace and not self._agent:
            self._agent = store_owner.named_by("AGENT_ID")
        chosen = workspace or os.environ.get("WORKSPACE") or store_owner.workspace_for(self._agent)
        self.store = WorkspaceStore(
            Path(chosen).expanduser().absolute(),
            clock=lambda: (self.now(), self.today()),
            notify=lambda message: self.console.notify(message),
            follow_up=(lambda: hooks.follow_up(self)) if hooks else None,
        )
        self.layout = self.store.layout
        # The agent that is asking, unless the store is its own.
        self.borrower: str | None = None
        if not visiting:
            folder = self.layout.workspace
            self.borrower = store_owner.admit(folder, self._agent, may_borrow=may_borrow)
        self.console = console or Console()
        self._embedders: dict[tuple[str, bool], Embedder] = {}
        self._settings: tuple[str, Settings] | None = None
        self._consent: tuple[tuple[str, bytes | None], Consent] | None = None
        self._hooks = hooks
        # The agent's model, while the plugin offers to call it inside the gateway.
        self.host_model: Model | None = None
        self.audit = limited_mode.AuditWatch(self.store)

    @property
    def hooks(self) -> Hooks:
        """Raise if there are none, since going on would skip a guard or an erasure."""
        if self._hooks is None:
            raise RuntimeError(
                "This workspace has no hooks. Open it with `hippocampus.wiring.open_workspace`."
            )
        return self._hooks

    def now(self) -> datetime:
        return datetime.now(UTC)

    def today(self) -> date:
        """Return the day that ages count to, which stands still during a rest."""
        return day_of(self.consent().resting_since or self.now())

    def zone(self) -> tzinfo:
        """Return the owner's time zone as the host has it, or else UTC."""
        from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

        name = self.host().timezone() if self.has_host() else ""
        try:
            return ZoneInfo(name) if name else UTC
        except (ZoneInfoNotFoundError, ValueError, OSError):
            self.console.notify(f"The host's time zone {name!r} is unknown, so dates count in UTC.")
            return UTC

    def settings(self) -> Settings:
        """Return the settings, which are parsed again only when the file has changed."""
        current = stamp(self.layout.config)
        if not self._settings or self._settings[0] != current:
            self._settings = current, self.store.settings()
        return self._settings[1]

    def consent(self) -> Consent:
        """Return the consent in force. It is shared, so change only an `editable_consent`.

        Every call checks whether the record has changed, so a revocation stops a running job.
        It is parsed again only if it has.
        """
        try:
            current, known = consent.version(self.layout), self._consent
            if not known or known[0] != current or known[1].unreadable:
                known = self._consent = (
                    current,
                    consent.read(self.layout, self.store.held(self.layout.consent)),
                )
        except (PermissionError, IsADirectoryError) as error:
            return Consent(unreadable=f"{error}. Check its owner and permissions.")
        return known[1]

    def editable_consent(self) -> Consent:
        """Return a copy, so that a change that is never committed grants nothing."""
        return deepcopy(self.consent())

    def policy(self) -> Policy:
        return self.consent().policy

    def limited(self) -> str:
        """Return why the store is in limited mode, or an empty string if it is not."""
        if self.is_locked():
            return str(locked_store.refusal())
        held_because = vault_holds.read(self.layout).causes(self.now())
        return limited_mode.explanation(self.consent(), self.audit.problem(), held_because)

    def is_locked(self) -> bool:
        """Say whether the vault is locked, first finishing an interrupted lock or commit."""
        if self.layout.vault_moving.exists():
            with self.store.locked(dormant_too=True):
                pass
        elif self.store.is_unfinished():
            self._finish_commit()
        return locked_store.is_locked(self.layout)

    def _finish_commit(self) -> None:
        """Finish a commit that a crash cut short, so that a reader never sees half of it."""
        try:
            with self.store.locked(wait=False, dormant_too=True):
                pass
        except BusyError:
            return  # Its writer is alive, and about to finish.
        except OSError as error:
            if not files.is_unwritable(error):
                raise

    def host(self) -> HostConfig:
        settings = self.settings()
        agent = store_owner.agent_of(self.layout.workspace, settings, self._agent)
        return HostConfig(state_dir(settings.state_dir), agent)

    def agent(self) -> str:
        """Return the agent that is asking."""
        return self.borrower or self.host().agent

    def as_own_agent(self) -> "Context":
        """Return the store as its own agent has it, for a file that is written for the owner."""
        own = copy(self)
        own.borrower = None
        return own

    def agent_label(self, agent: str) -> str:
        """Return how turns and sources name an agent of this host.

        The store's own is left out, unless the store is shared and so has several.
        """
        if self.store.shared() and store_owner.installed_for(self.settings()):
            return on_this_machine(agent)
        return "" if agent == self.host().agent else agent

    def access(self) -> Access | None:
        """Return the borrower's grant as it stands, or raise if it has none."""
        if not (agent := self.borrower):
            return None
        if explanation := self.limited():
            raise RefusedError(explanation)
        access = client_grants.agent_access(self.consent(), agent)
        if not access or agent not in self.settings().shared_with:
            raise RefusedError(
                f"This memory is no longer shared with the agent {agent!r}. Only the owner can "
                f"share it again, with `hippocampus consent grant share --agent {agent}`."
            )
        return access

    def view(self) -> View:
        """Return what the agent that is asking is shown."""
        agent = self.borrower or self.settings().agent
        return View(self.consent(), lambda: self.store.index(self.today()), agent, self.access())

    def may_read(self, places: Iterable[str] = ()) -> bool:
        """Say whether the agent that is asking is given any memory in these places."""
        try:
            self.access()
        except RefusedError:
            return False
        agreed = self.consent()
        return not (
            agreed.exclusions
            and agreed.excludes("reading", [self.host().agent, self.borrower, *places])
        )

    def may_write(self) -> bool:
        access = self.access()
        is_excluded = self.consent().excludes("writing", [self.borrower])
        return not access or (access.trusted and not is_excluded)

    def require_write(self) -> None:
        if not self.may_write():
            raise RefusedError(
                f"The agent {self.borrower!r} may only read this memory, so nothing was changed. "
                f"The owner can ask {self.host().agent!r} instead."
            )

    def writers(self) -> dict[str, datetime]:
        """Return the other agents whose chats are captured, and since when."""
        agreed = self.consent()
        return {
            agent: since
            for agent in self.settings().shared_with
            if client_grants.agent_access(agreed, agent)
            and (since := agreed.clients[agent].writing_since)
        }

    def captured_hosts(self) -> list[HostConfig]:
        """Return the host as each agent whose chats are captured has it, the store's own first."""
        host = self.host()
        return [host, *map(host.for_agent, self.writers())]

    def has_host(self) -> bool:
        """Say whether there is a host. A standalone store has one only if pointed at it."""
        wanted = not self.settings().standalone or bool(os.environ.get("OPENCLAW_STATE_DIR"))
        return wanted and self.host().exists()

    def owners(self) -> list[str]:
        return self.host().owners(self.settings().owners)

    def others_can_reach(self) -> list[str]:
        try:
            return self.host().others_can_reach(self.owners()) if self.has_host() else []
        except PairingsUnreadableError as error:
            return [str(error)]  # Until it is known that nobody can.

    def require_store(self) -> None:
        if self.is_locked():
            raise locked_store.refusal()
        if self.layout.home.exists():
            self.store.follow()
            self.store.records()  # A checkout may have put back files that guard every command.
            return
        if not self.layout.index.exists():
            raise BadInputError(
                f"There is no store in {self.layout.workspace}. Run `hippocampus install`, "
                "or set WORKSPACE to the folder that has one."
            )
        self.store.index(self.today())  # If it is another tool's, stop before making our folder.

    def is_capturing(self) -> bool:
        agreed = self.consent()
        return agreed.allows("capture") and not agreed.resting_since and not self.limited()

    def require(self, scope: Scope) -> None:
        """Raise unless the scope is granted. In limited mode no grant can be relied on."""
        self.require_store()
        if explanation := self.limited():
            raise RefusedError(explanation)
        self.consent().require(scope)

    def require_capture(self) -> None:
        self.require("capture")
        if self.consent().resting_since:
            raise RefusedError("Memory is resting, so nothing was stored. Run `hippocampus wake`.")

    def transcript_files(self) -> list[Path]:
        found: list[Path] = []
        for host in self.captured_hosts():
            found += [*host.agent_dir.glob("agent/*.sqlite*"), *host.agent_dir.glob("sessions/*")]
            for database in session_stores.elsewhere(host):
                found += [path for path in (database, Path(f"{database}-wal")) if path.exists()]
        return sorted(path for path in found if not path.name.endswith("-shm"))

    def search_index(self, *, in_memory: bool = False) -> "SearchIndex":
        """Open the search index, or a copy of it that needs no disk. The caller closes it."""
        from hippocampus.storage.search_index.sqlite.database import Database, DatabaseInMemory
        from hippocampus.storage.search_index.sqlite.index import SqliteIndex

        return SqliteIndex((DatabaseInMemory if in_memory else Database)(self.layout.search))

    def server_index(self) -> "PostgresIndex | None":
        """Open the search index on the server, if there is one and it answered when last asked."""
        if not (shared := self.store.shared()) or shared.problem:
            return None
        from hippocampus.storage.search_index.postgres.index import PostgresIndex

        return PostgresIndex(shared.server.address)

    def embedder(self, *, multilingual: bool = False) -> "Embedder | None":
        """Return an embedding model, if it has been fetched."""
        from hippocampus.models.encoders import CentredEmbedder, Embedder

        settings = self.settings()
        name = settings.multilingual_model if multilingual else settings.embedding_model
        key = name, multilingual
        if key not in self._embedders and (found := self._model_files(name)):
            self._embedders[key] = (CentredEmbedder if multilingual else Embedder)(*found, name)
        return self._embedders.get(key)

    def entailment_model(self) -> "EntailmentModel | None":
        from hippocampus.models.encoders import EntailmentModel

        found = self._model_files(self.settings().entailment_model)
        return EntailmentModel(*found) if found else None

    def reranker(self) -> "CrossEncoder | None":
        from hippocampus.models.encoders import CrossEncoder

        found = self._model_files(self.settings().rerank_model)
        return CrossEncoder(*found) if found else None

    def _model_files(self, name: str) -> tuple[Path, Path] | None:
        from hippocampus.models import model_files

        return model_files.locate(name, model_files.models_dir(self.settings().models_dir))
