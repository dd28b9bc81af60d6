"""Commands for what other agents propose: their keys, their events and the owner's answer."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hippocampus.cli.memories import line, report_memories
from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, report
from hippocampus.records.errors import BadInputError
from hippocampus.records.proposals import ProposalType
from hippocampus.sharing.proposals import answers as proposal_api
from hippocampus.sharing.proposals import inbox as inbox_job
from hippocampus.sharing.proposals import senders as sender_api
from hippocampus.storage import bounded
from hippocampus.storage.senders import key_in

_KEY_FILE_BYTES = 8192

Name = Annotated[str, Argument(help="The sender's name.")]
Ids = Annotated[list[str], Argument(metavar="ID...", help="Proposed memories, such as mem_012.")]
KeyFile = Annotated[
    Path | None,
    Option(
        exists=True,
        dir_okay=False,
        allow_dash=True,
        help="Use the key in this file, or - for stdin.",
    ),
]

senders = Typer(no_args_is_help=True, help="Manage the keys of agents that may propose memories.")
proposals = Typer(no_args_is_help=True, help="List, accept or reject what is proposed.")


@senders.command()
def add(
    name: Name,
    key_file: KeyFile = None,
    no_cron: Annotated[bool, Option("--no-cron", help="Do not schedule the inbox job.")] = False,
    as_json: Json = False,
) -> None:
    """Add a sender and print its key. Example: hippocampus senders add hermes > hermes.key"""
    current = context()
    issued = sender_api.add(current, name, key=_key_from(key_file), schedule=not no_cron)
    current.console.notify(
        f"Added {issued.name}. It drops events in {issued.inbox}\n"
        f"and finds its receipts in {issued.receipts}"
    )
    report(issued, "" if key_file else issued.key, as_json=as_json)


@senders.command("list")
def list_senders(as_json: Json = False) -> None:
    """List the senders, without their keys."""
    current = context()
    found = sender_api.listing(current)
    lines = [
        f"{one.name}  {one.status}  added {one.added:%Y-%m-%d}"
        + (f", rotated {one.rotated:%Y-%m-%d}" if one.rotated else "")
        for one in found
    ]
    none = "No senders. `hippocampus senders add NAME` adds one."
    text = "\n".join([*lines, f"Inbox: {current.layout.inbox}"]) if found else none
    report(found, text, as_json=as_json)


@senders.command()
def rotate(name: Name, key_file: KeyFile = None, as_json: Json = False) -> None:
    """Print a new key for a sender. The old one stops working at once."""
    issued = sender_api.rotate(context(), name, key=_key_from(key_file))
    report(issued, "" if key_file else issued.key, as_json=as_json)


@senders.command()
def revoke(name: Name, as_json: Json = False) -> None:
    """Delete a sender's key, and stop counting its support."""
    revoked = sender_api.revoke(context(), name)
    demoted = f" Only proposed again: {', '.join(revoked.demoted)}." if revoked.demoted else ""
    report(revoked, f"Revoked {revoked.name}.{demoted}", as_json=as_json)


def propose(
    text: Annotated[list[str], Argument(help="The fact, in a sentence.")],
    sender: Annotated[str, Option(metavar="NAME", help="Who proposes it.")],
    kind: Annotated[
        ProposalType, Option("--type", case_sensitive=False, help="What kind of event it is.")
    ] = "observation",
    confidence: Annotated[float, Option(min=0, max=1, help="How sure the sender is.")] = 0.8,
    key_file: KeyFile = None,
    folder: Annotated[
        Path | None, Option("--inbox", metavar="DIR", help="Drop it here, not in this store.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Sign a proposal and drop it in the inbox. Prints the event's id."""
    key = _key_from(key_file) or os.environ.get("HIPPOCAMPUS_SENDER_KEY", "").strip()
    # With its own key, any of the host's agents may propose to another's store.
    current = context(visiting=bool(key))
    path = proposal_api.send(
        current, sender, kind, " ".join(text), confidence, key=key, folder=folder
    )
    report({"event_id": path.stem, "path": str(path)}, path.stem, as_json=as_json)


@proposals.command("list")
def list_proposals(as_json: Json = False) -> None:
    """List what is proposed, and what each lacks to be corroborated."""
    waiting = proposal_api.listing(context())
    data, lines = [], []
    for one in waiting:
        about = {"support": asdict(one.support), "conflicts": one.conflicts}
        data.append(one.memory.as_json() | {"proposers": one.memory.proposers, **about})
        lines.append(line(one.memory))
        if one.conflicts:
            lines.append(f"  conflicts with your own words: {', '.join(one.conflicts)}")
        elif one.memory.voice == "peer":
            lines.append(f"  {'; '.join(one.support.lacking) or 'corroborated: see `inbox`'}")
    report(data, "\n".join(lines) or "Nothing is proposed.", as_json=as_json)


@proposals.command()
def accept(memory_ids: Ids, as_json: Json = False) -> None:
    """Put proposed memories into use."""
    report_memories(proposal_api.accept(context(), memory_ids), as_json=as_json)


@proposals.command()
def reject(memory_ids: Ids, as_json: Json = False) -> None:
    """Erase proposed memories, and refuse the same statements from now on."""
    rejected = proposal_api.reject(context(), memory_ids)
    report({"rejected": rejected}, f"Rejected {', '.join(rejected)}.", as_json=as_json)


def inbox(as_json: Json = False) -> None:
    """Verify the signed proposals that wait, and leave a receipt for each."""
    handled = inbox_job.run(context())
    report(handled, handled.summary(), as_json=as_json)


def _key_from(path: Path | None) -> str | None:
    if path is None:
        return None
    data = bounded.read_given(path, _KEY_FILE_BYTES)
    if not (key := key_in(data)):
        raise BadInputError(f"{path} holds no key. It should have the key alone, on one line.")
    return key
