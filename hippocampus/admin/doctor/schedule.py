"""Whether the jobs are scheduled, and how they last ended."""

from datetime import timedelta

from hippocampus.admin import host_setup
from hippocampus.admin.doctor.base import INSTALL, Finding, Observations, Subject
from hippocampus.language.text import count
from hippocampus.openclaw import cron
from hippocampus.openclaw.command import HostError, OpenClaw
from hippocampus.records import shell
from hippocampus.storage import inbox
from hippocampus.storage.senders import Keyring
from hippocampus.storage.state import JobRun
from hippocampus.views import owner_notices

# Several missed runs, so that a night with the machine off is no finding.
_OVERDUE = {"encode": timedelta(days=1), "decay": timedelta(days=3)}
_INBOX_OVERDUE = timedelta(hours=12)


def check(subject: Subject) -> Observations:
    if subject.host:
        yield from _scheduled(subject, subject.host)
    yield from _last_runs(subject)
    yield from _inbox(subject)


def _scheduled(subject: Subject, host: OpenClaw) -> Observations:
    context, agent = subject.context, subject.config.agent
    try:
        present = cron.our_jobs(host, agent)
    except HostError as error:
        problem = f"The host's jobs could not be listed: {error}"
        yield Finding("jobs-unlisted", "availability", problem, "Start the gateway.")
        return
    for wanted in host_setup.jobs(context.layout, context.settings()):
        found = [job for job in present if job["name"] == wanted.name]
        if not found:
            yield Finding(
                "job-missing", "availability", f"{wanted.name} is not scheduled.", INSTALL
            )
        elif cron.plan(host, agent, [wanted], found):
            problem = f"{wanted.name} is scheduled twice, or runs another installation's command."
            yield Finding("job-outdated", "availability", problem, INSTALL)
        elif found[0].get("enabled") is False:
            fix = f"Run `{shell.join(['openclaw', 'cron', 'enable', found[0]['id']])}`."
            yield Finding("job-disabled", "availability", f"{wanted.name} is disabled.", fix)


def _last_runs(subject: Subject) -> Observations:
    context = subject.context
    now, consent = context.now(), context.consent()
    agreed = min((grant.at for grant in consent.scopes.values()), default=now)
    for name, patience in _OVERDUE.items():
        run = subject.state.jobs.get(name)
        yield from _ending(name, run)
        silence = now - (run.at if run else agreed)
        # A standalone store encodes when its owner imports, but its retention still needs `decay`.
        if silence > patience and (name == "decay" or not subject.is_standalone):
            problem = f"`{name}` has not run for {count(silence.days, 'day')}"
            problem += ", so nothing has expired." if name == "decay" else "."
            then = "schedule it daily" if subject.is_standalone else "see that the gateway is up"
            fix = f"Run `hippocampus {name}`, and {then}."
            yield Finding(
                "job-overdue", "privacy" if name == "decay" else "availability", problem, fix
            )
    if subject.state.clock and (doubt := subject.state.clock.doubt):
        problem = f"Nothing is archived or erased for its age, because {doubt}."
        fix = "If today's date is right, run `hippocampus wake`."
        yield Finding("clock-doubted", "safety", problem, fix)


def _ending(name: str, run: JobRun | None) -> Observations:
    yield f"{name} ran {run.at:%Y-%m-%d %H:%M} UTC" if run else f"{name} has not run yet"
    if run and run.error:
        yield Finding(
            "job-failing",
            "availability",
            f"`{name}` failed {count(run.failures_in_a_row, 'time')} in a row: {run.error}",
            f"Mend the cause, then run `hippocampus {name}`.",
            is_fault=owner_notices.keeps_failing(run),
        )


def _inbox(subject: Subject) -> Observations:
    keyring = Keyring(subject.layout)
    if keyring.active:
        yield from _ending("inbox", subject.state.jobs.get("inbox"))
    for name in keyring.active:
        if not keyring.key_of(name):
            problem = f"This machine has no key for the sender {name}, so its events are refused."
            fix = f"Run `hippocampus senders rotate {name}`."
            yield Finding("sender-key-missing", "availability", problem, fix)
    due = (subject.context.now() - _INBOX_OVERDUE).timestamp()
    if stale := [one for one in inbox.listed(subject.layout.inbox) if one.found.st_mtime < due]:
        problem = f"The inbox has not been read: {count(len(stale), 'file')} long in it."
        fix = "Run `hippocampus inbox`, and see that it runs every 30 minutes."
        yield Finding("job-overdue", "availability", problem, fix)
