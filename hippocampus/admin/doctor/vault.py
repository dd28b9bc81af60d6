"""What the vault has posted, and edits made behind the guardians."""

from importlib.util import find_spec

from hippocampus.admin.doctor.findings import Finding, Observations
from hippocampus.admin.doctor.subject import Subject
from hippocampus.privacy import consent, vault_holds
from hippocampus.vault import MISSING_EXTRA, policy_changes

_EXTRA = ("pyrage", "cryptography", "shamir_mnemonic")
LIMITING = "vault-limited"
_SEE = "See `hippocampus vault status`"


def check(subject: Subject) -> Observations:
    context, posted = subject.context, vault_holds.read(subject.layout)
    if vault_holds.has_vault(subject.layout) and not all(map(find_spec, _EXTRA)):
        problem = "The vault's extra is missing, so it cannot lock or keep its deadlines."
        yield Finding("vault-extra-missing", "safety", problem, MISSING_EXTRA, is_fault=True)
    for cause in posted.causes(context.now()):
        fix = f"{_SEE}. Shares are mended by `guardians deal`, a deadlock by `guardians review`."
        yield Finding(LIMITING, "safety", f"Limited mode: {cause}.", fix, is_fault=True)
    for notice in posted.notices:
        yield Finding("vault-notice", "safety", f"Note that {notice}", f"{_SEE}.")
    if ignored := consent.ignored_edits(subject.layout):
        yield Finding(
            "policy-edited",
            "safety",
            f"Loosened without the guardians, and so ignored: {', '.join(ignored)}.",
            "Undo the edit, and ask for the change with `hippocampus policy set`.",
            is_fault=True,
            repair=lambda: policy_changes.undo_ignored_edits(context),
        )
    yield "open"
