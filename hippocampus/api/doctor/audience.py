"""Who counts as the owner, and what other people can get at."""

from functools import partial

from hippocampus.api import core
from hippocampus.api.doctor.findings import Finding, Observations
from hippocampus.api.doctor.subject import AUTOMATIC, Subject, take
from hippocampus.host import memory_search, skill
from hippocampus.host.config import CORE_FILE
from hippocampus.host.openclaw import OpenClaw


def check(subject: Subject) -> Observations:
    context, config = subject.context, subject.config
    if subject.is_standalone:
        yield from _followed_host(subject)
        return
    owners, reasons = context.owners(), context.others_can_reach()
    yield "others can reach the agent" if reasons else "only the owner can reach the agent"
    if not owners and config.get("channels"):
        problem = "No owner is known, so nothing said in a chat channel is remembered."
        fix = "Run `hippocampus install --owner CHANNEL:ID`."
        yield Finding("no-owner", "availability", problem, fix)
    if reasons and memory_search.is_shared(config):
        yield _shared_core(subject, "; ".join(reasons))
    others = config.others_in_direct_chats(owners)
    if others and config.get("session.dmScope") in (None, "main"):
        yield Finding(
            "dms-shared",
            "privacy",
            f"Other people's direct messages share your conversation ({'; '.join(others)}), so "
            "the agent can repeat to them what it recalled for you.",
            "Run `openclaw config set session.dmScope per-channel-peer`.",
        )
    if reasons and skill.plan_load_core_removal(subject.layout.workspace):
        problem = "AGENTS.md has the agent run load-core.sh for whoever talks to it."
        yield Finding("load-core-line", "privacy", problem, "Delete that line from AGENTS.md.")


def _followed_host(subject: Subject) -> Observations:
    """A standalone store reads a host's transcripts when OPENCLAW_STATE_DIR points at one."""
    context = subject.context
    if not context.has_host() or context.owners():
        return
    if subject.config.get("channels") or context.transcript_files():
        yield Finding(
            "no-owner",
            "availability",
            f"This store follows the host in {subject.config.state} but knows no owner, so what "
            "you say in a chat channel can be left out as a stranger's.",
            "Run `hippocampus install --standalone --owner CHANNEL:ID`.",
        )


def _shared_core(subject: Subject, reasons: str) -> Finding:
    problem = f"{CORE_FILE} is in the host's memory search, and others can reach it ({reasons})."
    if subject.context.settings().share_core:
        fix = "You chose that; `hippocampus install --no-share-core` undoes it."
        return Finding("core-shared", "privacy", problem, fix)
    repair = partial(_withdraw, subject, subject.host) if subject.host else None
    fix = AUTOMATIC if repair else "Take it out of extraPaths in the host's config."
    return Finding("core-shared", "privacy", problem, fix, is_fault=True, repair=repair)


def _withdraw(subject: Subject, host: OpenClaw) -> None:
    take(memory_search.plan(host, subject.config, share=False))
    core.sync(subject.context)  # With others about, the file leaves out what is sensitive.
