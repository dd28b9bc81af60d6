"""Making a proposal, as a sender or an MCP client; and the owner's answer to one."""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hippocampus.capture.rules import claims
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.erasure import erase
from hippocampus.privacy import signatures
from hippocampus.records.errors import BadInputError
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory
from hippocampus.records.proposals import (
    Offer,
    ProposalRefusedError,
    Receipt,
    confidence_of,
    sender_name,
    type_of,
)
from hippocampus.records.selection import Reach, Selection
from hippocampus.sharing.corroboration import Verdict
from hippocampus.sharing.proposals.intake import fingerprint, reindex, single_offer, storable
from hippocampus.sharing.proposals.promotion import Promoter
from hippocampus.storage import audit, files, proposal_ledger
from hippocampus.storage.senders import Keyring
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing


@dataclass(frozen=True)
class Waiting:
    memory: Memory
    support: Verdict
    # Ids of the owner's memories and notes that it contradicts.
    conflicts: list[str]


def from_client(
    context: Context, client_name: str, type: str, content: str, confidence: float
) -> Receipt:
    """Store a proposal from a client with a grant. Being unsigned, it corroborates nothing."""
    context.require_capture()
    event_id, origin, now = uuid.uuid4().hex, f"client:{client_name}", context.now()
    offer = Offer(event_id, type_of(type), content, confidence_of(confidence), now, origin)
    with single_offer(context, origin) as intake:
        intake.take(offer)
    return Receipt(event_id, "accepted", now)


def send(
    context: Context,
    sender: str,
    type: str,
    content: str,
    confidence: float,
    *,
    key: str = "",
    folder: Path | None = None,
) -> Path:
    """Sign an event and drop it in the inbox. Given a key and a folder, it needs no store."""
    name = sender_name(sender)
    if not (key and folder):
        context.require_store()
    if not (key := key or Keyring(context.layout).key_of(name)):
        raise BadInputError(
            f"This machine has no key for {name!r}. Give --key-file, or run "
            "`hippocampus senders add NAME`."
        )
    if folder and not folder.is_dir():
        raise BadInputError(
            f"{folder} is not a folder. `hippocampus senders list` gives the inbox."
        )
    if (stated := confidence_of(confidence)) < context.policy().proposal_confidence and not folder:
        raise ProposalRefusedError("low_confidence")
    event = {
        "event_id": uuid.uuid4().hex,
        "type": type_of(type),
        # Checked here too, so that a secret does not lie in the inbox until the job runs.
        "content": storable(content),
        "confidence": stated,
        "time": context.now().isoformat(),
        "sender": name,
    }
    event["signature"] = signatures.sign(event, key)
    path = (folder or context.layout.inbox) / f"{event['event_id']}.json"
    files.save(path, json.dumps(event, ensure_ascii=False, indent=2).encode() + b"\n")
    return path


def listing(context: Context) -> list[Waiting]:
    context.require_store()
    reading = Transaction(context.store, context.now(), context.today())
    promoter = Promoter(context, reading)
    return [
        Waiting(memory, promoter.verdict(memory), _ids(promoter.objections(memory)))
        for memory in reading.index.memories
        if memory.status == "proposed"
    ]


def accept(context: Context, memory_ids: Iterable[str]) -> list[Memory]:
    """Accept proposals. One that was corroborated then no longer depends on its senders."""
    context.require_store()
    with changing(context) as transaction:
        accepted, promoter = (
            _undecided(transaction.index, memory_ids),
            Promoter(context, transaction),
        )
        for memory in accepted:
            if memory.voice == "peer":
                promoter.promote(memory, "owner")
            else:
                _adopt(context, transaction, memory)
        clashes = {memory.id: _ids(promoter.objections(memory)) for memory in accepted}
    for memory_id, own in clashes.items():
        if own:
            context.console.notify(
                f"{memory_id} conflicts with your own words ({', '.join(own)}), which stand. "
                "To change those, say the new fact yourself with `hippocampus remember`."
            )
    reindex(context)
    return accepted


def reject(context: Context, memory_ids: Iterable[str]) -> list[str]:
    """Erase the proposals, but nothing that the owner said, and refuse them from now on."""
    context.require_store()
    with changing(context) as transaction:
        rejected = _undecided(transaction.index, memory_ids)
        ledger, ids = proposal_ledger.read(transaction), _ids(rejected)
        marks = [fingerprint(transaction, memory.content) for memory in rejected]
        ledger.rejected = list(dict.fromkeys([*ledger.rejected, *marks]))
        proposal_ledger.write(transaction, ledger)
        selection = Selection(
            "reject", memory=lambda memory: memory.id in ids, reach=Reach.of_ids(ids)
        )
        erase.carry_out(transaction, selection, erase.plan(transaction, selection))
    return ids


def _adopt(context: Context, transaction: Transaction, memory: Memory) -> None:
    """Make a fact from the daily notes the owner's own."""
    memory.status = "active"
    memory.confirmed = memory.last_accessed = transaction.today
    claim = claims.claim_of(memory.content)
    memory.standing = claims.is_standing(claim, Meaning(context.embedder()))
    audit.record(transaction, "promote", memory=memory.id, by="owner")


def _undecided(index: Index, memory_ids: Iterable[str]) -> list[Memory]:
    found = {memory.id: memory for memory in map(index.get, memory_ids)}
    for memory in found.values():
        is_reported = (memory.status, memory.voice) == ("active", "peer")
        if memory.status != "proposed" and not (is_reported and memory.promoted_by != "owner"):
            raise BadInputError(
                f"{memory.id} is {memory.status}, not proposed, so nothing was changed. "
                "`hippocampus proposals list` shows what waits."
            )
    return list(found.values())


def _ids(memories: list[Memory]) -> list[str]:
    return list(dict.fromkeys(memory.id for memory in memories))
