"""Turns a transcript event of either host generation into a turn, and says whose words it holds."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from hippocampus.core.errors import HippocampusError
from hippocampus.core.moments import in_zone, parse_moment
from hippocampus.core.text import clean
from hippocampus.core.turn import Turn, Voice, turn_key
from hippocampus.sources.envelope import Unwrapped, unwrap, without_injected
from hippocampus.store.state import Cursor

LATEST_TRANSCRIPT_VERSION = 4
_UNATTENDED = re.compile(r"^agent:[^:]+:(?:.*:)?(?:cron|subagent|hook|acp|heartbeat)(?::|$)")
_SHARED = re.compile(r"^agent:[^:]+:.*\b(?:group|channel|room):")
_SILENT_REPLIES = frozenset({"NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP"})
_NOT_A_PERSON = ("assistant", "toolResult", "custom")
_HOSTS_TIME = re.compile(r"2\d{3}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z", re.ASCII)
_REPLY_TAG = re.compile(r"\[\[\s*reply_to[^\]]*\]\]")


class UnknownFormatError(HippocampusError):
    def __init__(self, where: object, what: str) -> None:
        super().__init__(
            f"{where} is not in a transcript format that this release knows: {what}. "
            "Upgrade hippocampus, or bring the chats in with `hippocampus import`."
        )


class Reading(NamedTuple):
    """New turns of one conversation, and the cursor to keep once they are stored."""

    name: str
    turns: list[Turn]
    cursor: Cursor


class Speaker(NamedTuple):
    voice: Voice
    sender: str | None = None
    group: bool = False


_AGENT = Speaker("agent")


@dataclass(frozen=True)
class Conversation:
    session: str
    key: str = ""
    channel: str = ""
    chat_type: str = ""
    spawned: bool = False

    @property
    def is_unattended(self) -> bool:
        return self.spawned or bool(_UNATTENDED.search(self.key))

    @cached_property
    def is_group(self) -> bool:
        return self.chat_type in ("group", "channel") or bool(_SHARED.search(self.key))


class Interpreter:
    def __init__(self, owners: list[str], zone: tzinfo = UTC) -> None:
        self._owners = [_channel_and_id(owner.lower()) for owner in owners]
        self._zone = zone
        self._is_owner = lru_cache(maxsize=1024)(self._matches_an_owner)

    def turn(self, event: Any, conversation: Conversation, where: object) -> Turn | None:
        """None for whatever is not speech: tool output, summaries, the host's bookkeeping."""
        if not isinstance(event, dict) or "type" not in event:
            raise UnknownFormatError(where, "an event has no type")
        if event["type"] == "session" and event.get("version", 1) not in range(
            LATEST_TRANSCRIPT_VERSION + 1
        ):
            raise UnknownFormatError(where, f"its version is {event['version']}")
        if (
            isinstance(message := event.get("message"), dict)
            and message.get("role") == "toolResult"
        ):
            return None  # The commonest event.
        try:
            if _is_from_a_sender(event):
                if (event["type"], event["message"]["role"]) != ("message", "user"):
                    raise UnknownFormatError(where, "a person's message has a new type or role")
            elif event["type"] != "message":
                return None
            return self._message(event, conversation)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise UnknownFormatError(where, f"a message has another shape ({error!r})") from error

    def _message(self, event: dict[str, Any], conversation: Conversation) -> Turn | None:
        message = event["message"]
        if message["role"] not in ("user", "assistant"):
            return None
        marks = message.get("__openclaw") or {}
        channel = (marks.get("transport") or {}).get("channel") or conversation.channel
        text = text_of(message["content"])
        if message["role"] == "assistant":
            text = without_injected(text)
            text = _REPLY_TAG.sub("", text).strip() if "[[" in text else text
            if not text or text in _SILENT_REPLIES or _is_hosts_own(message, marks):
                return None
            speaker = _AGENT
        else:
            parts = unwrap(text)
            text = "\n\n".join(part.text for part in parts)
            speaker = self._speaker(message, marks, parts, conversation, channel)
        said = _moment(event.get("timestamp") or message["timestamp"])
        return Turn(
            key=turn_key(str(event["id"]), said),
            id=str(event["id"]),
            session=conversation.session,
            timestamp=in_zone(said, self._zone),
            voice=speaker.voice,
            text="" if speaker.voice == "system" else text,
            speaker=clean(speaker.sender or "unknown") if speaker.voice == "guest" else None,
            group=conversation.is_group or speaker.group,
            channel=channel or None,
            conversation=conversation.key or None,
        )

    def _speaker(
        self,
        message: dict[str, Any],
        marks: dict[str, Any],
        parts: list[Unwrapped],
        conversation: Conversation,
        channel: str,
    ) -> Speaker:
        if (message.get("provenance") or {}).get("kind", "external_user") != "external_user":
            return Speaker("system")
        if sender := marks.get("senderId"):
            owner = marks.get("senderIsOwner") is True or self._is_owner(channel, str(sender))
            return Speaker("owner" if owner else "guest", f"{channel}:{sender}")
        if marks.get("senderIsOwner") is False or any(part.is_automated for part in parts):
            return Speaker("system")
        if marks.get("senderIsOwner") is True:
            return Speaker("owner")
        # Joined messages are the owner's only if every one of them is.
        speakers = [self._from_envelope(part, conversation, channel) for part in parts]
        return next((speaker for speaker in speakers if speaker.voice != "owner"), speakers[0])

    def _from_envelope(self, part: Unwrapped, conversation: Conversation, channel: str) -> Speaker:
        """2026.2 has no owner flag: only the envelope names the sender."""
        if not part.blocks:  # The local command line or the Control UI.
            return Speaker("guest" if conversation.is_group else "owner")
        info, sender = part.blocks.get("Conversation info", {}), part.blocks.get("Sender", {})
        group = conversation.is_group or any(key.startswith(("group_", "is_group")) for key in info)
        if info.get("sender_id"):
            names = [info["sender_id"]]
        elif group or "Conversation info" not in part.blocks:
            names = [sender.get(key) for key in ("id", "username", "tag", "e164")]
            # Anyone can take any display name, except on IRC, where it is the identity.
            names += [f"{sender.get('name')}!"]
        else:
            label = str(info.get("conversation_label", ""))
            names = [label.rpartition(" id:")[2]]
        known = [str(name) for name in names if name]
        # Direct chats of all channels share a session, whose channel is only the latest one.
        owner = any(self._is_owner(channel if group else "", name) for name in known)
        forwarded = "Forwarded message context" in part.blocks
        who = f"{channel}:{known[0].rstrip('!')}".lstrip(":") if known else None
        return Speaker("owner" if owner and not forwarded else "guest", who, group)

    def _matches_an_owner(self, channel: str, sender: str) -> bool:
        sender = sender.lower().lstrip("@")
        nick, bang, address = sender.partition("!")
        for owner_channel, owner in self._owners:
            if channel and owner_channel and channel.lower() != owner_channel:
                continue
            by_nick = owner_channel == "irc" and bang and nick == owner.partition("!")[0]
            if sender == owner or (by_nick and not (address and "!" in owner)):
                return True
        return False


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise TypeError("the content is neither text nor a list of parts")
    return "\n".join([part["text"] for part in content if part["type"] == "text"])


def _moment(written: object) -> datetime:
    """The host's own spelling need not be tried against all the others."""
    if isinstance(written, str) and _HOSTS_TIME.fullmatch(written):
        return datetime.fromisoformat(written)
    return parse_moment(written)


def _is_from_a_sender(event: dict[str, Any]) -> bool:
    """New kinds of bookkeeping are passed over, but a person's words must not be."""
    message = event.get("message")
    if not isinstance(message, dict) or message.get("role") in _NOT_A_PERSON:
        return False
    return "senderId" in (message.get("__openclaw") or {})


def _is_hosts_own(message: dict[str, Any], marks: dict[str, Any]) -> bool:
    """The host's notices, and a sub-agent's report, arrive as the agent's words."""
    announced = str(marks.get("runId", "")).startswith("announce:")
    return announced or message.get("provider") == "openclaw"


def _channel_and_id(owner: str) -> tuple[str, str]:
    channel, colon, sender = owner.partition(":")
    return (channel, sender.lstrip("@")) if colon else ("", owner)
