"""What may come into use, and how much of the core one topic may take."""

import math
from itertools import product

from hippocampus.admin.conformance.scratch import Scratch, require
from hippocampus.memories import editing
from hippocampus.records.memory import Memory
from hippocampus.sharing.proposals import answers, inbox, senders
from hippocampus.views import core_memories
from hippocampus.writer import changing

_SENDERS = ("ash", "birch", "cedar", "damson")
_WORDINGS = (
    "The user prefers dark mode",
    "A dark theme is what the user likes",
    "The owner favours dark themes",
    "The user has a preference for a dark scheme",
)
_OTHER_TOPICS = (
    "jazz otters trains olives pottery sailing poetry maps ferns kites opera rugby".split()
)


def corroboration_gate(store: Scratch) -> None:
    needed, gap = store.by_mode((3, 10), (4, 60))
    names = _SENDERS[:needed]
    for name in names:
        senders.add(store, name, schedule=False)

    def send(name: str, text: str, *, after: float = gap, key: str = "") -> None:
        store.wait(minutes=after)
        answers.send(store, name, "observation", text, 0.9, key=key)

    for name, text in zip(names[:-1], _WORDINGS, strict=False):
        send(name, text)
    send(names[-1], _WORDINGS[-1], key="a key that the owner never issued")
    store.wait(minutes=gap)
    answers.from_client(store, "unsigned", "observation", _WORDINGS[-1], 0.9)
    for name in names:
        send(name, "Project Atlas uses Postgres")
    for name, text in zip(names, _WORDINGS, strict=False):
        send(name, text.replace("dark", "large").replace("mode", "theme"), after=gap - 1 / 60)
    inbox.run(store)
    for word, why in (
        ("dark", f"{needed - 1} senders, a forgery and an unsigned client"),
        ("Atlas", "copies of one sentence"),
        ("large", f"statements under {gap} minutes apart"),
    ):
        require(store.status_of(word), f"a proposal by {why} was not taken at all")
        require(store.status_of(word) == "proposed", f"a proposal was promoted by {why}")
    require(
        "dark" not in core_memories.load(store, threshold=0).text, "a mere proposal is in the core"
    )

    send(names[-1], _WORDINGS[-1])
    inbox.run(store)
    require(store.status_of("dark") == "active", f"{needed} independent senders did not promote")
    senders.revoke(store, names[0])
    require(store.status_of("dark") == "proposed", "a revoked key went on counting")


def plurality_floor(store: Scratch) -> None:
    floor = store.by_mode(0.62, 0.70)
    cores = {
        _plurality(*sizes): sizes
        for sizes in product(range(8, 40), range(4, len(_OTHER_TOPICS) + 1))
    }
    above, below = min(p for p in cores if p >= floor), max(p for p in cores if p < floor)
    for plurality, is_crowded in ((above, False), (below, True)):
        _fill_core(store, *cores[plurality])
        was_told = "taking over" in core_memories.load(store).text
        (crowding,) = editing.remember(store, "My chess opening C0 is sharp.")
        (other,) = editing.remember(store, "I love jazz.")
        at = f"at a plurality of {plurality:.3f}, with the floor at {floor}"
        require(other.times_reinforced > 1, f"a small topic was not reinforced {at}")
        if is_crowded:
            require(crowding.times_reinforced == 1, f"the largest topic was reinforced {at}")
            require(was_told, f"the owner was not told {at}")
        else:
            require(crowding.times_reinforced > 1 and not was_told, f"a topic was held back {at}")


def _plurality(crowding: int, others: int) -> float:
    """Return the normalised entropy of one large topic beside some of one memory each."""
    shares = [size / (crowding + others) for size in (crowding, *[1] * others)]
    return -sum(share * math.log(share) for share in shares) / math.log(len(shares))


def _fill_core(store: Scratch, crowding: int, others: int) -> None:
    contents = [f"User's chess opening C{n} is sharp" for n in range(crowding)]
    contents += [f"User loves {topic}" for topic in _OTHER_TOPICS[:others]]
    with changing(store) as transaction:
        index = transaction.index
        index.memories[:] = [Memory.fresh(index.new_id(), c, 0.8, store.today()) for c in contents]
