"""Opens a workspace with its features plugged in.

Each feature is imported when it is first used, so that `recall` starts fast.
"""

from collections.abc import Iterator
from pathlib import Path

from hippocampus.records.memory import Memory
from hippocampus.records.turn import Turn
from hippocampus.workspace import Console, Context, Vault


class Features:
    """The one implementation of `workspace.Hooks`."""

    def vault(self) -> Vault:
        from hippocampus.vault import watch

        return watch

    def sign_revocation(self, context: Context, scope: str, client: str | None) -> object:
        from hippocampus.vault import attesting

        return attesting.receipt(context, scope, client)

    def read_followed(self, context: Context, *, whole: bool) -> tuple[int, list[str]]:
        from hippocampus.transfer import following

        report = following.read(context, whole=whole)
        return report.added, report.failures

    def followed_turns(self, context: Context, failures: list[str]) -> Iterator[Turn]:
        from hippocampus.transfer import following

        return following.turns(context, failures)

    def migrate(self, context: Context, memories: list[Memory]) -> None:
        from hippocampus.capture import migration

        migration.mark_standing(context, memories)

    def follow_up(self, context: Context) -> None:
        from hippocampus.memories import repair

        repair.follow_up(context)


def open_workspace(
    workspace: Path | None = None,
    console: Console | None = None,
    *,
    agent: str | None = None,
    visiting: bool = False,
    may_borrow: bool = False,
) -> Context:
    return Context(
        workspace, console, agent=agent, visiting=visiting, may_borrow=may_borrow, hooks=Features()
    )
