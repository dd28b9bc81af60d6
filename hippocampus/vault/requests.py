"""Puts requests to the guardians, and takes their answers."""

import os
from datetime import datetime, timedelta

from hippocampus.language.text import clean, one_line
from hippocampus.privacy import secrets
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.storage import keys as key_folder
from hippocampus.vault import approvals, guardians, keys, outcomes, record_writer
from hippocampus.vault.keys import Key
from hippocampus.vault.papers import Paper
from hippocampus.vault.record import (
    BREAK_GLASS,
    Answer,
    Case,
    Change,
    Kind,
    Request,
    Token,
    VaultRecord,
)
from hippocampus.workspace import Console, Context

_MAX_REASON_CHARS = 500
_MAX_OPEN = 20


def open_request(
    context: Context,
    kind: Kind,
    reason: str,
    *,
    new_owner: str = "",
    change: Change | None = None,
    owner: Key | None = None,
) -> Paper:
    """Open a request and return its paper. A `change` needs the `owner` to sign it."""
    reason = secrets.redact(one_line(clean(reason)))
    if len(reason) > _MAX_REASON_CHARS or not (reason or kind == "check-in"):
        raise BadInputError(f"Say why with --reason, in at most {_MAX_REASON_CHARS} characters.")
    if (kind == "recovery") != bool(new_owner):
        raise BadInputError("A recovery, and only that, takes --to: the card that will open it.")
    reply_key = Key.generate() if new_owner else None
    with record_writer.changing(context) as record:
        record_writer.require_steady_clock(context.now(), record)
        if owner:
            record_writer.require_owner(context.now(), record, owner)
        request = Request(
            kind,
            reason,
            context.now(),
            owner.card if owner else record.owner,
            os.urandom(16).hex(),
            change,
            keys.parse_card(new_owner) if new_owner else "",
            reply_key.recipient if reply_key else "",
        )
        _require_possible(context, record, request)
        case_id = approvals.request_id(request)
        signature = owner.sign("request", request) if owner else ""
        record.cases[case_id] = Case(request, signature)
        if reply_key:
            path = key_folder.path_for(context.layout, guardians.request_key_name(case_id))
            record_writer.also({path: reply_key.as_file()})
        record.log("request", kind=kind, request=case_id)
    return Paper(request, signature)


def issue_token(context: Context, case_id: str, owner: Key | None = None) -> Paper:
    """Record the owner's consent to a recovery, given by key, at a terminal or by plan."""
    _require_consent(context.console, context.now(), record_writer.read(context.layout), owner)
    with record_writer.changing(context) as record:
        record_writer.require_steady_clock(context.now(), record)
        case, now = _case(record, case_id), context.now()
        if case.request.kind != "recovery":
            raise BadInputError("Only a recovery takes a token. Submit the answers instead.")
        if obstacle := outcomes.obstacle_to_recovery(context, record, case):
            raise RefusedError(f"No token was issued: {obstacle}.")
        life = timedelta(minutes=context.policy().consent_token_minutes)
        case.token, case.releases = Token(os.urandom(16).hex(), now, now + life), {}
        record.log("consent-token", request=case_id)
        lock = record_writer.read_lock(context.layout)
        deals = lock.deals if lock else [record.deal]
        sealed = {
            guardian.card: [deal.sealed[name] for deal in deals if deal and name in deal.sealed]
            for name, guardian in record.holders.items()
        }
    return Paper(case.request, token=case.token, answers=[*case.answers.values()], sealed=sealed)


def submit(context: Context, answers: list[Answer]) -> dict[str, str]:
    """Record all the answers or none, act on them, and return each request's state."""
    with context.store.locked(dormant_too=True):
        with record_writer.changing(context) as record:
            record_writer.require_steady_clock(context.now(), record)
            for answer in answers:
                _record_answer(context.now(), record, answer)
        with record_writer.changing(context) as record:
            return outcomes.advance(context, record)


