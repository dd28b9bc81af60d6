"""The one way in. Every turn passes here before any of it is stored or sent."""

from collections import defaultdict

from msgspec.structs import replace

from hippocampus.core.text import clean
from hippocampus.core.turn import Turn, revision_of
from hippocampus.guards import secrets
from hippocampus.guards.consent import Consent
from hippocampus.store.state import Carried


class Gate:
    """Takes each conversation's turns in order, since a reply shares the fate of its prompt."""

    def __init__(self, consent: Consent, carried: dict[str, Carried]) -> None:
        self._consent = consent
        self._carried = dict(carried)
        self._secrets: dict[str, set[str]] = defaultdict(set)
        self._may_echo_secret: set[str] = set()

    def admit(self, turn: Turn) -> Turn | str:
        """The turn as it may be kept, or the reason why it may not."""
        carried = self._carried.get(turn.session)
        refusal = self._refusal(turn)
        if turn.voice != "agent":
            self._carried.pop(turn.session, None)
            self._may_echo_secret.discard(turn.session)
            if refusal:
                self._carried[turn.session] = "muted"
        elif carried in ("muted", "off_record"):
            refusal = "a reply to a turn that was left out"
        if refusal:
            return refusal
        text = self._redact(turn, answers_secret=carried == "secret_asked")
        return replace(turn, text=text, revision=revision_of(text)) if text else "empty"

    def carried(self) -> dict[str, Carried]:
        """For the next run, which will not know the secret that a late reply may repeat."""
        return self._carried | dict.fromkeys(self._may_echo_secret, "muted")

    def _refusal(self, turn: Turn) -> str | None:
        if turn.voice == "system":
            return "automation"
        if not self._consent.allowed_at("capture", turn.timestamp):
            return "said without consent to capture"
        if turn.voice == "guest" and not self._consent.allowed_at("guests", turn.timestamp):
            return "someone else's words"
        return None

    def _redact(self, turn: Turn, *, answers_secret: bool) -> str:
        text = clean(turn.text)
        found = secrets.find(text)
        if turn.voice != "agent":
            found += secrets.in_answer(text) if answers_secret else []
            if found:
                self._may_echo_secret.add(turn.session)
        elif secrets.asks_for_one(text):
            self._carried[turn.session] = "secret_asked"
        known = self._secrets[turn.session]
        known.update(secret for secret in found if len(secret) > 3)
        return (
            secrets.redact(text, sorted(known, key=len, reverse=True)) if known or found else text
        )
