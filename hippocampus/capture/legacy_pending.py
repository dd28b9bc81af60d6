"""Signals that the 3.9.0 shell skill left waiting for a model."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from hippocampus.language.text import clean, keyword
from hippocampus.language.timestamps import parse_moment
from hippocampus.openclaw.transcripts.envelope import unwrap
from hippocampus.records.errors import BadInputError
from hippocampus.records.turn import Turn, turn_key
from hippocampus.storage import bounded
from hippocampus.storage.index_repair import as_date, content_of
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode, decode_loosely, parse_json

SESSION = "hippocampus-3.9.0"
MAX_BYTES = 256 * bounded.MIB


def read(layout: Layout, now: datetime) -> Iterator[Turn]:
    """Yield the turns that the pending list names. A model has often rewritten that file."""
    text = decode(bounded.read(layout.pending, MAX_BYTES) or b"", layout.pending)
    document = parse_json(text if text.strip() else "{}", layout.pending)
    if isinstance(document, dict):
        document = None if "hippocampusFormat" in document else document.get("pending")
    if not isinstance(document, list):
        return
    by_text = {content_of(signal): signal for signal in _signals(layout)}
    for number, entry in enumerate(document, 1):
        text, item = content_of(entry), entry if isinstance(entry, dict) else {}
        signal = by_text.get(text, {})
        times = (signal.get("timestamp"), item.get("created"))
        said = next((parse_moment(time) for time in times if as_date(time)), now)
        message_id = clean(str(signal.get("id") or item.get("id") or f"pending-{number}"))
        message = unwrap(text)[0]
        # It queued tool output as the agent's words, and never recorded who a sender was.
        is_owners = keyword(str(item.get("role", "user"))) == "user"
        if is_owners and not message.is_automated and not message.blocks:
            yield Turn(turn_key(message_id, said), message_id, SESSION, said, "owner", message.text)


def _signals(layout: Layout) -> Iterator[dict[str, Any]]:
    for line in decode_loosely(bounded.read(layout.signals, MAX_BYTES) or b"").split("\n"):
        try:
            signal = parse_json(line, layout.signals)
        except BadInputError:
            continue  # A line only lends its id and time: the words are in the pending list.
        if isinstance(signal, dict):
            yield signal
