"""Reading and changing the thresholds. With guardians, a looser value is theirs to approve."""

import difflib
import math
from dataclasses import dataclass

from hippocampus.memories.consent_changes import changing_consent
from hippocampus.privacy import consent as consents
from hippocampus.privacy import ratified
from hippocampus.privacy.consent import Consent
from hippocampus.privacy.ratified import GOVERNED, STRICT
from hippocampus.records.errors import BadInputError
from hippocampus.storage import audit
from hippocampus.storage.layout import Layout
from hippocampus.workspace import Context

_SWITCHES = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}


@dataclass(frozen=True)
class Row:
    name: str
    value: float
    standard: float
    strict: float
    tighter: str
    tier: str
    meaning: str
    # The consent record holds a looser value, which the guardians never approved.
    edit_ignored: bool


def listing(context: Context) -> list[Row]:
    context.require_store()
    ignored = consents.ignored_edits(context.layout)
    values = context.consent().terms.values()
    return [
        Row(name, values[name], t.standard, t.strict, t.tighter, t.tier, t.meaning, name in ignored)
        for name, t in GOVERNED.items()
    ]


def parse(name: str, typed: str) -> tuple[str, float]:
    name = name.strip().lower().replace("-", "_")
    if name not in GOVERNED:
        near = difflib.get_close_matches(name, GOVERNED, 1)
        hint = f"Did you mean `{near[0]}`?" if near else "`hippocampus policy show` lists them."
        raise BadInputError(f"No threshold has that name. {hint}")
    threshold, typed = GOVERNED[name], typed.strip().lower()
    try:
        value = float(_SWITCHES.get(typed, typed))
    except ValueError:
        value = math.nan
    if not threshold.fits(value):
        kind = "number" if isinstance(threshold.standard, float) else "whole number"
        lowest, highest = threshold.bounds
        raise BadInputError(f"`{name}` takes a {kind} from {lowest:g} to {highest:g}.")
    return name, value


def current(consent: Consent, name: str) -> float:
    return consent.terms.values()[name]


def needs_guardians(layout: Layout, consent: Consent, name: str, value: float) -> bool:
    is_looser = GOVERNED[name].is_looser(value, than=current(consent, name))
    return is_looser and ratified.read(layout) is not None


def apply(context: Context, name: str, value: float, *, is_ratified: bool = False) -> None:
    if is_ratified and current(context.consent(), name) == value:
        return  # A crash came between this and closing the request.
    with changing_consent(context, is_ratified=is_ratified) as (transaction, consent):
        before = current(consent, name)
        if (name, value) == (STRICT, 1):
            consent.go_strict()
        else:
            consent.terms = consent.terms.changed({name: value})
        audit.record(transaction, "threshold", name=name, before=f"{before:g}", after=f"{value:g}")


def undo_ignored_edits(context: Context) -> None:
    """Write the values in force back to the consent record."""
    with changing_consent(context) as (transaction, _):
        for name in consents.ignored_edits(context.layout):
            audit.record(transaction, "ignored-edit", name=name)
