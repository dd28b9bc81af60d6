"""Reads the items that release 4.1.0 asked for: one decision for each numbered signal."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hippocampus.capture.decision import MAX_FACT_CHARS, MAX_QUOTE_CHARS
from hippocampus.capture.extractors.evidence import RefusedFactError
from hippocampus.capture.extractors.extractor import Window
from hippocampus.capture.extractors.prompt import Quote, RawFact
from hippocampus.language import dates
from hippocampus.records.memory import Domain
from hippocampus.records.scores import Kind

_PLAN = re.compile(
    r"\b(?:will|plans?|planning|due|until|next|upcoming|appointment|deadline|booked|scheduled"
    r"|(?:is|am|are) \w+ing|flies|leaves|expires|runs out)\b|['’]ll\b|['’]m \w+ing\b",
    re.IGNORECASE,
)
_LASTING = re.compile(r"\b(?:every|each|birthday|anniversary|since|always|usually)\b", re.I)


class RawDecision(Struct, frozen=True):
    signal: int
    action: Literal["create", "reinforce", "supersede", "skip"]
    quote: Annotated[str, Meta(max_length=MAX_QUOTE_CHARS)] = ""
    fact: Annotated[str, Meta(max_length=MAX_FACT_CHARS)] = ""
    kind: Kind = "fact"
    domain: Domain = "user"
    memory: int | None = None
    standing: bool = False


def as_fact(raw: RawDecision, window: Window) -> RawFact | None:
    """Return a decision in today's form; None for a skip."""
    if not 1 <= raw.signal <= (len(window.signals) if raw.action == "skip" else len(window.turns)):
        raise RefusedFactError("a decision named a signal that does not exist")
    if raw.action == "skip":
        return None
    # Should the number be a turn's, as in today's prompt, the quote finds its turn.
    turn = window.signals[min(raw.signal, len(window.signals)) - 1].turn
    number = next(n for n, said in window.turns.items() if said.turn.ref == turn.ref)
    today, both = turn.timestamp.date(), f"{raw.fact} {raw.quote}"
    lasts = raw.standing or bool(_LASTING.search(both))
    is_plan = bool(_PLAN.search(both)) and not lasts
    content, span = dates.resolve(raw.fact, today, "future" if is_plan else None)
    spans = [m.span for m in dates.mentions(content, today) if m.form == "absolute"]
    spans += [span] if span else []
    ahead = [s.last for s in spans if s.first > today or (is_plan and s.last >= today)]
    return RawFact(
        evidence=[Quote(number, raw.quote)],
        action=raw.action,
        memory=f"m{raw.memory}",
        fact="" if raw.action == "reinforce" else content,
        kind=raw.kind,
        domain=raw.domain,
        standing=raw.standing,
        date=str(span.first) if span and not lasts else "",
        until=str(max(ahead)) if ahead and not lasts else "",
    )
