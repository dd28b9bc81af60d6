"""`guardians`: naming them, asking them, and their answers."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from typer import Argument, Option, Typer

from hippocampus.cli import vault
from hippocampus.cli.options import Json, OwnerKey
from hippocampus.cli.terminal import Terminal, context, report
from hippocampus.language.text import clean
from hippocampus.records.errors import RefusedError
from hippocampus.vault import approvals, key_files, papers, requests
from hippocampus.vault import guardians as roster
from hippocampus.vault.papers import Paper
from hippocampus.vault.record import Answer, Role

guardians = Typer(no_args_is_help=True, help="Share the key among people who can recover it.")
Name = Annotated[str, Argument(help="What you call them. It stays readable while locked.")]
RequestId = Annotated[str, Argument(metavar="ID", help="As `vault status` shows it.")]


@guardians.command()
def keygen(
    file: Annotated[Path, Argument(help="Where to keep the key. An existing one is kept.")],
    as_json: Json = False,
) -> None:
    """On a guardian's or heir's machine: make a key, and print the card to give to the owner."""
    key, _ = key_files.read_or_make_key(file)
    report({"card": key.card}, key.card, as_json=as_json)


@guardians.command()
def add(
    name: Name,
    card: Annotated[str, Argument(help="What their `guardians keygen` printed.")],
    role: Annotated[
        Role, Option(case_sensitive=False, help="custodian, safety, privacy or ombud.")
    ],
    jurisdiction: Annotated[str, Option(help="Whose courts they answer to, such as NO.")],
    key: OwnerKey,
    as_json: Json = False,
) -> None:
    """Name a guardian, or record that one has moved. They get a share at the next deal."""
    roster.add(context(), key_files.read_key(key), name, card, role, jurisdiction)
    vault.status(as_json)


@guardians.command()
def deal(
    quorum: Annotated[int, Option(metavar="T", help="How many of them it takes.")],
    key: OwnerKey,
    as_json: Json = False,
) -> None:
    """Split a new recovery key among all the guardians."""
    roster.deal(context(), key_files.read_key(key), quorum)
    vault.status(as_json)


@guardians.command()
def revoke(name: Name, key: OwnerKey, as_json: Json = False) -> None:
    """Remove a guardian at once, and deal a new recovery key to the others."""
    roster.revoke(context(), key_files.read_key(key), name)
    vault.status(as_json)


@guardians.command()
def request(
    kind: Annotated[
        Literal["recovery", "pause", "check-in", "freeze", "rotate", "re-deal"],
        Argument(
            case_sensitive=False,
            help="recovery, pause or check-in; or break glass to freeze, rotate or re-deal.",
        ),
    ],
    reason: Annotated[str, Option(help="Why. The guardians and the owner read it.")] = "",
    to: Annotated[str, Option(metavar="CARD", help="For a recovery: who will open it.")] = "",
) -> None:
    """Open a request, and print the JSON to send to the guardians."""
    print_paper(requests.open_request(context(), kind, reason, new_owner=to))


@guardians.command()
def answer(
    file: Annotated[Path, Argument(help="The request that you were sent.")],
    key: Annotated[Path, Option(metavar="FILE", help="Your key, from `guardians keygen`.")],
    freely: Annotated[
        bool | None,
        Option("--agree-freely/--object", help="Agree and state that you act freely, or object."),
    ] = None,
) -> None:
    """On a guardian's machine: read a request, and print the signed JSON to send back."""
    terminal, own = Terminal(), key_files.read_key(key)
    paper = key_files.read_paper(file, Paper)
    terminal.notify(clean(papers.describe(paper)))
    if freely is None and not terminal.confirm(f'Agree, and sign "{approvals.FREELY}"?'):
        raise RefusedError("Nothing was signed. Answer with --agree-freely or --object.")
    signed = papers.answer(paper, own, datetime.now(UTC), agrees=freely is not False)
    _print_for_mail(signed)


@guardians.command()
def submit(
    answers: Annotated[list[Path], Argument(metavar="FILE...", help="The guardians' answers.")],
    as_json: Json = False,
) -> None:
    """Hand in answers, and carry out each request that has all that it needs."""
    read = [key_files.read_paper(path, Answer) for path in answers]
    standing = requests.submit(context(), read)
    text = "\n".join(f"Request {case_id}: {how}." for case_id, how in standing.items())
    report(standing, text, as_json=as_json)


@guardians.command()
def token(
    request_id: RequestId,
    key: Annotated[Path | None, Option(metavar="FILE", help="The owner's key, if at hand.")] = None,
) -> None:
    """After a recovery's time-lock: consent to it, and print the JSON that asks for the shares."""
    print_paper(
        requests.issue_token(context(), request_id, key_files.read_key(key) if key else None)
    )


@guardians.command()
def cancel(request_id: RequestId, as_json: Json = False) -> None:
    """End an open request."""
    requests.cancel(context(), request_id)
    vault.status(as_json)


@guardians.command()
def review(
    request_id: RequestId,
    key: Annotated[Path, Option(metavar="FILE", help="The owner's key, or an ombud's.")],
    as_json: Json = False,
) -> None:
    """Record that a deadlock or a break-glass was reviewed."""
    requests.review(context(), request_id, key_files.read_key(key))
    vault.status(as_json)


def print_paper(paper: Paper) -> None:
    needs = approvals.NEEDS[approvals.rule_for(paper.request)]
    until = f" before {paper.token.expires:%H:%M} UTC" if paper.token else ""
    Terminal().notify(
        f"{papers.describe(paper)}\nIt needs {needs}. Each runs `hippocampus guardians answer` "
        f"on the JSON printed here; hand their answers to `hippocampus guardians submit`{until}."
    )
    _print_for_mail(paper)


def _print_for_mail(paper: Paper | Answer) -> None:
    """Print JSON in ASCII, since PowerShell's `>` reads output in the console's code page."""
    print(json.dumps(msgspec.to_builtins(paper), indent=2))
