"""Signals that the 3.9.0 shell skill left waiting for a model."""

from collections.abc import Iterator
from datetime import datetime

from hippocampus.core.moments import parse_moment
from hippocampus.core.turn import Turn, turn_key
from hippocampus.sources.envelope import unwrap
from hippocampus.store import files
from hippocampus.store.layout import Layout
from hippocampus.store.parsing import parse_json

SESSION = "hippocampus-3.9.0"


def read(layout: Layout, now: datetime) -> Iterator[Turn]:
    """Its signals file has each message's id and time; its pending list says which still wait."""
    document = parse_json(files.read_bytes(layout.pending) or b"{}", layout.pending)
    if not isinstance(document, dict) or "hippocampusFormat" in document:
        return
    lines = (files.read_bytes(layout.signals) or b"").splitlines()
    signals = [
        parse_json(line, layout.signals, first_line=number)
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]
    by_text = {signal.get("text"): signal for signal in signals}
    for item in document.get("pending", []):
        text = str(item.get("raw_text", ""))
        signal = by_text.get(text, {})
        said = parse_moment(signal.get("timestamp") or item.get("created") or now.isoformat())
        message_id = str(signal.get("id") or item.get("id"))
        message = unwrap(text)[0]
        # It queued tool output as the agent's words, and never recorded who a sender was.
        if item.get("role", "user") == "user" and not message.is_automated and not message.blocks:
            yield Turn(turn_key(message_id, said), message_id, SESSION, said, "owner", message.text)
