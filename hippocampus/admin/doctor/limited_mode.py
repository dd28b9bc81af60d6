"""The consent record, the audit chain and the vault. Each can cause limited mode."""

from importlib.util import find_spec

from hippocampus.admin.doctor.base import Finding, Observations, Subject
from hippocampus.privacy import vault_holds
from hippocampus.privacy.consent import ignored_edits
from hippocampus.vault import MISSING_EXTRA, policy_changes

_CONSENT, _AUDIT, _VAULT = LIMITING = ("consent-unreadable", "audit-broken", "vault-limited")
_EXTRA = ("pyrage", "cryptography", "shamir_mnemonic")
_SEE = "See `hippocampus vault status`"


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


def check_vault(subject: Subject) -> Observations:
    context, posted = subject.context, vault_holds.read(subject.layout)
    if vault_holds.has_vault(subject.layout) and not all(map(find_spec, _EXTRA)):
        problem = "The vault's extra is missing, so it cannot lock or keep its deadlines."
        yield Finding("vault-extra-missing", "safety", problem, MISSING_EXTRA, is_fault=True)
    for cause in posted.causes(context.now()):
        fix = f"{_SEE}. Shares are mended by `guardians deal`, a deadlock by `guardians review`."
        yield Finding(_VAULT, "safety", f"Limited mode: {cause}.", fix, is_fault=True)
    for notice in posted.notices:
        yield Finding("vault-notice", "safety", f"Note that {notice}", f"{_SEE}.")
    if ignored := ignored_edits(subject.layout):
        yield Finding(
            "policy-edited",
            "safety",
            f"Loosened without the guardians, and so ignored: {', '.join(ignored)}.",
            "Undo the edit, and ask for the change with `hippocampus policy set`.",
            is_fault=True,
            repair=lambda: policy_changes.undo_ignored_edits(context),
        )
    yield "open"
