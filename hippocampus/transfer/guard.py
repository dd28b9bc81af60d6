"""Applies this store's consent and secret guards to records that come from another store."""

from typing import Any

from msgspec.structs import replace

from hippocampus.language import private_tags
from hippocampus.privacy import secrets, sensitive
from hippocampus.privacy.consent import Consent
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records import evidence
from hippocampus.records.memory import Memory, Source


class ImportGuard:
    def __init__(self, consent: Consent, sensitivity: Sensitivity) -> None:
        self._consent = consent
        self._sensitivity = sensitivity
        # The turns that the gate kept out or cut, each with its reason.
        self.withheld: dict[str, str] = {}

    @property
    def admits_guests(self) -> bool:
        return self._consent.allows("guests")

    def refusal(self, text: str, *, marked_sensitive: bool = False) -> str | None:
        if private_tags.is_in(text):
            return "private"
        if secrets.redact(text) != text:
            return "holds a secret"
        if sensitive.without_biometrics(text) != text:
            return "biometric data"
        if self._consent.allows("sensitive"):
            return None
        return "sensitive" if marked_sensitive or self._sensitivity.holds(text) else None

    def admit(self, memory: Memory) -> str | None:
        """Return why a memory is refused, or None after removing its parts that are."""
        if memory.voice == "guest" and not self.admits_guests:
            return "someone else's words"
        if memory.voice == "peer" and self._consent.is_revoked("share"):
            return "another agent's words"
        if reason := self.refusal(memory.text, marked_sensitive=memory.sensitive):
            return reason
        reasons = [self.source_refusal(source) for source in memory.sources]
        if evidence.is_all_lost(memory.sources, lambda source: bool(self.source_refusal(source))):
            return next(filter(None, reasons))
        memory.sources = [
            replace(source, quote="")
            if reason or source.turn in self.withheld or self.refusal(source.quote)
            else source
            for source, reason in zip(memory.sources, reasons, strict=True)
        ]
        memory.keywords = [word for word in memory.keywords if not secrets.find(word)]
        memory.cues = [cue for cue in memory.cues if not self.refusal(cue)]
        memory.topic = "" if memory.topic and self.refusal(memory.topic) else memory.topic
        memory.category = secrets.redact(memory.category)
        memory.unknown = without_secrets(memory.unknown)
        return None

    def source_refusal(self, source: Source) -> str | None:
        """Return why a source is refused. Its turn may have expired, unseen by the gate."""
        consent, said = self._consent, source.timestamp
        if said and consent.was_revoked_at("capture", said):
            return "said without consent to capture"
        if said and any(rest.covers(said) for rest in consent.rests):
            return "said while resting"
        is_excluded = self.withheld.get(source.turn) == "from an excluded place"
        if is_excluded or consent.excludes("writing", [source.session], said):
            return "from an excluded place"
        return None


def without_secrets(value: Any, name: str = "") -> Any:
    """Redact nested values, reading each with its field's name, which may mark it as a secret."""
    if isinstance(value, dict):
        return {secrets.redact(key): without_secrets(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, name) for item in value]
    if not isinstance(value, str):
        return value
    return secrets.redact(value, [found for found in secrets.find(f"{name}={value}") if found])
