"""Proposals from an MCP client."""

import uuid

from hippocampus.api import search_cache
from hippocampus.api.context import Context
from hippocampus.api.memories import EMBEDDED_AFTER_A_CHANGE
from hippocampus.api.proposal_intake import Intake
from hippocampus.api.writing import changing
from hippocampus.core.proposals import (
    Offer,
    ProposalRefusedError,
    Receipt,
    confidence_of,
    type_of,
)


def from_client(
    context: Context, client_name: str, type: str, content: str, confidence: float
) -> Receipt:
    """The caller has checked the client's grant. With no key, it never counts towards promotion."""
    context.require_capture()
    event_id, origin, refusal = uuid.uuid4().hex, f"client:{client_name}", None
    offer = Offer(
        event_id, type_of(type), content, confidence_of(confidence), context.now(), origin
    )
    with changing(context) as transaction:
        intake = Intake(context, transaction)
        try:
            intake.take(offer)
        except ProposalRefusedError as error:
            intake.note_refusal(origin, error.reason)
            refusal = error  # Raised once its audit entry is committed.
        intake.close()
    if refusal:
        raise refusal
    search_cache.update(context, embed_at_most=EMBEDDED_AFTER_A_CHANGE)
    return Receipt(event_id, "accepted", offer.at)
