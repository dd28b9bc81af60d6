"""Applies consent and redaction to every turn, before any of it is stored or sent."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from hippocampus.language import private_tags, requests
from hippocampus.language.requests import ForgetRequest
from hippocampus.language.text import clean
from hippocampus.privacy import secret_prefilter, secrets, sensitive
from hippocampus.privacy.consent import Consent
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.turn import Turn, agent_in, revision_of
from hippocampus.storage.state import Carried


@dataclass(frozen=True)
class LeftOut:
    reason: str
    # The owner asked for it, so it stays out whatever is agreed to later.
    for_good: bool = False
    # Set when the whole turn is a request to forget.
    forget: ForgetRequest | None = None


class Gate:
    """Takes each conversation's turns in order, since a reply shares the fate of its prompt."""

    def __init__(
        self,
        consent: Consent,
        carried: dict[str, Carried],
        sensitivity: Sensitivity,
        agent: str,
        writers: Mapping[str, datetime] | None = None,
    ) -> None:
        """`writers` has the other agents whose chats are read, and since when each may write."""
        self._writers = writers or {}
        self._consent = consent
        self._carried = dict(carried)
        self._sensitivity = sensitivity
        self._agent = agent
        self._secrets: dict[str, set[str]] = defaultdict(set)
        self._may_echo_secret: set[str] = set()

    def admit(self, turn: Turn, *, erased: bool = False) -> Turn | LeftOut:
        """Return the turn as it may be kept, or the reason why it may not."""
        carried = self._carried.get(turn.session)
        # Someone else's remark does not use up the owner's "this is off the record".
        if turn.voice == "owner" or (turn.voice != "agent" and carried != "off_record"):
            self._carried.pop(turn.session, None)
            self._may_echo_secret.discard(turn.session)
        # Also for a turn that is left out: a later one may repeat its secret.
        text = self._redact(turn, carried)
        left_out = LeftOut("erased") if erased else self._refusal(turn, text, carried)
        if left_out:
            if turn.voice != "agent":
                self._carried.setdefault(turn.session, "muted")
            return left_out
        may_be_biometric = secret_prefilter.may_hold_biometrics(text)
        allowed = sensitive.without_biometrics(text) if may_be_biometric else text
        if not self._consent.allowed_at("sensitive", turn.timestamp):
            allowed = self._sensitivity.without(allowed)
        if allowed != text and turn.voice != "agent":
            self._carried[turn.session] = "muted"
        if turn.voice != "agent" and private_tags.is_in(clean(turn.text)):
            self._carried[turn.session] = "withheld"
            if not text:
                return LeftOut("private", for_good=True)
        if not allowed:
            return LeftOut("sensitive" if text else "empty")
        return replace(turn, text=allowed, revision=revision_of(text))

    def carried(self) -> dict[str, Carried]:
        """Return the state for the next run, which cannot know a secret that a reply repeats."""
        muted: dict[str, Carried] = dict.fromkeys(self._may_echo_secret, "muted")
        return muted | {
            s: c for s, c in self._carried.items() if c != "secret_asked" or s not in muted
        }

    def _refusal(self, turn: Turn, text: str, carried: Carried | None) -> LeftOut | None:
        if turn.voice == "system":
            return LeftOut("automation")
        if turn.timestamp < self._writers.get(agent_in(turn.agent), turn.timestamp):
            return LeftOut("said before its agent could write to this memory")
        # Nothing can veto erasure, so this comes before any question of consent.
        if turn.voice == "owner" and not turn.speaker:
            request = requests.to_forget(text)
            if request and request.is_whole:
                self._carried[turn.session] = "withheld"
                # A bare "forget that" after a turn that was left out must not reach further back.
                is_stored = request.topic or carried in (None, "secret_asked")
                forget = request if is_stored else None
                return LeftOut("a request to forget", for_good=True, forget=forget)
        if refusal := self._missing_consent(turn):
            return LeftOut(refusal)
        if turn.voice == "agent":
            is_muted = carried in ("muted", "withheld", "off_record")
            reason = "a reply to a turn that was left out"
            return LeftOut(reason, for_good=carried != "muted") if is_muted else None
        if requests.is_off_the_record(text) or carried == "off_record":
            announces = requests.is_off_the_record(text) and requests.only_announces(text)
            announces |= carried == "off_record" and turn.voice != "owner"
            self._carried[turn.session] = "off_record" if announces else "withheld"
            return LeftOut("off the record", for_good=True)
        return None

    def _missing_consent(self, turn: Turn) -> str | None:
        consent, said = self._consent, turn.timestamp
        if not consent.allowed_at("capture", said):
            return "said without consent to capture"
        if consent.resting_since or any(rest.covers(said) for rest in consent.rests):
            return "said while resting"
        if turn.voice == "guest" and not consent.allowed_at("guests", said):
            return "someone else's words"
        places = (self._agent, agent_in(turn.agent), turn.channel, turn.conversation, turn.session)
        return "from an excluded place" if consent.excludes("writing", places, said) else None

    def _redact(self, turn: Turn, carried: Carried | None) -> str:
        whole = clean(turn.text)
        text = private_tags.cut(whole)
        # A later turn may repeat a secret from a private passage.
        found = [
            secret
            for said in {text, private_tags.without_tags(whole)}
            if secret_prefilter.may_hold_secret(said)
            for secret in secrets.find(said)
        ]
        if turn.voice != "agent":
            if carried == "secret_asked":
                found += secrets.in_answer(text)
            if found:
                self._may_echo_secret.add(turn.session)
        elif carried is None and secrets.asks_for_one(text):
            self._carried[turn.session] = "secret_asked"
        known = self._secrets[turn.session]
        known.update(secret for secret in found if len(secret) >= 3)
        if not found and not any(secret in text for secret in known):
            return text
        return secrets.redact(text, sorted(known, key=len, reverse=True))
