"""Decides whether the owner's consent, as it stands now, lets something be shown."""

from collections.abc import Iterable

from hippocampus.privacy import sensitive
from hippocampus.privacy.consent import Consent
from hippocampus.records.memory import Memory


def may_show(consent: Consent, text: str, voice: str, *, marked_sensitive: bool) -> bool:
    """Tell whether a text may be shown. What a revoked scope admitted is kept, but not used."""
    if voice == "guest" and not consent.allows("guests"):
        return False
    if consent.is_revoked("sensitive"):
        return not (marked_sensitive or sensitive.by_vocabulary(text))
    return True


def shown(consent: Consent, memories: Iterable[Memory]) -> list[Memory]:
    return [
        memory
        for memory in memories
        if may_show(consent, memory.content, memory.voice, marked_sensitive=memory.sensitive)
    ]
