"""Who may hold the key's shares, and what they can do together."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import cycle
from typing import get_args

from hippocampus.admin.conformance.scratch import Scratch, allowed, refused, require
from hippocampus.memories import editing
from hippocampus.records.errors import BadInputError
from hippocampus.vault import dormancy, guardians, papers, record_writer, requests
from hippocampus.vault.approvals import request_id
from hippocampus.vault.keys import Key, WrongKeyError
from hippocampus.vault.papers import Paper
from hippocampus.vault.record import BREAK_GLASS, Kind, Role

_ROLES: tuple[Role, ...] = ("custodian", "safety", "privacy", "ombud")
_CUSTODIAN, _SAFETY, _PRIVACY, _OMBUD = range(4)
# Longer than any cooldown or time-lock of either mode.
_LONG_ENOUGH_DAYS = 15


class _Council:
    """Guardians by seat number, who answer as they would on their own machines."""

    def __init__(self, store: Scratch) -> None:
        self._store = store
        self.keys: list[Key] = []
        dormancy.set_up(store, store.owner)

    def seat(self, places: str, roles: Sequence[Role] = _ROLES) -> None:
        """Seat a guardian for each letter, their jurisdiction. Those already seated move."""
        store = self._store
        while len(self.keys) > len(places):
            self.keys.pop()
            guardians.revoke(store, store.owner, str(len(self.keys)))
        self.keys += [Key.generate() for _ in places[len(self.keys) :]]
        named = record_writer.read(store.layout).guardians.values()
        seated = {(one.card, one.jurisdiction, one.role) for one in named}
        for seat, (key, place, role) in enumerate(zip(self.keys, places, cycle(roles))):
            if (key.card, place, role) not in seated:
                guardians.add(store, store.owner, str(seat), key.card, role, place)

    def deal(self, quorum: int) -> None:
        guardians.deal(self._store, self._store.owner, quorum)

    def ask(self, kind: Kind) -> Paper:
        heir = Key.generate().card if kind == "recovery" else ""
        return requests.open_request(self._store, kind, "a drill", new_owner=heir)

    def answer(self, paper: Paper, *seats: int, agrees: bool = True) -> str:
        """Answer from these seats, and return the request's state."""
        now = self._store.now()
        answers = [papers.answer(paper, self.keys[seat], now, agrees=agrees) for seat in seats]
        return requests.submit(self._store, answers)[request_id(paper.request)]


def break_glass_scope(store: Scratch) -> None:
    per_day = store.by_mode(2, 1)
    editing.remember(store, "I grow quince.")
    council = _Council(store)
    council.seat("abcd")
    council.deal(2)
    store.wait(days=_LONG_ENOUGH_DAYS)
    dormancy.lock(store)
    others = set(get_args(Kind)) - {"recovery", "policy", "pause", "check-in"}
    require(
        others == set(BREAK_GLASS) == {"freeze", "rotate", "re-deal"},
        "break-glass is not limited to freeze, rotate and re-deal",
    )
    with refused("--reason", "the glass was broken with no reason", BadInputError):
        requests.open_request(store, "freeze", " ")
    with refused("--to", "break-glass could name a new key to read with", BadInputError):
        requests.open_request(store, "rotate", "a drill", new_owner=Key.generate().card)
    stale = council.ask("freeze")
    for seat in (_CUSTODIAN, _OMBUD, _SAFETY):
        require(council.answer(stale, seat) != "done", "the glass was broken without privacy")
    with refused("Only a recovery", "break-glass could ask for the shares", BadInputError):
        requests.issue_token(store, request_id(stale.request), store.owner)
    store.wait(days=1)
    require(council.answer(stale, _PRIVACY) == "expired", "a day-old request had not expired")

    def break_glass(kind: Kind) -> None:
        with allowed(f"one of a day's {per_day} break-glass actions"):
            paper = council.ask(kind)
        require(council.answer(paper, _SAFETY, _PRIVACY) != "done", "two guardians broke it alone")
        require(council.answer(paper, _OMBUD) == "done", f"the highest approval could not {kind}")
        require(store.is_locked() and not store.holding("quince"), f"{kind} exposed content")
        for key in council.keys:
            with refused("does not open", f"{kind} let a guardian read", WrongKeyError):
                dormancy.open_key(store.layout, key)
        owed = record_writer.read(store.layout).reviews
        require(request_id(paper.request) in owed, f"{kind} left no review owed")
        requests.review(store, request_id(paper.request), store.owner)

    for _ in range(per_day):
        break_glass("freeze")
    store.wait(days=1, seconds=-1)
    with refused("limited to", f"the glass could be broken more than {per_day} a day"):
        council.ask("freeze")
    store.wait(seconds=1)
    break_glass("rotate")
    store.wait(days=1)
    break_glass("re-deal")
    dormancy.unlock(store, store.owner)
    require(store.status_of("quince") == "active", "break-glass shut the owner out")
    require(not store.limited(), "a freeze did not expire by itself")


