"""Reads an entry of the host's allow-lists: which channel it is for, and which person.

`plugin/ids.js` does the same for the plugin, and one test holds both to the same answers.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

WEB_CHAT = "webchat"

_ALIASES = {
    "gchat": "googlechat",
    "google-chat": "googlechat",
    "imsg": "imessage",
    "internet-relay-chat": "irc",
    "lark": "feishu",
    "nc": "nextcloud-talk",
    "nc-talk": "nextcloud-talk",
    "teams": "msteams",
    "tg": "telegram",
    "twitch-chat": "twitch",
    "zl": "zalo",
    "zlu": "zalouser",
}
_BY_PHONE = ("imessage", "signal", "sms", "whatsapp")
_PREFIXED = re.compile(r"([a-z][a-z0-9_-]*):(.*)", re.DOTALL)
_KIND_OF_ID = re.compile(r"^(?:user:|users/|uuid:)")
_MANY = re.compile(
    r"\*|^(?:accessgroup|chat_id|chat_guid|chat_identifier|channel|group|room|spaces?|thread):"
)
_MENTION = re.compile(r"<@!?(\w+)>", re.ASCII)
_PHONE = re.compile(r"\+?([\d ().-]+)(?:(?::\d+)?@s\.whatsapp\.net)?", re.ASCII)


class Entry(NamedTuple):
    # Empty for an id that holds on every channel.
    channel: str
    name: str

    @property
    def is_one_person(self) -> bool:
        """Say whether it is a person, and not a wildcard, an access group or a conversation."""
        return bool(self.name) and not _MANY.search(self.name)


def parse(written: str) -> Entry:
    text = written.strip().lower()
    prefixed = _PREFIXED.fullmatch(text)
    if not prefixed or _KIND_OF_ID.match(text) or _MANY.match(text):
        return Entry("", text)
    return Entry(_channel_named(prefixed[1]), prefixed[2].strip())


def without_channel(channel: str, written: str) -> str:
    is_prefixed = bool(channel) and parse(written).channel == _channel_named(channel)
    return (written.partition(":")[2] if is_prefixed else written).strip()


def id_on(channel: str, written: str) -> str:
    """Normalise a sender's id on a channel."""
    name = _KIND_OF_ID.sub("", without_channel(channel, written).lower())
    if mention := _MENTION.fullmatch(name):
        return mention[1]
    if _channel_named(channel) in _BY_PHONE and (phone := _PHONE.fullmatch(name)):
        return "+" + re.sub(r"\D", "", phone[1])
    return name.removeprefix("@")


def is_owner(owners: Iterable[str], channel: str, sender: str) -> bool:
    """Say whether a list names this sender. Never on web chat, where a client picks its own id."""
    channel = _channel_named(channel)
    return channel != WEB_CHAT and any(
        entry.is_one_person
        and entry.channel in ("", channel)
        and id_on(channel, entry.name) == id_on(channel, sender)
        for entry in map(parse, owners)
    )


def _channel_named(name: str) -> str:
    return _ALIASES.get(name.lower(), name.lower())
