"""Whether the plugin is loaded, is this version's, and is really handling the owner's turns."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hippocampus.admin.doctor.base import (
    AUTOMATIC,
    INSTALL,
    Finding,
    Observations,
    Subject,
    apply_all,
)
from hippocampus.memories.injection import Injection
from hippocampus.openclaw import plugin_notes, plugin_setup
from hippocampus.records.errors import BadInputError
from hippocampus.records.turn import COMMAND_SESSION, Turn, turn_key
from hippocampus.storage import files
from hippocampus.storage.parsing import parse_json, parse_record

_ENTRY = "plugins.entries.hippocampus"
# The host may stamp a queued message a while after the hook saw it.
_SLACK = timedelta(minutes=10)
_RECENT_DAYS = 3


def check(subject: Subject) -> Observations:
    if not (host := subject.host):
        return
    config = subject.config
    folder = plugin_setup.folder(config, modern=host.is_modern)
    settings = folder / "agents.json"
    document = parse_json(files.read_bytes(settings) or b"{}", settings)
    if not (entry := document.get("agents", {}).get(config.agent)):
        problem = "The plugin is not set up for this agent, so no memory reaches a conversation."
        yield Finding("hook-missing", "availability", problem, INSTALL, is_fault=True)
    elif obstacle := _obstacle(subject, folder, modern=host.is_modern):
        problem = f"No memory reaches a conversation, because {obstacle[0]}."
        yield Finding("hook-disabled", "availability", problem, obstacle[1], is_fault=True)
    elif not shutil.which(entry["command"][0]):
        problem = f"The plugin runs {entry['command'][0]}, which is gone."
        yield Finding("hook-broken", "availability", problem, INSTALL, is_fault=True)
    elif Path(entry["workspace"]).resolve() != subject.layout.workspace.resolve():
        problem = f"The plugin gives this agent another store, {entry['workspace']}."
        yield Finding("hook-elsewhere", "privacy", problem, INSTALL, is_fault=True)
    else:
        owners = list(subject.context.settings().owners)
        is_for_this_host = document.get("legacy") is not host.is_modern
        is_current = plugin_notes.is_package(config.state) or _has_our_code(folder)
        if not (is_current and is_for_this_host and entry["owners"] == owners):
            steps = plugin_setup.plan(host, config, entry | {"owners": owners})
            problem = "The plugin's code or its list of owners is out of date."
            # Letting it answer someone new is for the owner to do.
            widens = not set(owners) <= set(entry["owners"])
            fix, repair = (INSTALL, None) if widens else (AUTOMATIC, lambda: apply_all(steps))
            yield Finding("hook-outdated", "safety", problem, fix, repair=repair)
        if host.is_modern:
            yield from _activity(subject, datetime.fromtimestamp(settings.stat().st_mtime, UTC))


def _has_our_code(folder: Path) -> bool:
    shipped = Path(plugin_setup.__file__).with_name("plugin").glob("*.js*")
    return all(files.read_bytes(folder / path.name) == path.read_bytes() for path in shipped)


def _obstacle(subject: Subject, folder: Path, *, modern: bool) -> tuple[str, str] | None:
    """Return what keeps the host from running the plugin, and the fix."""
    get = subject.config.get
    if get("plugins.enabled") is False:
        return "the host's plugins are off", "Run `openclaw config set plugins.enabled true`."
    allowed, denied = get("plugins.allow") or ["hippocampus"], get("plugins.deny") or []
    if "hippocampus" not in allowed or "hippocampus" in denied:
        return "the host bars the plugin", "Edit plugins.allow or plugins.deny in its config."
    if not get(f"{_ENTRY}.enabled"):
        return "the plugin is disabled", "Run `openclaw plugins enable hippocampus`."
    is_linked = str(folder) in (get("plugins.load.paths") or [])
    if modern and not (is_linked or plugin_notes.is_package(subject.config.state)):
        return "the plugin is not linked", INSTALL
    if modern and get(f"{_ENTRY}.hooks.allowConversationAccess") is not True:
        return "the plugin may not add to prompts", INSTALL
    return None


def _activity(subject: Subject, set_up: datetime) -> Observations:
    path, handled = subject.layout.last_injection, None
    try:
        if data := files.read_bytes(path):
            handled = parse_record(data, path, Injection).at
    except BadInputError as error:
        yield Finding("hook-record-damaged", "quality", str(error), AUTOMATIC, repair=path.unlink)
        return
    yield f"last handled a turn {handled:%Y-%m-%d %H:%M} UTC" if handled else "no turn handled yet"
    since = max(handled or set_up, set_up) + _SLACK
    consent = subject.context.consent()
    missed = [
        turn.timestamp
        for day in subject.context.store.journal.days()[-_RECENT_DAYS:]
        for turn in subject.context.store.journal.on(day)
        if turn.timestamp > since
        and _is_private_on_host(turn)
        and turn.agent == subject.context.agent_label(subject.config.agent)
        and not consent.excludes(
            "reading", [subject.config.agent, turn.channel, turn.conversation, turn.session]
        )
    ]
    if missed:
        yield Finding(
            "hook-silent",
            "availability",
            f"You wrote to the agent on {max(missed):%Y-%m-%d}, and the plugin did not handle it.",
            "Run `openclaw plugins reload hippocampus`, and look for `hippocampus:` in the "
            "gateway's log.",
        )


def _is_private_on_host(turn: Turn) -> bool:
    is_imported = turn.key != turn_key(turn.id, turn.timestamp)
    is_private = turn.voice == "owner" and not turn.group
    return is_private and not is_imported and turn.session != COMMAND_SESSION