def cancel(context: Context, case_id: str) -> None:
    """Cancel a request. It needs no key, since that takes nothing from the owner."""
    with record_writer.changing(context) as record:
        _case(record, case_id)
        guardians.close_case(context.layout, record, case_id.strip().lower())
        record.log("cancel", request=case_id.strip().lower())


def review(context: Context, case_id: str, key: Key) -> None:
    case_id = case_id.strip().lower()
    with record_writer.changing(context) as record:
        ombuds = [one.card for one in record.holders.values() if one.role == "ombud"]
        if key.card not in (*record.owners, *ombuds):
            raise RefusedError("Only the owner's key or an ombud's closes a review.")
        if not (owed := record.reviews.pop(case_id, None)):
            raise BadInputError("No such review is owed. `hippocampus vault status` lists them.")
        record.log("review", request=case_id, late=context.now() > owed.due)


def _require_possible(context: Context, record: VaultRecord, request: Request) -> None:
    holders = record.holders
    if not holders:
        raise RefusedError("No guardian holds a share. Run `hippocampus guardians deal` first.")
    if not approvals.satisfies(rule := approvals.rule_for(request), holders, record):
        raise RefusedError(
            f"That needs {approvals.NEEDS[rule]}, which these guardians cannot give. "
            "Add a guardian of the missing role, and deal again."
        )
    if any(set(request.new_owner.split(":")) & set(g.card.split(":")) for g in holders.values()):
        raise RefusedError("A guardian's key may not open the store. Give --to another card.")
    if request.kind in BREAK_GLASS and (obstacle := outcomes.obstacle_to_glass(context, record)):
        raise RefusedError(f"The glass was not broken: {obstacle}.")
    if len(record.cases) >= _MAX_OPEN:
        raise RefusedError(
            f"{_MAX_OPEN} requests are open. `hippocampus guardians cancel` ends one."
        )


def _require_consent(
    console: Console, now: datetime, record: VaultRecord, owner: Key | None
) -> None:
    if owner:
        record_writer.require_owner(now, record, owner)
    elif record.plan and record.succession_stage in ("locked", "erase"):
        if record.plan.then == "erase":
            raise RefusedError("The owner's plan is erasure, so only their key gives consent.")
    elif not console.confirm("Are you the owner, and do you consent to this recovery?"):
        raise RefusedError(
            "A recovery needs the owner's consent: their --key, their word at a terminal, or a "
            "succession plan that has come into force."
        )


def _case(record: VaultRecord, case_id: str) -> Case:
    if not (case := record.cases.get(case_id.strip().lower())):
        raise RefusedError(
            "That request is not open: it was carried out or cancelled, or it expired. "
            "`hippocampus vault status` lists the open ones."
        )
    return case


def _record_answer(now: datetime, record: VaultRecord, answer: Answer) -> None:
    said = answer.statement
    case = _case(record, approvals.short_id(said.request))
    holders = record.holders
    name = next((name for name, one in holders.items() if one.card == said.card), None)
    if not name or not approvals.is_genuine(answer, said.card, case.request):
        raise RefusedError("An answer is not signed by a guardian who holds a share. Ask again.")
    if now < holders[name].acts_from and case.request.kind != "check-in":
        raise RefusedError(f"`{name}` is new, and may act from {holders[name].acts_from:%Y-%m-%d}.")
    if said.agrees and said.declaration != approvals.FREELY:
        raise RefusedError(f"`{name}` did not state that they act freely. Ask again.")
    if (earlier := case.answers.get(name)) and said.at < earlier.statement.at:
        raise RefusedError(f"`{name}` has answered again since. Submit only their latest answer.")
    if not said.token:
        case.answers[name] = answer
        case.releases.pop(name, None)
    elif not case.token or said.token != case.token.value or now >= case.token.expires:
        raise RefusedError(
            "That answer's consent token has expired or was used. "
            "Issue a new one with `hippocampus guardians token`."
        )
    else:
        case.releases[name] = answer
    holders[name].heard = now
    role = holders[name].role
    record.log("answer", request=approvals.short_id(said.request), role=role, agrees=said.agrees)
