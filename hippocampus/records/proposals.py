"""What another agent proposes, and the reasons for refusing it. No reason quotes any text."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from msgspec import Struct

from hippocampus.language.text import fold
from hippocampus.records.errors import RefusedError

ProposalType = Literal["observation", "preference_update", "project_state_change"]
TYPES: tuple[ProposalType, ...] = ("observation", "preference_update", "project_state_change")
MAX_CONTENT_CHARS = 2000
MAX_EVENT_BYTES = 64 * 1024

REASONS = {
    "not_a_file": "It is a link, a folder or a device. Write a plain file.",
    "too_large": f"An event has at most {MAX_EVENT_BYTES // 1024} KiB, and its content "
    f"{MAX_CONTENT_CHARS:,} characters. Send one fact at a time.",
    "bad_id": "Name the file EVENT_ID.json, after the event's own id: up to 120 letters, digits, "
    "dots, dashes, colons and underscores.",
    "malformed": "It is not a well-formed event.",
    "unknown_sender": "No such sender has a key. The owner can run `hippocampus senders add`.",
    "revoked_sender": "The sender was revoked. The owner can run `hippocampus senders add`.",
    "bad_signature": "The signature is missing, or is not that of the sender's current key.",
    "replay": "This event was already taken. Give each event an id of its own.",
    "old_event": "The event is too old. Send events as they happen.",
    "future_event": "The event's time is in the future. Check the clock, and give the time zone.",
    "low_confidence": "Its confidence is too low. Propose only what you are sure of.",
    "secret": "It holds a secret, which is never stored. Keep that in a password manager.",
    "biometric": "It holds biometric data, which is never stored.",
    "sensitive": "It is sensitive, and the owner has not agreed to keep such things.",
    "ephemeral": "It will not matter for long, or states nothing. Propose lasting facts.",
    "already_in_instructions": "AGENTS.md or SOUL.md already says it.",
    "rejected_before": "The owner has rejected this already.",
    "rate_limit": "The sender has reached its limit for the day. Send it tomorrow.",
    "no_consent": "The owner is not taking proposals, or was not at the event's time.",
}


class ProposalRefusedError(RefusedError):
    def __init__(self, reason: str, detail: str = "") -> None:
        self.reason = reason
        self.detail = f"{REASONS[reason]} {detail}".strip()
        super().__init__(f"The proposal was refused ({reason}). {self.detail}")


@dataclass(frozen=True)
class Offer:
    event_id: str
    type: ProposalType
    content: str
    confidence: float
    at: datetime
    # "sender:NAME" or "client:NAME".
    origin: str
    # The id of the key that signed it; empty if none did.
    signer: str = ""


class Receipt(Struct, frozen=True):
    """The answer to a sender. It never reveals what the store already knew."""

    event_id: str
    status: Literal["accepted", "refused"]
    at: datetime
    reason: str = ""
    detail: str = ""


def sender_name(typed: str) -> str:
    """Normalise a name, so that "Hermes ASI", "hermes_asi" and "hermes-asi" are the same."""
    return re.sub(r"[\W_]+", "-", fold(typed)).strip("-")


def type_of(typed: object) -> ProposalType:
    spelled = sender_name(typed).replace("-", "_") if isinstance(typed, str) else ""
    for known in TYPES:
        if known == spelled:
            return known
    raise ProposalRefusedError("malformed", f"`type` is one of {', '.join(TYPES)}.")


def confidence_of(typed: object) -> float:
    try:
        if 0 <= (number := float(str(typed))) <= 1:
            return number
    except ValueError as error:
        raise ProposalRefusedError("malformed", "`confidence` is not a number.") from error
    raise ProposalRefusedError("malformed", "`confidence` is a number from 0 to 1.")
