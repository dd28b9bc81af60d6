"""`stats --public`: noisy counts for outsiders, paid for from a budget that runs out."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

from msgspec import Struct

from hippocampus.language.text import count
from hippocampus.language.timestamps import day_of
from hippocampus.memories import tamper_events
from hippocampus.privacy import visibility
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.filters import TurnFilter
from hippocampus.records.memory import DOMAINS, Memory
from hippocampus.records.turn import Turn
from hippocampus.storage import audit, files, keys, mirrored_files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json, parse_record
from hippocampus.vault import noise
from hippocampus.workspace import Context
from hippocampus.writer import changing

_ACTION = "public-stats"
GROUPS = ("conversations", *(f"{domain}_memories" for domain in DOMAINS))
MEMORIES_PER_CONVERSATION = 2
# Over all the groups together: it adds itself to one, and its memories to the others.
SENSITIVITY = 1 + MEMORIES_PER_CONVERSATION

# The unit of privacy: one day of one session.
Conversation = tuple[str, date]


class PublicCounts(Struct, frozen=True):
    epsilon: float
    suppressed_under: int
    # None for a group whose noisy count is too small.
    counts: dict[str, int | None]

    def summary(self) -> str:
        lines = [
            f"{group.replace('_', ' ').capitalize():23}"
            + ("suppressed" if number is None else f"about {number:,}")
            for group, number in self.counts.items()
        ]
        terms = f"Noise: ε = {self.epsilon:g}. Groups under {self.suppressed_under} are suppressed."
        return "\n".join([*lines, terms])


class _Ledger(Struct):
    spent: Decimal = Decimal(0)
    # The latest day on which anyone asked. It never moves back, whatever the clock does.
    day: date = date.min
    queries: int = 0
    answer: PublicCounts | None = None


def answer(context: Context, draw: Callable[[Fraction], int] | None = None) -> PublicCounts:
    """Return today's noisy counts. A day has one answer, which is repeated for free.

    Whether to repeat it is never decided by what the store holds: that would tell of a change.
    """
    _require_sharing(context)
    with changing(context) as transaction:
        policy, ledger = context.policy(), _read_ledger(context.layout)
        if (today := day_of(transaction.now)) > ledger.day:
            ledger = _Ledger(ledger.spent, today)
        terms, given = (policy.public_epsilon, policy.public_group_size), ledger.answer
        if given and (given.epsilon, given.suppressed_under) != terms:
            given = None
        ledger.spent += 0 if given else _exact(policy.public_epsilon)
        ledger.queries += 1
        if ledger.spent > _exact(policy.public_budget):
            raise RefusedError(
                f"The privacy budget (ε = {policy.public_budget:g}) does not cover another answer. "
                "It never refills; only `hippocampus policy set public_budget` raises it."
            )
        if ledger.queries > policy.public_queries_per_day:
            limit = count(policy.public_queries_per_day, "public query", "public queries")
            raise RefusedError(
                f"The limit of {limit} a day is reached. "
                f"Ask again on {ledger.day + timedelta(1)} (UTC)."
            )
        if not given:
            given = ledger.answer = _noisy_counts(context, *terms, draw or noise.laplace)
            audit.record(transaction, _ACTION, spent=str(ledger.spent))
        copies = mirrored_files.changes(
            context.layout, context.layout.public_ledger, dump_json(ledger)
        )
        context.store.save_files(copies)
    return given


def _require_sharing(context: Context) -> None:
    tamper_events.check_audit(context)
    context.require_store()
    if refusal := context.limited() or tamper_events.slowed(context):
        raise RefusedError(refusal)


def _noisy_counts(
    context: Context, epsilon: float, smallest: int, draw: Callable[[Fraction], int]
) -> PublicCounts:
    turns = context.store.journal.turns(TurnFilter())
    memories = visibility.shown(context.consent(), context.store.index(context.today()).memories)
    scale = SENSITIVITY / Fraction(_exact(epsilon))
    noisy = [true + draw(scale) for true in clipped_counts(turns, memories)]
    shown = [number if number >= smallest else None for number in noisy]
    return PublicCounts(epsilon, smallest, dict(zip(GROUPS, shown, strict=True)))


def clipped_counts(turns: Iterable[Turn], memories: Iterable[Memory]) -> list[int]:
    """Count each of `GROUPS`, capping what one conversation can add."""
    conversations = {(turn.session, turn.day) for turn in turns if turn.voice == "owner"}
    given: Counter[Conversation] = Counter()
    by_domain: Counter[str] = Counter()
    for memory in filter(_is_counted, memories):
        given[origin := _origin(memory)] += 1
        by_domain[memory.domain] += given[origin] <= MEMORIES_PER_CONVERSATION
    return [len(conversations), *(by_domain[domain] for domain in DOMAINS)]


def _is_counted(memory: Memory) -> bool:
    """Count history too, or one conversation could move the counts by all it superseded."""
    is_ours = memory.voice in ("owner", "agent") and memory.status != "proposed"
    return is_ours and not memory.sensitive and not memory.lesson


def _origin(memory: Memory) -> Conversation:
    said = [(source.timestamp, source.session) for source in memory.sources if source.timestamp]
    if not said:
        return "", memory.created
    moment, session = min(said)
    return session, day_of(moment)


def _exact(number: float) -> Decimal:
    """Return the number as typed, so that ten answers at 0.1 cost exactly 1."""
    return Decimal(repr(number))


def _read_ledger(layout: Layout) -> _Ledger:
    """Read the ledger, and check its spending against the audit log, in case it is old."""
    path = layout.public_ledger
    data = mirrored_files.read(layout, path)
    believed = keys.path_for(layout, path.name) if keys.read(layout, path.name) else path
    try:
        ledger = parse_record(data, believed, _Ledger) if data else _Ledger()
        if not ledger.spent.is_finite():
            raise BadInputError(f"{believed}: `spent` is not a number.")
    except BadInputError as error:
        raise BadInputError(f"{error} Delete it: the audit log has what was spent.") from error
    logged = audit.entries(files.read_bytes(layout.audit))
    totals = [Decimal(entry["spent"]) for entry in logged if entry.get("action") == _ACTION]
    ledger.spent = max(ledger.spent, *totals, Decimal(0))
    return ledger
