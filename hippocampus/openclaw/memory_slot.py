"""The host's memory slot. Whichever plugin holds it answers `memory_search`, and no other runs.

Our plugin does not declare itself a memory plugin: the host would then take the slot for it
unasked, and turn it off whenever another held the slot.
"""

from pathlib import Path

from msgspec import Struct

from hippocampus.openclaw import plugin_notes
from hippocampus.openclaw.command import OpenClaw, Step
from hippocampus.openclaw.config import HostConfig
from hippocampus.storage import files
from hippocampus.storage.parsing import dump_json, parse_record

OFFER = (
    "OpenClaw has a memory of its own, whose search knows none of these memories. This one can "
    "take its place: the agent's notes are still searched, but only for you, and no longer "
    "rewritten each night."
)
_KEY, _US = "plugins.slots.memory", "hippocampus"
_DREAMING = "memory-core:memory-dreaming-promotion"


class _Note(Struct):
    """Saved once the owner has been offered the slot."""

    # What the config said before we took it; None if it said nothing.
    previous: str | None = None


def is_ours(config: HostConfig) -> bool:
    return bool(config.get(_KEY) == _US)


def was_offered(config: HostConfig) -> bool:
    return _path(config).exists()


def note_offer(config: HostConfig) -> None:
    files.save(_path(config), dump_json(_Note(config.get(_KEY))))


def plan_taking(host: OpenClaw, config: HostConfig) -> list[Step]:
    if is_ours(config):
        return []
    step = host.step("take the host's memory slot", ["config", "set", _KEY, f'"{_US}"'])

    def take() -> None:
        note_offer(config)
        step.apply()

    return [Step(step.description, step.by_hand, take), _stop_dreaming(host)]


def _stop_dreaming(host: OpenClaw) -> Step:
    """Remove the built-in memory's nightly job, which it adds again whenever it is loaded.

    With nothing to intercept it, the job would send its prompt to the model.
    """

    def remove() -> None:
        for job in host.json("cron", "list", "--all")["jobs"]:
            if job.get("declarationKey") == _DREAMING:
                host.run("cron", "rm", job["id"])

    by_hand = "find it with `openclaw cron list`, and run `openclaw cron rm ID`"
    return Step("remove the built-in memory's dreaming job", by_hand, remove)


def plan_return(host: OpenClaw, config: HostConfig) -> list[Step]:
    if not is_ours(config):
        return []
    previous = previous_holder(config)
    command = ["config", "set", _KEY, f'"{previous}"'] if previous else config.unset_command(_KEY)
    return [host.step("give the host's memory slot back", command)]


def previous_holder(config: HostConfig) -> str | None:
    """Return the plugin that the config named before us, or None if it named none."""
    data = files.read_bytes(_path(config))
    return parse_record(data, _path(config), _Note).previous if data else None


def _path(config: HostConfig) -> Path:
    return config.state / plugin_notes.FOLDER / "memory-slot.json"
