"""Erases from the inbox and the receipts."""

import json

from hippocampus.language.matching import Holds
from hippocampus.privacy import signed_events
from hippocampus.records.memory import Source
from hippocampus.records.proposals import ProposalRefusedError
from hippocampus.records.selection import Selection
from hippocampus.storage import inbox
from hippocampus.storage.inbox import Dropped
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode_loosely


def erase_waiting(layout: Layout, selection: Selection, holds: Holds | None = None) -> int:
    """Delete the events that the selection covers; return how many. The caller holds the lock.

    `holds` widens it to texts that echo what is being erased. A signed file cannot lose a part,
    so it goes whole.
    """

    def is_erased(text: str) -> bool:
        return selection.holds(text) or bool(holds and holds(text))

    if selection.kind == "retention":
        return 0
    covered = [one for one in inbox.listed(layout.inbox) if _covers(selection, is_erased, one)]
    # A sender chooses its ids, and may have put words in them.
    named = [one for one in inbox.listed(layout.receipts) if selection.holds(one.path.stem)]
    for dropped in (*covered, *named):
        dropped.remove()
    return len(covered)


def _covers(selection: Selection, is_erased: Holds, dropped: Dropped) -> bool:
    data = b""
    try:
        event = signed_events.parse(data := dropped.read())
    except signed_events.IncompleteError:
        # Its sender may still be writing, so it is spared if plain text shows it to be clear.
        return b"\\" in data or is_erased(f"{dropped.path.name}\n{decode_loosely(data)}")
    except ProposalRefusedError:
        return True  # It cannot be searched, and the job would refuse it anyway.
    origin, at = f"sender:{signed_events.sender_of(event)}", signed_events.time_of(event)
    if selection.until and at and at > selection.until:
        return False
    if selection.source(Source(dropped.path.stem, origin, at)):
        return True
    return any(map(is_erased, [dropped.path.stem, *_texts(event)]))


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        return _texts([*value, *value.values()])
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value if isinstance(value, str) else json.dumps(value)]
