"""Who must agree to a request, and whether they have."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from hippocampus.privacy.ratified import GOVERNED
from hippocampus.vault import keys
from hippocampus.vault.record import Answer, Case, Guardian, Request, Role, VaultRecord

FREELY = "I act freely. Nobody is forcing, threatening or paying me to agree."
Rule = Literal["quorum", "maintenance", "tuning", "highest", "pause", "everyone"]
NEEDS: dict[Rule, str] = {
    "quorum": "a quorum of guardians",
    "maintenance": "one custodian",
    "tuning": "two guardians of different roles",
    "highest": "safety and privacy, plus a custodian or ombud",
    "pause": "safety or ombud",
    "everyone": "every guardian",
}
_BY_TIER: dict[str, Rule] = {"maintenance": "maintenance", "tuning": "tuning"}
_BY_KIND: dict[str, Rule] = {"recovery": "quorum", "pause": "pause", "check-in": "everyone"}


def digest(request: Request) -> str:
    return hashlib.sha256(keys.canonical(request)).hexdigest()


def short_id(request_digest: str) -> str:
    """Shorten a digest to an id that is still too long to forge."""
    return request_digest[:20]


def request_id(request: Request) -> str:
    return short_id(digest(request))


def rule_for(request: Request) -> Rule:
    if request.change:
        return _BY_TIER.get(GOVERNED[request.change.name].tier, "highest")
    return _BY_KIND.get(request.kind, "highest")


def satisfies(rule: Rule, agreeing: Mapping[str, Guardian], record: VaultRecord) -> bool:
    roles: set[Role] = {guardian.role for guardian in agreeing.values()}
    return {
        "quorum": record.deal is not None and len(agreeing) >= record.deal.quorum,
        "maintenance": "custodian" in roles,
        "tuning": len(roles) >= 2,
        "highest": {"safety", "privacy"} <= roles and bool({"custodian", "ombud"} & roles),
        "pause": bool({"safety", "ombud"} & roles),
        "everyone": agreeing.keys() == record.holders.keys(),
    }[rule]


def is_genuine(answer: Answer, card: str, request: Request) -> bool:
    said = answer.statement
    is_about_it = said.card == card and said.request == digest(request)
    return is_about_it and keys.is_signed(card, answer.signature, "answer", said)


def agreeing(
    answers: Mapping[str, Answer], request: Request, record: VaultRecord, now: datetime
) -> dict[str, Guardian]:
    """Return who agreed, verifying each answer again, since the record is only a file."""
    return {
        name: guardian
        for name, guardian in record.holders.items()
        if (answer := answers.get(name))
        and is_genuine(answer, guardian.card, request)
        and (answer.statement.agrees and answer.statement.declaration == FREELY)
        and (guardian.acts_from <= now or request.kind == "check-in")
    }


def is_approved(case: Case, record: VaultRecord, now: datetime) -> bool:
    found = agreeing(case.answers, case.request, record, now)
    return satisfies(rule_for(case.request), found, record)


def is_blocked(case: Case, record: VaultRecord) -> bool:
    """Tell whether so many have objected that the request can never pass."""
    objectors = {name for name, answer in case.answers.items() if not answer.statement.agrees}
    others = {name: one for name, one in record.holders.items() if name not in objectors}
    return bool(objectors) and not satisfies(rule_for(case.request), others, record)
