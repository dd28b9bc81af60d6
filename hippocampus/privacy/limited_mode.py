"""Limited mode: while what the owner agreed to is in doubt, nothing is captured or shared."""

from hippocampus.privacy.consent import Consent
from hippocampus.storage import audit
from hippocampus.storage.freshness import stamp
from hippocampus.storage.store import WorkspaceStore


class AuditWatch:
    """Verifies the audit log, again only when its files have changed, since every turn asks."""

    def __init__(self, store: WorkspaceStore) -> None:
        self._store = store
        self._seen: list[str] = []
        self._problem = ""

    def problem(self) -> str:
        """Return what is wrong with the audit log; empty if it is whole."""
        if (before := self._stamps()) == self._seen:
            return self._problem
        problem = self._verify()
        if problem and (self._store.is_unfinished() or self._stamps() != before):
            # The log and its head are renamed one after the other, and we looked in between.
            with self._store.locked():
                before, problem = self._stamps(), self._verify()
        self._seen, self._problem = before, problem
        return problem

    def _stamps(self) -> list[str]:
        layout = self._store.layout
        return [stamp(path) for path in (layout.audit, layout.audit_head, layout.consent)]

    def _verify(self) -> str:
        try:
            return audit.verify(self._store.layout).problem
        except (PermissionError, IsADirectoryError) as error:
            return f"it cannot be opened ({error.strerror})"


def explanation(consent: Consent, audit_problem: str, held_because: list[str]) -> str:
    """Say why the store is limited; empty if it is not."""
    causes = ["the consent record cannot be read"] if consent.unreadable else []
    if audit_problem:
        causes.append(f"the audit log is broken ({audit_problem})")
    causes += held_because
    if not causes:
        return ""
    return (
        f"Memory is in limited mode, because {' and '.join(causes)}. Nothing is captured or "
        "shared; recall and erasure work. `hippocampus doctor` says how to resolve it."
    )
