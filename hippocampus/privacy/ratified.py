"""The terms that a vault's guardians agreed to. Looser ones have no effect."""

from pathlib import Path

from msgspec import Struct

from hippocampus.records.policy import REGISTRY, Policy, Threshold
from hippocampus.storage import mirrored_files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json, parse_record

STRICT, RETENTION_DAYS, KEEP_STANDING = "strict", "retention_days", "keep_standing"
# The registry, and the three terms that `consent retention` sets.
GOVERNED: dict[str, Threshold] = {
    STRICT: Threshold(0, 1, "higher", "authority", (0, 1), "1 for the strict values"),
    RETENTION_DAYS: Threshold(180, 90, "lower", "retention", (1, 36_500), "How long things stay"),
    KEEP_STANDING: Threshold(1, 0, "lower", "retention", (0, 1), "1 if standing facts stay"),
} | REGISTRY


class Terms(Struct, frozen=True):
    strict: bool
    retention_days: int
    keep_standing: bool
    thresholds: dict[str, float]

    def values(self, *, strict: bool | None = None) -> dict[str, float]:
        policy = Policy.of(strict=self.strict if strict is None else strict, chosen=self.thresholds)
        own = {name: int(getattr(self, name)) for name in GOVERNED if name not in REGISTRY}
        return own | vars(policy)

    def changed(self, values: dict[str, float]) -> "Terms":
        return Terms(
            bool(values.get(STRICT, self.strict)),
            int(values.get(RETENTION_DAYS, self.retention_days)),
            bool(values.get(KEEP_STANDING, self.keep_standing)),
            self.thresholds | {name: values[name] for name in values if name in REGISTRY},
        )


def exceeded(ratified: Terms, terms: Terms) -> dict[str, float]:
    """Return the ratified value of each term that is looser in `terms`."""
    # The mode is a term of its own, so the thresholds are compared within one mode.
    strict = ratified.strict or terms.strict
    allowed, asked = ratified.values(strict=strict), terms.values(strict=strict)
    return {
        name: value
        for name, value in allowed.items()
        if GOVERNED[name].is_looser(asked[name], than=value)
    }


def read(layout: Layout) -> Terms | None:
    """Return the ratified terms; None without guardians."""
    data = mirrored_files.read(layout, layout.ratified)
    return parse_record(data, layout.ratified, Terms) if data else None


def changes(layout: Layout, terms: Terms | None) -> dict[Path, bytes | None]:
    return mirrored_files.changes(layout, layout.ratified, dump_json(terms) if terms else None)
