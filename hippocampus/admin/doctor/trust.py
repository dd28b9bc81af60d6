"""The consent record and the audit chain. A fault in either means limited mode."""

from hippocampus.admin.doctor.findings import Finding, Observations
from hippocampus.admin.doctor.subject import Subject

_CONSENT, _AUDIT = LIMITING = ("consent-unreadable", "audit-broken")


def check_consent(subject: Subject) -> Observations:
    consent = subject.context.consent()
    if consent.unreadable:
        fix = (
            f"Restore {subject.layout.consent} from git or a backup. Agreeing afresh loses its "
            "revocations and exclusions, so set those again."
        )
        yield Finding(_CONSENT, "safety", consent.unreadable, fix, is_fault=True)
    elif consent.resting_since:
        yield f"resting since {consent.resting_since:%Y-%m-%d}"
    elif consent.is_revoked("capture"):
        yield "capture is revoked"
    elif not consent.allows("capture"):
        problem = "There is no consent to capture, so nothing is remembered."
        yield Finding("no-consent", "availability", problem, "Run `hippocampus install` and agree.")
    else:
        yield ", ".join(scope for scope in consent.scopes if consent.allows(scope))


def check_audit(subject: Subject) -> Observations:
    if problem := subject.context.audit.problem():
        yield Finding(
            _AUDIT,
            "safety",
            f"{subject.layout.audit} is broken: {problem}.",
            f"Restore it and {subject.layout.audit_head.name} from git or a backup. If there is "
            "no copy, `hippocampus audit restart` sets it aside and starts a new chain.",
            is_fault=True,
        )
    else:
        yield "the chain is whole"
