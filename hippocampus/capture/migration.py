"""What an index of 3.9.0 lacks, added by the first commit that opens it."""

from hippocampus.capture.rules import claims
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.records.memory import Memory
from hippocampus.workspace import Context


def mark_standing(context: Context, memories: list[Memory]) -> None:
    """Mark the standing facts of a 3.9.0 index, whose allergies would otherwise expire."""
    meaning = Meaning(context.embedder())
    for memory in memories:
        if memory.domain == "user" and not memory.sources:
            memory.standing |= claims.is_standing(claims.claim_of(memory.content), meaning)
