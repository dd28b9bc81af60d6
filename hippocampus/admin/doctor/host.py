"""The host's version and config, and whether the owner's own MEMORY.md reaches the model."""

from hippocampus.admin.doctor.base import INSTALL, Finding, Observations, Subject
from hippocampus.openclaw import skill
from hippocampus.openclaw.command import HostError
from hippocampus.records.errors import BadInputError
from hippocampus.storage import files
from hippocampus.storage.parsing import decode_loosely

_OLDEST_TESTED = (2026, 2, 12)
_LIMITS = {"bootstrapMaxChars": 20_000, "bootstrapTotalMaxChars": 60_000}
_OTHER_BOOTSTRAP_FILES = ("AGENTS", "SOUL", "TOOLS", "IDENTITY", "USER", "HEARTBEAT", "BOOTSTRAP")


def check(subject: Subject) -> Observations:
    if subject.is_standalone:
        yield "standalone"
        return
    try:
        subject.config.get("agents")
    except BadInputError as error:
        fix = "Run `openclaw doctor`."
        yield Finding("host-config-unreadable", "availability", str(error), fix, is_fault=True)
    if not subject.host:
        problem = "The `openclaw` command was not found, so its jobs and plugin were not checked."
        fix = "Put it on PATH, and run `hippocampus install`."
        yield Finding("host-missing", "availability", problem, fix)
        return
    try:
        version = subject.host.version
    except HostError as error:
        yield Finding("host-broken", "availability", str(error), "Reinstall OpenClaw.", True)
        return
    yield f"OpenClaw {'.'.join(map(str, version))}"
    if not subject.host.is_modern:
        problem = "This OpenClaw cannot say who is speaking, so nothing is recalled turn by turn."
        if version < _OLDEST_TESTED:
            problem += " It is older than any that was tested."
        fix = "Upgrade OpenClaw, then run `hippocampus install`."
        yield Finding("host-old", "quality", problem, fix)
    if not (skill.folder(subject.layout.workspace) / "SKILL.md").exists():
        problem = "The skill is not in the workspace, so the agent does not know our commands."
        yield Finding("skill-missing", "quality", problem, INSTALL)


def check_bootstrap(subject: Subject) -> Observations:
    if subject.is_standalone or not (size := _length(subject, "MEMORY")):
        return
    each, total = (
        subject.config.get(f"agents.defaults.{key}") or usual for key, usual in _LIMITS.items()
    )
    left = max(total - sum(min(_length(subject, n), each) for n in _OTHER_BOOTSTRAP_FILES), 0)
    if size <= min(each, left):
        yield "MEMORY.md fits in the prompt"
        return
    key = "bootstrapMaxChars" if each <= left else "bootstrapTotalMaxChars"
    yield Finding(
        "bootstrap-too-large",
        "quality",
        f"MEMORY.md has {size:,} characters, and the host passes only {min(each, left):,} of "
        "them to the model.",
        f"Move part of it to memory/user/, which recall searches, or raise agents.defaults.{key}.",
    )


def _length(subject: Subject, name: str) -> int:
    """Return a workspace file's length in UTF-16 units, as the host counts it."""
    text = decode_loosely(files.read_bytes(subject.layout.workspace / f"{name}.md") or b"")
    return len(text.rstrip().encode("utf-16-le")) // 2
