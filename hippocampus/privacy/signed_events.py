"""Reads an event as senders really write it, and lets through only what its sender signed."""

import json
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from hippocampus.language.timestamps import parse_moment
from hippocampus.privacy import signatures
from hippocampus.records.policy import Policy
from hippocampus.records.proposals import (
    Offer,
    ProposalRefusedError,
    confidence_of,
    sender_name,
    type_of,
)
from hippocampus.storage.lenient_json import spelling
from hippocampus.storage.parsing import depth_of, without_comments
from hippocampus.storage.senders import Keyring

Event = dict[str, Any]

_EVENT_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:+-]{0,119}")
# Ours first. `actor`, `payload` and `description` are the Hermes bridge's.
_SPELLINGS = {
    "event_id": ("eventid", "id"),
    "sender": ("sender", "senderid", "actor", "from", "agent", "agentid", "source"),
    "time": ("time", "timestamp", "ts", "createdat", "sentat", "at", "date"),
    "type": ("type", "eventtype", "kind"),
    "content": ("content", "description", "text", "summary"),
    "confidence": ("confidence",),
}
_CLOCK_DRIFT = timedelta(minutes=5)
_MAX_DEPTH = 64


class IncompleteError(ProposalRefusedError):
    """The file is not valid JSON, perhaps because it is still being written."""


@dataclass(frozen=True)
class Signed:
    event: Event
    origin: str
    signer: str
    signature: str


def id_in(file_name: str) -> str:
    """Return the event id in a file name; empty if there is none, or it could be a path."""
    stem, _, suffix = file_name.rpartition(".")
    return stem if suffix.lower() == "json" and _EVENT_ID.fullmatch(stem) else ""


def parse(data: bytes) -> Event:
    try:
        text = without_comments(data.decode(json.detect_encoding(data)))
        event = json.loads(
            text, object_pairs_hook=_unique, parse_float=signatures.Spelled, strict=False
        )
    except json.JSONDecodeError as error:
        detail = f"It is not valid JSON at line {error.lineno}, column {error.colno}."
        raise IncompleteError("malformed", detail) from error
    except (ValueError, RecursionError) as error:
        raise IncompleteError("malformed", "It is not valid JSON in UTF-8 or UTF-16.") from error
    if not isinstance(event, dict) or depth_of(event) > _MAX_DEPTH:
        raise ProposalRefusedError("malformed", "It is not one JSON object, or is nested too deep.")
    return event


def verify(event: Event, keyring: Keyring) -> Signed:
    name = sender_of(event)
    if not name:
        raise ProposalRefusedError("malformed", "`sender` is missing.")
    sender = keyring.senders.get(name)
    if sender and sender.revoked:
        raise ProposalRefusedError("revoked_sender")
    if not sender or not (key := keyring.key_of(name)):
        raise ProposalRefusedError("unknown_sender")
    if not (signature := signatures.verified(event, key)):
        raise ProposalRefusedError("bad_signature")
    return Signed(event, f"sender:{name}", sender.key_id, signature)


def offer_in(signed: Signed, event_id: str) -> Offer:
    event = signed.event
    if (stated := _field(event, "event_id", nested=False)) is not None and str(stated) != event_id:
        raise ProposalRefusedError("bad_id")
    if not isinstance(content := _field(event, "content"), str):
        raise ProposalRefusedError("malformed", "`content` is missing, or is not text.")
    if not (at := time_of(event)):
        raise ProposalRefusedError("malformed", "Write `time` like 2026-03-09T14:30:00Z.")
    kind, confidence = type_of(_field(event, "type")), confidence_of(_field(event, "confidence"))
    return Offer(event_id, kind, content, confidence, at, signed.origin, signed.signer)


def require_timely(offer: Offer, policy: Policy, now: datetime) -> None:
    if offer.at - now > _CLOCK_DRIFT:
        raise ProposalRefusedError("future_event")
    if now - offer.at > timedelta(hours=policy.proposal_age_hours):
        raise ProposalRefusedError("old_event", f"The limit is {policy.proposal_age_hours} hours.")


def sender_of(event: Event) -> str:
    typed = _field(event, "sender", nested=False)
    return sender_name(typed) if isinstance(typed, str) else ""


def time_of(event: Event) -> datetime | None:
    try:
        return parse_moment(_field(event, "time"))
    except (ValueError, OverflowError):
        return None


def _field(event: Event, name: str, *, nested: bool = True) -> Any:
    payload = event.get("payload")
    for place in (event, payload) if nested and isinstance(payload, dict) else (event,):
        # Sorted, since the order of the fields is not signed and so must decide nothing.
        given = {spelling(key): place[key] for key in sorted(place)}
        for alias in _SPELLINGS[name]:
            if given.get(alias) is not None:
                return given[alias]
    return None


def _unique(members: list[tuple[str, Any]]) -> Event:
    """Refuse a field that is given twice, since readers disagree on which value counts."""
    if len(found := dict(members)) < len(members):
        raise ProposalRefusedError("malformed", "A field is given twice.")
    return found
