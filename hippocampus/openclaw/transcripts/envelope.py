"""Takes off what the host, and we ourselves, wrap around a person's words."""

import re
from dataclasses import dataclass, field
from typing import Any

from hippocampus.records.errors import BadInputError
from hippocampus.storage.parsing import parse_json

# A block that was cut short runs to the end; a tag that is only mentioned in a line does not.
_INJECTED = re.compile(
    r"<(hippocampus[\w-]*|relevant-memories)\b[^>\n]{0,200}>"
    r"(?:(?:(?!<\1\b).)*?</\1>|\n.*)"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)",
    re.DOTALL,
)
_INJECTED_PREFIX = re.compile(rf"\s*+(?:{_INJECTED.pattern})", re.DOTALL)
_PREFIX = re.compile(
    r"""\s*+(?:
        (?P<title>[A-Z][\w\ ]{0,60}?)\ (?:\(untrusted[^)\n]*\):|:?\ ?⟦openclaw:ctx⟧:?)\s*\n
            ```json\n(?P<json>.*?)\n```
      | \[(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\ \d{4}-\d\d-\d\d\ [^\]\n]*\]
      | \[(?P<channel>Telegram|WhatsApp|Signal|Discord|Slack|iMessage|IRC|Matrix)
            \ (?P<label>[^\]\n]*?)(?:\ \+\d+[smhd])?(?:\ [A-Z][a-z]{2})?\ \d{4}-\d\d-\d\d[^\]\n]*\]
      | System(?:\ \(untrusted\))?:\ \[\d{4}-[^\n]*
      | \[media\ attached[^\]\n]*\](?:\nTo\ send\ an\ image\ back[^\n]*)?
      | \[Chat\ messages\ since\ your\ last\ reply.*?\[Current\ message[^\]\n]*\]
      | Note:\ The\ previous\ agent\ run\ was\ aborted[^\n]*
    )""",
    re.VERBOSE | re.DOTALL,
)
_SUFFIX = re.compile(r"\n\[message_id: [^\]\n]*\]\s*\Z")
_QUEUED = "[Queued messages while agent was busy]"
_AUTOMATED = re.compile(
    r"\[cron:|\[OpenClaw heartbeat|\[Subagent |\[System Message\]|Read HEARTBEAT\.md"
    r"|A new session was started|Pre-compaction memory flush|A scheduled reminder has been"
    r"|An async command you ran|You are running a boot check|GatewayRestart:"
    r'|A (?:subagent task|background task|cron job) ".{0,2000}?" just ',
    re.DOTALL,
)
# The host ends every heartbeat and cron prompt with this, however the owner has worded them.
_CLOCK_LINE = re.compile(r"\nCurrent time: \w+day, [^\n]+\(\S+\)[^\n]*\Z")


@dataclass
class Unwrapped:
    text: str
    # The first block of each title. Later ones may have been typed by the sender.
    blocks: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def is_automated(self) -> bool:
        return not self.text or bool(
            _AUTOMATED.match(self.text) or _CLOCK_LINE.search(self.text[-200:])
        )


def without_injected(text: str) -> str:
    return _INJECTED.sub("", text).strip() if "<" in text else text.strip()


def unwrap(text: str) -> list[Unwrapped]:
    """Return the message, or the several that the host joined while the agent was busy."""
    parts = [first := _unwrap_one(text)]
    if first.text.startswith(_QUEUED) and not first.blocks:
        parts = list(map(_unwrap_one, re.split(r"\n---\nQueued #\d+\n", first.text)[1:])) or parts
    # Only now: a tag in a sender's name, closed in their text, would cut out who they are.
    return [Unwrapped(without_injected(part.text), part.blocks) for part in parts]


def bare_text(text: str) -> str:
    return "\n\n".join(part.text for part in unwrap(text))


def _unwrap_one(text: str) -> Unwrapped:
    blocks: dict[str, dict[str, Any]] = {}
    position = 0
    while prefix := _PREFIX.match(text, position) or _INJECTED_PREFIX.match(text, position):
        position = prefix.end()
        if prefix.re is _INJECTED_PREFIX:
            continue
        if prefix["title"]:
            blocks.setdefault(prefix["title"], _fields(prefix["json"]))
        elif prefix["channel"]:
            blocks.setdefault("Conversation info", {"conversation_label": prefix["label"]})
    return Unwrapped(_SUFFIX.sub("", text[position:]).strip(), blocks)


def _fields(source: str) -> dict[str, Any]:
    """Parse a block. An unreadable one names nobody, so its sender counts as a stranger."""
    try:
        fields = parse_json(source, "An envelope")
    except BadInputError:
        return {}
    return fields if isinstance(fields, dict) else {}
