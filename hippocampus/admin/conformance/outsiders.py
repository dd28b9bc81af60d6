"""What clients and outsiders can get, and what stops them."""

from datetime import timedelta
from fractions import Fraction

import msgspec

from hippocampus.admin.conformance.scratch import Scratch, allowed, refused, require
from hippocampus.memories import consent_changes, editing
from hippocampus.records.errors import LockedError
from hippocampus.records.memory import DOMAINS, Memory, Source
from hippocampus.sharing.clients.client import Client
from hippocampus.storage.parsing import dump_json
from hippocampus.vault import attesting, dormancy, policy_changes, public_stats
from hippocampus.vault.attesting import Revocation
from hippocampus.views import core_memories
from hippocampus.writer import changing


def dormancy_trigger(store: Scratch) -> None:
    events, minutes = store.by_mode((3, 15), (2, 10))
    _share_with(store, "prowler", "friend")
    consent_changes.revoke_client(store, "prowler")

    def retry(times: int, *, relayed: bool = False) -> None:
        for _ in range(times):
            if store.is_locked():
                return
            with refused("revoked", "a revoked client was answered"):
                Client(store, "prowler", relayed=relayed).list()

    retry(1)  # This one tells it, and only the later ones are harm.
    retry(events, relayed=True)
    with allowed("after calls that a stranger could cause, another client"):
        Client(store, "friend").list()
    retry(events - 1)
    require(not store.is_locked(), f"it locked after only {events - 1} of {events} events")
    with refused("paused", "below a spike, sharing went on"):
        Client(store, "friend").list()
    store.wait(minutes=minutes)
    retry(events - 1)
    require(not store.is_locked(), f"events that were {minutes} minutes old still counted")
    store.wait(minutes=minutes, seconds=-1)
    retry(1)
    require(store.is_locked(), f"{events} events in {minutes} minutes did not lock it")
    require(not (left := store.holding("quince")), f"locking left plaintext in {left}")
    require("locked" in core_memories.text(store), "the agent was not told that memory is locked")
    with refused("locked", "a locked store was read", LockedError):
        editing.listing(store)
    dormancy.unlock(store, store.owner)
    require(store.status_of("quince") == "active", "unlocking did not bring the memory back")


def revocation_deadline(store: Scratch) -> None:
    seconds = store.by_mode(120, 45)
    _share_with(store, "first", "second", "third")
    with allowed("a client with a grant"):
        require(Client(store, "first").list().memories, "a client with a grant was given nothing")

    revoked_at, receipt = store.now(), dump_json(consent_changes.revoke_client(store, "first"))
    require(b"signature" in receipt, "the revocation gave no receipt")
    require(b"quince" not in receipt, "the receipt holds content")
    due = revoked_at + timedelta(seconds=seconds)
    require(
        attesting.verify(receipt, "The receipt", attesting.card(store))
        == Revocation(revoked_at, "share", "first", due),
        f"the receipt does not state this revocation with a deadline of {seconds} s",
    )
    store.wait(seconds=seconds)
    with refused("revoked", f"a client was answered {seconds} s after its revocation"):
        Client(store, "first").list()
    with allowed("a client that was not revoked"):
        Client(store, "second").list()

    def revoke_everyone() -> None:
        require(consent_changes.revoke(store, "share"), "revoking `share` gave no receipt")
        store.wait(seconds=seconds)

    store.meanwhile = revoke_everyone
    with refused("revoked", "a call in flight delivered after the deadline"):
        Client(store, "second").list()
    with refused("revoked", "revoking `share` did not reach every client"):
        Client(store, "third").list()


def metadata_surface(store: Scratch) -> None:
    epsilon, smallest, per_day = store.by_mode((Fraction(1), 20, 100), (Fraction(1, 2), 40, 40))
    scales: list[Fraction] = []

    def with_noise(amount: int) -> public_stats.PublicCounts:
        def draw(scale: Fraction) -> int:
            scales.append(scale)
            return amount

        store.wait(days=1)
        return public_stats.answer(store, draw)

    empty = with_noise(0)
    store.chats((f"quince-{n}", "I planted a quince.") for n in range(smallest - 1))
    under, lifted = with_noise(0), with_noise(1)
    require(under == empty, f"a group of {smallest - 1} could be told from an empty store")
    require(
        lifted.counts["conversations"] == smallest,
        f"a noisy count of {smallest} was suppressed, which tells that the true one is smaller",
    )

    before = with_noise(1000).counts
    _talk_at_length(store)
    after = with_noise(1000)
    moved = sum(abs((after.counts[group] or 0) - (before[group] or 0)) for group in before)
    require(moved > 1, "a conversation's memories were not counted")
    require(
        moved / min(scales) <= epsilon,
        f"one conversation moved the counts by {moved}, which is too far for ε = {float(epsilon)}",
    )
    require(after.counts.keys() == empty.counts.keys(), "the shape depends on what is stored")
    given = msgspec.json.encode([after, attesting.digest(store)])
    for private in (b"quince", store.folder.name.encode()):
        require(private not in given, "an outsider was given content, a session's name or a path")

    with allowed(f"one of a day's {per_day} queries"):
        for _ in range(per_day - 1):
            public_stats.answer(store)
    store.wait(days=-1)
    with refused("a day", f"more than {per_day} queries were answered in a day"):
        public_stats.answer(store)

    store.wait(days=1)
    store.chats((f"pear-{n}", "I planted a pear.") for n in range(2 * smallest))
    # Five answers are paid for. Fifteen more that all agree would be a chance in 10^11.
    policy_changes.apply(store, "public_budget", float(20 * epsilon))
    counts = set()
    with allowed("an answer within the budget"):
        for _ in range(15):
            store.wait(days=1)
            counts.add(public_stats.answer(store).counts["conversations"])
    require(len(counts) > 1, "the counts have no noise")
    store.wait(days=1)
    store.layout.public_ledger.unlink()
    with refused("budget", "the budget did not run out"):
        public_stats.answer(store)


def _share_with(store: Scratch, *names: str) -> None:
    editing.remember(store, "I grow quince.")
    dormancy.set_up(store, store.owner)
    for name in names:
        consent_changes.grant_client(store, name)


def _talk_at_length(store: Scratch) -> None:
    store.chats(("long", f"Quince tree {n} is in bloom.") for n in range(50))
    with changing(store) as transaction:
        index = transaction.index
        for domain in DOMAINS * 10:
            memory = Memory.fresh(index.new_id(), "A quince", 0.5, store.today(), domain=domain)
            memory.category, memory.sources = "quince", [Source("1", "long", store.now())]
            index.memories.append(memory)