def guardian_diversity(store: Scratch) -> None:
    # The entropies are 0.564 and 0.590 in standard mode, and 0.667 and 0.693 in strict.
    floor, under, over = store.by_mode((0.58, "aaabbc", "aaabc"), (0.68, "aabbccdd", "aaabcd"))
    council = _Council(store)
    council.seat("abcde", roles=("custodian",) * 4 + ("safety",))
    with refused("role", "shares were dealt although one role held a quorum"):
        council.deal(4)
    council.seat(under)
    with refused("entropy", f"shares were dealt at a jurisdiction entropy under {floor}"):
        council.deal(4)
    council.seat(over)
    with allowed(f"a layout with an entropy just over {floor}"):
        council.deal(4)
    require(not store.limited(), "a sound layout put the store in limited mode")
    council.seat("aaabbb"[: len(over)])
    require("entropy" in store.limited(), "a drift under the floor did not lead to limited mode")
    council.seat("abc")
    require("orphaned" in store.limited(), "orphaned shares did not lead to limited mode")
    council.deal(2)
    require(not store.limited(), "dealing anew did not end limited mode")


def jurisdiction_conflict(store: Scratch) -> None:
    council = _Council(store)
    council.seat("aAacde")  # Its entropy and roles are sound, so only one rule can refuse it.
    with refused("jurisdiction `a`", "shares were dealt although one jurisdiction held a quorum"):
        council.deal(3)
    council.seat("aabcde")
    with allowed("a layout in which no jurisdiction holds a quorum"):
        council.deal(3)
    store.wait(days=_LONG_ENOUGH_DAYS)

    recovery = council.ask("recovery")
    council.answer(recovery, 0, 1)
    store.wait(days=_LONG_ENOUGH_DAYS)
    with refused("quorum", "the guardians of one jurisdiction could recover alone"):
        requests.issue_token(store, request_id(recovery.request), store.owner)
    council.answer(recovery, 2)
    store.wait(days=_LONG_ENOUGH_DAYS)
    with allowed("a recovery by a quorum across jurisdictions"):
        requests.issue_token(store, request_id(recovery.request), store.owner)
    council.seat("aaacde")
    require("jurisdiction `a`" in store.limited(), "a drift into one jurisdiction went unnoticed")
    with refused("paused", "recovery went on while one jurisdiction held a quorum"):
        requests.issue_token(store, request_id(recovery.request), store.owner)
    council.deal(4)
    require(not store.limited(), "dealing anew did not end limited mode")

    disputed = council.ask("freeze")
    council.answer(disputed, _CUSTODIAN, _SAFETY)
    council.answer(disputed, _PRIVACY, agrees=False)
    require("deadlock" in store.limited(), "a deadlock did not lead to limited mode")
    due = [review.due for review in record_writer.read(store.layout).reviews.values()]
    require(due == [store.now() + timedelta(hours=6)], "a deadlock's review is not due in 6 hours")
