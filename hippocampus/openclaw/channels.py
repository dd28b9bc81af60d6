"""Who one chat channel lets in, by its section of the host's config."""

from collections.abc import Iterator
from typing import Any

from hippocampus.language.text import keyword

# These admit a direct message only from a listed or paired sender, unless they are set to be open.
_CLOSED_BY_DEFAULT = frozenset(
    {
        *("bluebubbles", "discord", "feishu", "googlechat", "imessage", "irc", "line", "matrix"),
        *("mattermost", "msteams", "nextcloud-talk", "nostr", "signal", "slack", "sms"),
        *("telegram", "whatsapp", "zalo", "zalouser"),
    }
)
_SENDER_LISTS = ("allowFrom", "dm.allowFrom", "dmAllowlist", "allowedUserIds")
_ROOM_LISTS = ("groups", "guilds", "channels", "rooms", "teams", "groupChannels")
_GROUP_SENDER_LISTS = ("groupAllowFrom", "groupSenderAllowFrom")
_ACCESS_GROUP = "accessgroup:"


class Channel:
    def __init__(self, name: str, section: dict[str, Any], access_groups: Any) -> None:
        self.name = name
        self.is_closed_by_default = name in _CLOSED_BY_DEFAULT
        self._access_groups = sections(access_groups)
        # An account takes from its channel whatever it does not set.
        own = sections(section.get("accounts")).values()
        self._accounts = [section, *(section | account for account in own)]

    def dm_policies(self) -> set[str]:
        policies = {_dm_policy(account) for account in self._accounts}
        return policies | set(filter(None, map(_dm_policy, self._direct_chats())))

    def listed(self) -> list[str]:
        """Return every entry that admits direct messages, as it is written."""
        rules = [*self._accounts, *self._direct_chats()]
        return [name for rule in rules for key in _SENDER_LISTS for name in names(at(rule, key))]

    def members(self, entry: str) -> list[str]:
        """Expand an access group to its members. Any other entry stands for itself."""
        if not entry.lower().startswith(_ACCESS_GROUP):
            return [entry]
        group = self._access_groups.get(entry[len(_ACCESS_GROUP) :].strip(), {})
        listed = group.get("members")
        if group.get("type") != "message.senders" or not isinstance(listed, dict):
            return [entry]
        return [*names(listed.get(self.name)), *names(listed.get("*"))]

    def joins_groups(self, default_policy: Any) -> bool:
        return any(_joins_groups(account, default_policy) for account in self._accounts)

    def refuses_groups(self, default_policy: Any) -> bool:
        return all(_group_policy(one, default_policy) == "disabled" for one in self._accounts)

    def _direct_chats(self) -> list[dict[str, Any]]:
        return [rule for account in self._accounts for rule in _with_topics(account.get("direct"))]


def names(value: Any) -> list[str]:
    """Return a setting as a list of names, also when it is a single name."""
    listed = value if isinstance(value, list) else [value] if value else []
    return [name for item in listed if (name := str(item).strip())]


def sections(value: Any) -> dict[str, dict[str, Any]]:
    named = value if isinstance(value, dict) else {}
    return {name: section for name, section in named.items() if isinstance(section, dict)}


def at(node: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        node = node.get(key) if isinstance(node, dict) else None
    return node


def _with_topics(chats: Any) -> Iterator[dict[str, Any]]:
    for chat in sections(chats).values():
        yield chat
        yield from sections(chat.get("topics")).values()


def _dm_policy(rule: dict[str, Any]) -> str:
    return keyword(str(rule.get("dmPolicy") or at(rule, "dm.policy") or ""))


def _group_policy(rule: dict[str, Any], default: Any) -> str:
    return keyword(str(rule.get("groupPolicy") or default))


def _joins_groups(account: dict[str, Any], default_policy: Any) -> bool:
    policy = _group_policy(account, default_policy)
    if policy == "open" or at(account, "dm.groupEnabled"):
        return True
    # A group's own policy overrides its account's.
    rooms = _with_topics(account.get("groups"))
    if any(_group_policy(room, policy) != "disabled" for room in rooms):
        return True
    return policy != "disabled" and any(map(account.get, (*_ROOM_LISTS, *_GROUP_SENDER_LISTS)))
