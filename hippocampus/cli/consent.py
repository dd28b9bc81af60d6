"""`consent`: what the owner has agreed to."""

from typing import Annotated, Literal

from msgspec.structs import asdict
from typer import Argument, Option, Typer

from hippocampus.cli.options import Json, Yes
from hippocampus.cli.terminal import context, is_attended, report
from hippocampus.memories import consent_changes
from hippocampus.privacy.consent import Direction, Scope
from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import DOMAINS, Domain

ScopeName = Annotated[Scope, Argument(case_sensitive=False, help="The scope.")]
ClientName = Annotated[
    str | None,
    Option("--client", metavar="NAME", help="For `share` or `sensitive`: this program only."),
]

AgentName = Annotated[
    str | None,
    Option(
        "--agent", metavar="ID", help="For `share` or `sensitive`: another of the host's agents."
    ),
]

consent = Typer(no_args_is_help=True, help="Show or change what you have agreed to.")


@consent.command("show")
def show(as_json: Json = False) -> None:
    """Show each scope, each client and agent, the retention period and any exclusions."""
    _show(as_json=as_json)


@consent.command()
def grant(
    scope: ScopeName,
    client: ClientName = None,
    agent: AgentName = None,
    topics: Annotated[
        list[str] | None,
        Option("--topic", help="Limit the agent to this topic. May be repeated."),
    ] = None,
    write: Annotated[
        bool,
        Option("--write", help="Remember the agent's chats, and let it change memories."),
    ] = False,
    domains: Annotated[
        list[str] | None,
        Option(
            "--domain",
            help="Limit it to user, self, relationship or world. May be repeated.",
        ),
    ] = None,
    sensitive: Annotated[
        bool,
        Option("--sensitive", help="Also let it read sensitive memories; a client, for a time."),
    ] = False,
    trusted: Annotated[
        bool, Option("--trusted", help="Let the client store facts, not only propose them.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Agree to a scope. For `model`, to the provider that is set now.

    To let another agent use this memory: hippocampus consent grant share --agent work --write
    """
    current = context()
    _check_client(scope, client, agent)
    if agent is not None and scope == "share":
        from hippocampus.admin import agent_sharing  # Slow to import.

        named = [name for value in topics or () for name in value.split(",")]
        terms = agent_sharing.Terms(named, _domains(domains or []), write or trusted, sensitive)
        for line in agent_sharing.grant(current, agent, terms, set_aside=yes):
            current.console.notify(line)
    elif topics or write:
        raise BadInputError("--topic and --write go with `consent grant share --agent ID`.")
    elif client is not None and scope == "share":
        chosen = _domains(domains or [])
        consent_changes.grant_client(current, client, chosen, sensitive=sensitive, trusted=trusted)
    elif domains or sensitive or trusted:
        raise BadInputError(
            "--domain, --sensitive and --trusted go with `consent grant share --client NAME`."
        )
    elif agent is not None:
        from hippocampus.admin import agent_sharing

        agent_sharing.grant_sensitive(current, agent)
    elif client is not None:
        consent_changes.grant_client_sensitive(current, client)
    else:
        consent_changes.grant(current, scope)
        if scope == "share":
            current.console.notify(
                "Each MCP client also needs its own grant: add --client NAME, or --agent ID."
            )
    show(as_json)


@consent.command()
def revoke(
    scope: ScopeName,
    client: ClientName = None,
    agent: AgentName = None,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Also erase what `sensitive` or `guests` admitted.")
    ] = False,
    keep: Annotated[
        bool, Option("--keep", help="Keep what the scope admitted, without asking.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Withdraw a scope at once, and offer to erase what it admitted."""
    # Slow to import, and no other consent command erases.
    from hippocampus.admin import agent_sharing
    from hippocampus.cli.forget import approval
    from hippocampus.erasure import selections
    from hippocampus.memories import forget

    current = context()
    _check_client(scope, client, agent)
    name = client if agent is None else agent_sharing.granted_agent(current, agent)
    if name is None:
        signed = consent_changes.revoke(current, scope)
    else:
        signed = consent_changes.revoke_client(current, name, only_sensitive=scope == "sensitive")
    _show(signed, as_json=as_json)
    for line in agent_sharing.drop_ended(current) if scope == "share" else ():
        current.console.notify(line)
    selection = selections.admitted_by(current, scope) if name is None else None
    if not selection or keep:
        return
    if (is_attended() and not yes) or (yes and scope != "capture"):
        forget.prepare(current)
        receipt = forget.forget(current, selection, approval(current, [], yes=yes))
        current.console.notify(receipt.summary())
    else:
        command = "forget --all" if scope == "capture" else f"consent revoke {scope} --yes"
        current.console.notify(
            f"What it admitted is still stored. `hippocampus {command}` erases it."
        )


@consent.command()
def exclude(
    place: Annotated[
        str, Argument(help="An agent's id, a channel, or a conversation's key or id.")
    ],
    only: Annotated[
        Literal["reading", "writing"] | None,
        Option(
            "--from",
            help="reading: it is given no memories. writing: nothing said there is kept. "
            "Default: both.",
        ),
    ] = None,
    undo: Annotated[bool, Option("--undo", help="End the exclusion.")] = False,
    as_json: Json = False,
) -> None:
    """Keep an agent, channel or conversation apart from memory."""
    directions: list[Direction] = [only] if only else ["reading", "writing"]
    consent_changes.exclude(context(), place, directions, undo=undo)
    show(as_json)


@consent.command()
def retention(
    days: Annotated[int | None, Option(min=1, max=36_500, help="Keep things this long.")] = None,
    strict: Annotated[
        bool | None,
        Option("--strict/--standard", help="Strict: everything expires, and is erased."),
    ] = None,
    keep_standing: Annotated[
        bool | None,
        Option("--keep-standing/--expire-standing", help="Whether standing and pinned facts stay."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Set how long things are kept."""
    consent_changes.set_retention(context(), days=days, strict=strict, keep_standing=keep_standing)
    show(as_json)


def _show(receipt: object = None, *, as_json: bool) -> None:
    current = context()
    current.require_store()
    agreed = current.consent()
    data = asdict(agreed) | ({"receipt": receipt} if receipt else {})
    report(data, consent_changes.describe(agreed, current.now()), as_json=as_json)


def _check_client(scope: Scope, client: str | None, agent: str | None) -> None:
    if client is not None and agent is not None:
        raise BadInputError("Give --client for a program that speaks MCP, or --agent; not both.")
    for kind, name in (("client", client), ("agent", agent)):
        if name is not None and scope not in ("share", "sensitive"):
            raise BadInputError(f"`{scope}` is not given {kind} by {kind}. Leave out --{kind}.")


def _domains(typed: list[str]) -> list[Domain]:
    """Parse --domain. An empty value is refused: taken as no limit, it would share everything."""
    names = {name.strip().lower() for value in typed for name in value.split(",")}
    if not names.issubset(DOMAINS):
        raise BadInputError(f"--domain takes one of {', '.join(DOMAINS)}.")
    return [domain for domain in DOMAINS if domain in names]
