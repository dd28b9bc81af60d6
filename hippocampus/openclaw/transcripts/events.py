"""Turns a transcript event of either host generation into a turn, and says whose words it holds."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

from hippocampus.language.text import clean
from hippocampus.language.timestamps import in_zone, parse_moment
from hippocampus.openclaw import scopes, sender_ids
from hippocampus.openclaw.config import HostConfig
from hippocampus.openclaw.plugin_notes import Forwards
from hippocampus.openclaw.transcripts.envelope import Unwrapped, unwrap, without_injected
from hippocampus.records.errors import HippocampusError
from hippocampus.records.turn import Turn, Voice, turn_key
from hippocampus.storage.state import Cursor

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


@dataclass(frozen=True)
class Conversation:
    session: str
    key: str = ""
    channel: str = ""
    chat_type: str = ""
    spawned: bool = False
    # The kind of each chat that a message may refer to, by the host's id for it.
    chats: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def is_unattended(self) -> bool:
        return self.spawned or bool(_UNATTENDED.search(self.key))

    @cached_property
    def is_named_a_group(self) -> bool:
        return bool(_SHARED.search(self.key))

    @cached_property
    def is_group(self) -> bool:
        """Say whether it is a group. In a session that chats share, this describes the latest."""
        return self.chat_type in ("group", "channel") or self.is_named_a_group


class Interpreter:
    """Takes each conversation's events in order, since a reply goes where its prompt came from."""

    def __init__(
        self,
        owners: list[str],
        zone: tzinfo = UTC,
        *,
        forwards: Forwards | None = None,
        merges_groups: bool = False,
        agent: str = "",
    ) -> None:
        self._agent = agent
        self._owners = [entry for entry in map(sender_ids.parse, owners) if entry.is_one_person]
        self._zone = zone
        self._forwards = forwards
        self._merges_groups = merges_groups
        self._is_owner = lru_cache(maxsize=1024)(self._matches_an_owner)
        self._in_group: dict[str, bool] = {}

    @classmethod
    def for_host(cls, host: HostConfig, owners: list[str], zone: tzinfo, agent: str = "") -> Self:
        merges = bool(scopes.merging_groups(host))
        return cls(owners, zone, forwards=Forwards(host.state), merges_groups=merges, agent=agent)

    def resume(self, earlier: Iterable[Any], conversation: Conversation, where: object) -> None:
        """Find the prompt that the next reply answers, among `earlier` events, newest first."""
        self._in_group.pop(conversation.session, None)
        for event in earlier:
            self.turn(event, conversation, where)
            if conversation.session in self._in_group:
                return

    def turn(self, event: Any, conversation: Conversation, where: object) -> Turn | None:
        """Return an event's turn, or None for tool output, summaries and bookkeeping."""
        if not isinstance(event, dict) or "type" not in event:
            raise UnknownFormatError(where, "an event has no type")
        if event["type"] == "session" and event.get("version", 1) not in range(
            LATEST_TRANSCRIPT_VERSION + 1
        ):
            raise UnknownFormatError(where, f"its version is {event['version']}")
        message = event.get("message")
        if isinstance(message, dict) and message.get("role") == "toolResult":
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
            unprompted = conversation.is_group or self._merges_groups
            speaker = Speaker("agent", group=self._in_group.get(conversation.session, unprompted))
        else:
            parts = unwrap(text)
            text = "\n\n".join(part.text for part in parts)
            speaker = self._speaker(message, marks, parts, conversation, channel)
            self._in_group[conversation.session] = speaker.group
        said = _moment(event.get("timestamp") or message["timestamp"])
        return Turn(
            key=turn_key(str(event["id"]), said),
            id=str(event["id"]),
            session=conversation.session,
            timestamp=in_zone(said, self._zone),
            voice=speaker.voice,
            text="" if speaker.voice == "system" else text,
            speaker=clean(speaker.sender or "unknown") if speaker.voice == "guest" else None,
            group=conversation.is_named_a_group or speaker.group,
            channel=channel or None,
            conversation=conversation.key or None,
            agent=self._agent,
        )

    def _speaker(
        self,
        message: dict[str, Any],
        marks: dict[str, Any],
        parts: list[Unwrapped],
        conversation: Conversation,
        channel: str,
    ) -> Speaker:
        transport = marks.get("transport") or {}
        is_owner = marks.get("senderIsOwner")
        if (message.get("provenance") or {}).get("kind", "external_user") != "external_user":
            return Speaker("system", group=conversation.is_group)
        if sender := marks.get("senderId"):
            group = self._is_in_group(transport, conversation)
            sent = transport.get("messageId"), message.get("timestamp")
            if self._forwards and self._forwards.has(channel, sender, *sent):
                return Speaker("guest", group=group)
            is_listed = not transport.get("clients") and self._is_owner(channel, str(sender))
            voice: Voice = "owner" if is_owner is True or is_listed else "guest"
            return Speaker(voice, f"{channel}:{sender}", group)
        if is_owner is False or any(part.is_automated for part in parts):
            return Speaker("system", group=conversation.is_group)
        if is_owner is True:
            group = bool(transport) and self._is_in_group(transport, conversation)
            return Speaker("owner", group=group)
        if transport:  # Web chat, or a post with no author: the host vouches for nobody.
            return Speaker("guest", group=self._is_in_group(transport, conversation))
        # Joined messages are the owner's only if every one of them is.
        speakers = [self._from_envelope(part, conversation, channel) for part in parts]
        return next((speaker for speaker in speakers if speaker.voice != "owner"), speakers[0])

    def _is_in_group(self, transport: dict[str, Any], conversation: Conversation) -> bool:
        """Say whether a message came from a group, as is assumed unless the host denies it."""
        if reference := transport.get("conversationRef"):
            return conversation.chats.get(reference) != "direct"
        if transport.get("clients"):
            return False
        return self._merges_groups or conversation.chat_type != "direct"

    def _from_envelope(self, part: Unwrapped, conversation: Conversation, channel: str) -> Speaker:
        """Identify the sender from the envelope, since 2026.2 has no owner flag."""
        if not part.blocks:  # The local command line or the Control UI.
            return Speaker("guest", group=True) if conversation.is_group else Speaker("owner")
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
        if channel == sender_ids.WEB_CHAT:
            return False
        for owner_channel, name in self._owners:
            if channel and owner_channel and channel.lower() != owner_channel:
                continue
            owner, said = (
                sender_ids.id_on(channel or owner_channel, one) for one in (name, sender)
            )
            nick, bang, address = said.partition("!")
            by_nick = owner_channel == "irc" and bang and nick == owner.partition("!")[0]
            if said == owner or (by_nick and not (address and "!" in owner)):
                return True
        return False


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise TypeError("the content is neither text nor a list of parts")
    return "\n".join([part["text"] for part in content if part["type"] == "text"])


def _moment(written: object) -> datetime:
    """Parse a time, trying the host's own format first for speed."""
    if isinstance(written, str) and _HOSTS_TIME.fullmatch(written):
        return datetime.fromisoformat(written)
    return parse_moment(written)


def _is_from_a_sender(event: dict[str, Any]) -> bool:
    """Say whether an event holds a person's words, which must never be skipped as unknown."""
    message = event.get("message")
    if not isinstance(message, dict) or message.get("role") in _NOT_A_PERSON:
        return False
    return "senderId" in (message.get("__openclaw") or {})


def _is_hosts_own(message: dict[str, Any], marks: dict[str, Any]) -> bool:
    """Say whether a reply is really the host's notice or a sub-agent's report."""
    announced = str(marks.get("runId", "")).startswith("announce:")
    return announced or message.get("provider") == "openclaw"
