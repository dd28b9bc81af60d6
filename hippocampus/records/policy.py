"""The registry of every guard's thresholds, each with a standard and a strict value."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

# What a change bears on, which decides who must approve a looser value.
Tier = Literal["maintenance", "tuning", "authority", "retention", "recovery"]
Direction = Literal["lower", "higher"]


@dataclass(frozen=True)
class Threshold:
    standard: float
    strict: float
    tighter: Direction
    tier: Tier
    bounds: tuple[float, float]
    meaning: str

    def is_looser(self, value: float, *, than: float) -> bool:
        return value > than if self.tighter == "lower" else value < than

    def fits(self, value: float) -> bool:
        is_whole_enough = isinstance(self.standard, float) or float(value).is_integer()
        return self.bounds[0] <= value <= self.bounds[1] and is_whole_enough


def _limit(standard: float, strict: float, tier: Tier, bounds: Any, meaning: str) -> Any:
    return field(metadata={"": Threshold(standard, strict, "lower", tier, bounds, meaning)})


def _floor(standard: float, strict: float, tier: Tier, bounds: Any, meaning: str) -> Any:
    return field(metadata={"": Threshold(standard, strict, "higher", tier, bounds, meaning)})


# fmt: off
@dataclass(frozen=True)
class Policy:
    expiry_warning_days: int = _floor(
        14, 14, "maintenance", (1, 365), "Warning before a memory expires")
    clock_silence_days: int = _limit(
        7, 7, "maintenance", (2, 365), "A longer silence puts the clock in doubt")
    plurality: float = _floor(
        0.62, 0.70, "tuning", (0, 1), "Spread of the core's topics")

    sensitive_grant_minutes: int = _limit(
        30, 10, "authority", (1, 1440), "Life of a client's grant to sensitive memories")
    client_calls_per_minute: int = _limit(
        60, 30, "tuning", (1, 6000), "Calls by one client")
    client_records_per_hour: int = _limit(
        2000, 500, "tuning", (1, 1_000_000), "Records given to one client")
    client_reply_chars: int = _limit(
        20_000, 10_000, "tuning", (500, 1_000_000), "Text in one reply to a client")
    revocation_seconds: int = _limit(
        120, 45, "authority", (1, 3600), "Time for a revocation to reach every client")

    proposal_confidence: float = _floor(
        0.7, 0.7, "tuning", (0, 1), "A proposal's stated confidence")
    proposal_age_hours: int = _limit(
        72, 24, "maintenance", (1, 720), "Age of a proposal on arrival")
    proposals_per_day: int = _limit(
        200, 50, "maintenance", (1, 100_000), "Proposals taken from one sender")
    corroborating_senders: int = _floor(
        3, 4, "tuning", (2, 100), "Distinct keys that promote a proposal")
    corroboration_gap_minutes: int = _floor(
        10, 60, "tuning", (1, 10_080), "Time between two statements that both count")
    sender_influence: float = _limit(
        0.4, 0.3, "tuning", (0.01, 0.5), "One sender's share of a proposal's support")
    look_alike_share: float = _limit(
        0.25, 0.15, "tuning", (0.01, 1), "Look-alike senders must be under this share")

    spike_events: int = _limit(
        3, 2, "tuning", (2, 100), "Harmful events that lock the vault")
    spike_minutes: int = _floor(
        15, 10, "tuning", (1, 1440), "The time within which they count")

    jurisdiction_entropy: float = _floor(
        0.58, 0.68, "authority", (0, 1), "Spread of the guardians over jurisdictions")
    guardian_cooldown_days: int = _floor(
        7, 14, "authority", (1, 365), "Wait before a new guardian may act")
    guardian_silence_days: int = _limit(
        400, 200, "recovery", (30, 3650), "A guardian silent for longer has an orphaned share")
    recovery_delay_hours: int = _floor(
        72, 168, "recovery", (1, 8760), "Time-lock on a recovery")
    consent_token_minutes: int = _limit(
        30, 10, "recovery", (1, 1440), "Life of a recovery's consent token")
    policy_delay_hours: int = _floor(
        24, 24, "authority", (1, 720), "Wait before a looser value applies")
    pause_hours: int = _floor(
        24, 24, "authority", (1, 720), "Length of a guardian's pause")
    review_due_hours: int = _limit(
        6, 6, "maintenance", (1, 720), "Time to review a deadlock or a break-glass")
    break_glass_per_day: int = _limit(
        2, 1, "authority", (0, 24), "Break-glass actions in 24 hours")
    break_glass_minutes: int = _limit(
        60, 30, "authority", (1, 1440), "Life of a break-glass request")

    public_epsilon: float = _limit(
        1.0, 0.5, "authority", (0.01, 1.0), "Privacy cost (ε) of one public answer")
    public_budget: float = _limit(
        20.0, 10.0, "authority", (0, 1000), "The ε that all public answers may spend")
    public_group_size: int = _floor(
        20, 40, "authority", (1, 100_000), "Smaller groups are suppressed")
    public_queries_per_day: int = _limit(
        100, 40, "tuning", (0, 10_000), "Public queries in a day")
    # fmt: on

    @classmethod
    def of(cls, *, strict: bool, chosen: Mapping[str, float]) -> "Policy":
        """Build a policy from the defaults and the chosen values, ignoring any out of bounds."""
        values: dict[str, Any] = {}
        for name, threshold in REGISTRY.items():
            default = threshold.strict if strict else threshold.standard
            fits = name in chosen and threshold.fits(chosen[name])
            values[name] = type(default)(chosen[name]) if fits else default
        return cls(**values)


REGISTRY: dict[str, Threshold] = {one.name: one.metadata[""] for one in fields(Policy)}
STANDARD = Policy.of(strict=False, chosen={})
