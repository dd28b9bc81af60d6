"""Our scheduled jobs in `openclaw cron`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippocampus.openclaw.command import OpenClaw, Step
from hippocampus.records import shell

ENCODING, DECAY, INBOX = "hippocampus-encoding", "hippocampus-decay", "hippocampus-inbox"
JOB_NAMES = (ENCODING, DECAY, INBOX)
TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class Job:
    name: str
    schedule: str
    argv: list[str]
    # Set when the agent has work to do after the command, so the job must be an agent turn.
    instructions: Path | None = None

    @property
    def message(self) -> str:
        then = (
            f"Then follow {self.instructions}."
            if self.instructions
            else "Reply with its last line. Do not edit any memory file yourself."
        )
        return f"Run this command with the exec tool: {shell.join(self.argv)}\n{then}"


def our_jobs(host: OpenClaw, agent: str) -> list[dict[str, Any]]:
    """Return the agent's jobs that are ours or 3.9.0's, which have the same names."""
    return [
        job
        for job in host.json("cron", "list", "--all")["jobs"]
        if job.get("name") in JOB_NAMES and (job.get("agentId") or "main") == agent
    ]


def plan(
    host: OpenClaw, agent: str, wanted: list[Job], present: list[dict[str, Any]]
) -> list[Step]:
    steps, outdated = [], list(present)
    for job in wanted:
        same = next((found for found in outdated if _is_same(host, job, found)), None)
        if same:
            outdated.remove(same)
        elif moved := next((found for found in outdated if _has_moved(host, job, found)), None):
            outdated.remove(moved)
            edit = ["cron", "edit", moved["id"], *_payload(host, job)]
            steps.append(host.step(f"point {job.name} at this installation", edit))
        else:
            steps.append(host.step(f"schedule {job.name} ({job.schedule})", _add(host, agent, job)))
    removals = [
        host.step(f"remove the existing job {job['name']}", ["cron", "rm", job["id"]])
        for job in outdated
    ]
    return removals + steps


def _is_command(host: OpenClaw, job: Job) -> bool:
    return host.is_modern and not job.instructions


def _is_same(host: OpenClaw, job: Job, found: dict[str, Any]) -> bool:
    """Compare two jobs, ignoring the schedule, which the owner may have changed."""
    key, value = ("argv", job.argv) if _is_command(host, job) else ("message", job.message)
    return bool(found["name"] == job.name and found.get("payload", {}).get(key) == value)


def _has_moved(host: OpenClaw, job: Job, found: dict[str, Any]) -> bool:
    """Say whether it is this job under another path. Editing it keeps the owner's schedule."""
    payload = found.get("payload", {})
    command = payload.get("argv") if _is_command(host, job) else [payload.get("message", "")]
    return bool(found["name"] == job.name and "-m hippocampus" in " ".join(command or ()))


def _payload(host: OpenClaw, job: Job) -> list[str]:
    if _is_command(host, job):
        return ["--command-argv", json.dumps(job.argv)]
    return ["--message", job.message]


def _add(host: OpenClaw, agent: str, job: Job) -> list[str]:
    command = ["cron", "add", "--name", job.name, "--agent", agent, "--cron", job.schedule]
    if host.is_modern:
        key = job.name.replace("-", ":") + ("" if agent == "main" else f":{agent}")
        command += ["--declaration-key", key]
    command += _payload(host, job)
    if not _is_command(host, job):
        command += ["--session", "isolated"]
        command += ["--light-context"] if host.is_modern else []
    return [*command, "--timeout-seconds", str(TIMEOUT_SECONDS), "--no-deliver"]
