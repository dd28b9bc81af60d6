"""Tells the owner what will be read, sent and kept, and records the answer."""

from hippocampus.openclaw.config import HostConfig
from hippocampus.privacy import consent as consents
from hippocampus.privacy.consent import DEFAULT_SCOPES, Consent, Grant
from hippocampus.storage.layout import Layout
from hippocampus.workspace import Context
from hippocampus.writer import changing


def terms(layout: Layout, host: HostConfig | None, provider: str, consent: Consent) -> str:
    read = (
        f"your conversations with the agent {host.agent!r}, past and future, in {host.agent_dir}. "
        "Other people's words, tool output and automation are left out"
        if host
        else "the chats that you import, and a host's transcripts only if OPENCLAW_STATE_DIR is set"
    )
    sent = "nothing is sent for encoding" if host else "nothing leaves this machine"
    if provider:
        sent = f"new messages and related memories go to {provider}"
    if host:
        sent += "; memories that are added to your conversations go to the agent's own model"
    retention = consent.retention
    kept = f"{retention.days} days from when it is stored or you last say it, "
    kept += "then erased" if consent.strict else "then archived"
    if retention.keep_standing:
        kept += (
            ". Standing facts (who you are, family, home, job, allergies, lasting instructions) "
            "and pinned ones stay until you forget them; --expire-standing declines that"
        )
    return (
        f"Read: {read}. That includes sensitive topics such as health; secrets are redacted.\n"
        f"Sent: {sent}.\n"
        f"Kept: in {layout.memory}, for {kept}."
    )


def needs_asking(consent: Consent, provider: str) -> bool:
    unanswered = any(not consent.allows(s) and not consent.is_revoked(s) for s in DEFAULT_SCOPES)
    new_provider = consent.allows("model") and provider and not consent.allows_provider(provider)
    return unanswered or bool(new_provider)


def record(context: Context, wanted: Consent, provider: str, *, agreed: bool) -> None:
    """Save the answer, with the retention in `wanted`. A revoked scope stays revoked."""
    with changing(context) as transaction:
        consent = context.editable_consent()
        for scope in DEFAULT_SCOPES:
            if not agreed:
                consent.scopes.setdefault(scope, Grant(granted=False, at=transaction.now))
            elif consent.is_revoked(scope):
                context.console.notify(
                    f"`{scope}` stays revoked; `hippocampus consent grant {scope}` gives it again."
                )
            else:
                consent.grant(scope, transaction.now, provider if scope == "model" else "")
        if agreed:
            consent.strict, consent.retention = wanted.strict, wanted.retention
        consents.write(transaction, consent)
