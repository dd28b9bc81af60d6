"""Checks the whole installation. It calls no model, and repairs nothing unless asked to."""

from collections.abc import Callable

from hippocampus.admin.doctor import (
    audience,
    hook,
    host,
    journal,
    limited_mode,
    model,
    permissions,
    schedule,
    server,
    store,
    syncing,
)
from hippocampus.admin.doctor.base import Checked, Finding, Observations, Report, Subject
from hippocampus.memories import jobs
from hippocampus.privacy import vault_holds
from hippocampus.records.errors import HippocampusError
from hippocampus.workspace import Context

# Also the order of repairs: a file must be writable before it is rewritten.
_CHECKS: dict[str, Callable[[Subject], Observations]] = {
    "permissions": permissions.check,
    "settings": store.check_settings,
    "store": store.check,
    "consent": limited_mode.check_consent,
    "audit": limited_mode.check_audit,
    "sync": syncing.check,
    "cache": store.check_cache,
    "host": host.check,
    "jobs": schedule.check,
    "hook": hook.check,
    "audience": audience.check,
    "agents": audience.check_agents,
    "bootstrap": host.check_bootstrap,
    "model": model.check_decider,
    "embedding": model.check_embedding,
    "backlog": journal.check_backlog,
    "journal": journal.check,
}


def examine(context: Context, *, fix: bool = False) -> Report:
    context.require_store()
    report = _run_checks(context)
    repairs = [(f, f.repair) for f in report.findings if f.repair]
    if not fix or not repairs:
        return report
    failed = []
    for finding, repair in repairs:
        try:
            repair()
        except Exception as error:  # noqa: BLE001 - reported, and the other repairs still run.
            failed.append(f"Could not fix {finding.code}: {jobs.described(error)}")
    # Only what a second look no longer finds counts as fixed.
    after = _run_checks(context)
    left = {finding.code for finding in after.findings}
    after.fixed = [finding for finding, _ in repairs if finding.code not in left]
    after.failed_fixes = failed
    return after


def _run_checks(context: Context) -> Report:
    subject, report = Subject(context), Report([], limited=False)
    checks = dict(_CHECKS)
    if vault_holds.has_vault(context.layout) or vault_holds.read(context.layout).holds:
        checks["vault"] = limited_mode.check_vault
    if context.store.shared():
        checks["server"] = server.check
    for name, check in checks.items():
        checked = Checked(name)
        report.checks.append(checked)
        try:
            for observed in check(subject):
                if isinstance(observed, Finding):
                    checked.findings.append(observed)
                else:
                    checked.seen.append(observed)
        except Exception as error:  # noqa: BLE001 - one check must not hide the others.
            cause = jobs.described(error)
            checked.blocked = any(cause in finding.problem for finding in report.findings)
            if not checked.blocked:
                checked.findings.append(_unfinished(name, error))
    report.limited = any(finding.code in limited_mode.LIMITING for finding in report.findings)
    return report


def _unfinished(name: str, error: Exception) -> Finding:
    is_explained = isinstance(error, HippocampusError | OSError)
    return Finding(
        "check-failed",
        "availability",
        f"The {name} check could not finish: {jobs.described(error)}",
        "Mend that, and run `hippocampus doctor` again."
        if is_explained
        else "Report this as a bug.",
        is_fault=True,
    )
