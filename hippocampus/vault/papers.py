"""A request as a guardian receives it, and their answer. This runs on the guardian's machine."""

from datetime import datetime, timedelta

import msgspec
from msgspec import Struct

from hippocampus.language.text import one_line
from hippocampus.privacy.ratified import GOVERNED
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.vault import approvals, keys
from hippocampus.vault.keys import Key
from hippocampus.vault.record import Answer, Request, Token, Vote
from hippocampus.vault.shares import Share

_ASKS = {
    "recovery": "let a new key open this memory",
    "policy": "loosen a guard",
    "pause": "pause sharing, recovery and every loosening",
    "check-in": "confirm that you still have your key",
    "freeze": "break glass: freeze the store",
    "rotate": "break glass: replace the recovery key",
    "re-deal": "break glass: deal new shares, without the guardians who fell silent",
}


class Paper(Struct, frozen=True, omit_defaults=True):
    request: Request
    owner_signature: str = ""
    # In a recovery's second round: the token, the first round's answers, and each card's shares.
    token: Token | None = None
    answers: list[Answer] = []
    sealed: dict[str, list[str]] = {}


def describe(paper: Paper) -> str:
    request = paper.request
    lines = [
        f"Request {approvals.request_id(request)}: {_ASKS[request.kind]}.",
        f"Opened: {request.opened:%Y-%m-%d %H:%M} UTC. Reason given: {one_line(request.reason)}",
        f"Owner's card: {one_line(request.owner)}",
    ]
    if change := request.change:
        if change.name not in GOVERNED or not is_signed_by_owner(request, paper.owner_signature):
            raise RefusedError("The owner did not sign this change. Do not answer it; tell them.")
        lines.append(
            f"{change.name} ({GOVERNED[change.name].meaning}) would become {change.value:g}, "
            f"with {change.rollback:g} to roll back to. The owner signed this."
        )
    if request.new_owner:
        lines.append(f"The card that would open it: {one_line(request.new_owner)}")
    if paper.token:
        lines.append("The time-lock is over. Agreeing now releases your share.")
    return "\n".join(lines)


def is_signed_by_owner(request: Request, signature: str) -> bool:
    return keys.is_signed(request.owner, signature, "request", request)


def answer(paper: Paper, key: Key, now: datetime, *, agrees: bool) -> Answer:
    is_release = agrees and paper.token is not None
    statement = Vote(
        approvals.digest(paper.request),
        key.card,
        now,
        agrees,
        declaration=approvals.FREELY if agrees else "",
        token=paper.token.value if paper.token and is_release else "",
        shares=_released(paper, key, now) if is_release else "",
    )
    return Answer(statement, key.sign("answer", statement))


def _released(paper: Paper, key: Key, now: datetime) -> str:
    """Release a guardian's shares, if the time-lock is over by their own clock too."""
    first = [a for a in paper.answers if approvals.is_genuine(a, key.card, paper.request)]
    if key.card not in paper.sealed or not first or not first[0].statement.agrees:
        raise RefusedError("This key did not agree in the first round, so it releases no share.")
    try:
        shares = [
            msgspec.json.decode(key.decrypt(text.encode(), "Your share"), type=Share)
            for text in paper.sealed[key.card]
        ]
    except msgspec.DecodeError as error:
        raise BadInputError("The request holds something other than your share.") from error
    began = first[0].statement.at
    for share in shares:
        if now < (due := max(began + timedelta(hours=share.delay_hours), share.acts_from)):
            raise RefusedError(
                f"By your own clock the time-lock runs until {due:%Y-%m-%d %H:%M} UTC, so no share "
                "was released. If the store says otherwise, its clock was changed: tell the others."
            )
    return keys.encrypt(msgspec.json.encode(shares), paper.request.reply_to, armored=True).decode()
