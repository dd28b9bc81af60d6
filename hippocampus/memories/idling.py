"""Leaves a mark after an `encode` that finished everything, for `storage.idle` to answer from."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import msgspec

from hippocampus.memories.encode import Encoded
from hippocampus.privacy import vault_holds
from hippocampus.records.errors import HippocampusError
from hippocampus.records.memory import DOMAINS
from hippocampus.storage import files, idle
from hippocampus.workspace import Context


def encode(context: Context, run: Callable[[], Encoded]) -> Encoded:
    """Run the job, and mark the store as idle if only a changed file could give it more to do."""
    # Taken first, so that whatever is said during the run makes the mark stale.
    try:
        host = _stamps(_of_host(context)) if _may_idle(context) else None
    except (HippocampusError, OSError):  # The job reports it.
        host = None
    report = run()
    if host is None or report.errors:
        return report
    with context.store.locked(dormant_too=True):
        if _may_idle(context) and _is_finished(context):
            nothing = Encoded(total=report.total)
            counts = {"new": 0, "reinforced": 0, "total": report.total}
            event = msgspec.json.encode({"type": "hippocampus", "event": "encoding", **counts})
            printed = nothing.summary(), msgspec.json.encode(nothing).decode()
            mark = idle.mark(host | _stamps(_of_store(context)), *printed, event[1:].decode())
            files.save(context.layout.workspace / idle.MARK, mark)
    return report


def _may_idle(context: Context) -> bool:
    """Say whether no work can come from a deadline, a followed folder or another writer."""
    config = files.read_bytes(context.host().path) if context.has_host() else b""
    return (
        context.is_capturing()
        and not context.consent().uninstalled_since
        and not vault_holds.has_vault(context.layout)
        and not context.settings().sources
        and not context.writers()
        and not context.store.shared()
        and b"$include" not in (config or b"")
    )


def _is_finished(context: Context) -> bool:
    state = context.store.state()
    if state.waiting or state.backlog or state.rereading or (state.clock and state.clock.doubt):
        return False
    if not context.embedder():
        return True
    with closing(context.search_index()) as index:
        return not index.summary().unembedded


def _of_host(context: Context) -> list[Path]:
    host = context.host()
    paths = [host.path, host.state / ".env", host.state / "agents", host.agent_dir]
    if not context.has_host():
        return paths
    paths += [host.agent_dir / "agent", host.agent_dir / "sessions", *context.transcript_files()]
    paths += [Path(f"{path}-wal") for path in paths if path.suffix == ".sqlite"]
    if host.get("channels") and not context.others_can_reach():  # A pairing would change that.
        pairings, credentials = host.state / "state" / "openclaw.sqlite", host.state / "credentials"
        paths += [pairings, Path(f"{pairings}-wal"), credentials, *credentials.glob("*.json")]
    return paths


def _of_store(context: Context) -> list[Path]:
    layout = context.layout
    own = (
        entry.path for entry in layout.registry if entry.path not in (layout.events, layout.cache)
    )
    folders = (layout.memory / domain for domain in DOMAINS)
    return [*own, layout.database, layout.search, layout.notes / "*", *folders]


def _stamps(paths: list[Path]) -> dict[str, str]:
    return {str(path): idle.stamp_of(str(path)) for path in paths}
