"""The `forget` command and its preview."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Annotated

from typer import Argument, Option

from hippocampus.cli.options import DryRun, Json, Yes
from hippocampus.cli.terminal import context, is_attended, report
from hippocampus.erasure import selections
from hippocampus.erasure.preview import Preview
from hippocampus.erasure.restatements import Match
from hippocampus.language.text import clean, count, one_line, shorten
from hippocampus.language.timestamps import day_of, parse_moment
from hippocampus.memories import forget as forgetting
from hippocampus.openclaw.agents import agent_id
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.selection import Selection, union
from hippocampus.workspace import Context

_PREVIEWED = 12


def forget(
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="Memories, sealed notes or messages.")
    ] = None,
    match: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Whatever holds these words, in any spelling. Repeatable."),
    ] = None,
    about: Annotated[
        list[str] | None, Option(metavar="TOPIC", help="Whatever is about this. Repeatable.")
    ] = None,
    session: Annotated[
        list[str] | None, Option(metavar="S", help="One conversation. Repeatable.")
    ] = None,
    learned_by: Annotated[
        list[str] | None,
        Option(metavar="AGENT", help="What another agent added to this memory. Repeatable."),
    ] = None,
    before: Annotated[
        list[str] | None, Option(metavar="DATE", help="What was said before this day.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Everything. Needs a terminal.")] = False,
    keep: Annotated[
        list[str] | None, Option(metavar="ID", help="Leave out this probable match. Repeatable.")
    ] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Erase something from every file of ours, after a preview. Example: forget --match Runa"""
    if (
        sum(map(bool, (ids or match, about, session, learned_by, everything))) + len(before or ())
        != 1
    ):
        raise BadInputError(
            "Give ids and --match, or else one of --about, --session, --learned-by, --before "
            "and --all."
        )
    if everything and not is_attended():
        raise RefusedError(
            "`forget --all` needs a terminal, so that no agent or script can run it."
        )
    current, kept = context(), list(keep or ())
    forgetting.prepare(current)
    selection = union(
        [
            *(selections.by_id(current, identifier) for identifier in ids or ()),
            *map(selections.by_text, match or ()),
            *map(selections.about, about or ()),
            *map(selections.of_session, session or ()),
            *(_learned_by(current, agent) for agent in learned_by or ()),
            *map(_before, before or ()),
        ]
        or [selections.everything()]
    )
    if dry_run:
        shown = forgetting.preview(current, selection)
        shown.require_keepable(kept)
        report(_as_data(shown, kept), _as_text(shown, kept), as_json=as_json)
        return
    receipt = forgetting.forget(current, selection, approval(current, kept, yes=yes), kept)
    report(receipt, receipt.summary(), as_json=as_json)


def _learned_by(current: Context, typed: str) -> Selection:
    if (agent := agent_id(typed)) == current.settings().agent:
        raise BadInputError(f"This memory is {agent!r}'s own. --learned-by takes another agent.")
    return selections.learned_by(agent)


def _before(day: str) -> Selection:
    try:
        return selections.before(day_of(parse_moment(day)))
    except ValueError as error:
        raise BadInputError(f"--before: {error}.") from error


def approval(current: Context, keep: list[str], *, yes: bool) -> Callable[[Preview], bool]:
    """Return a step that shows the preview and asks. What the owner leaves out joins `keep`."""

    def approve(shown: Preview) -> bool:
        current.console.notify(_as_text(shown, keep))
        if yes and shown.selection.kind != "all":
            return True
        keep.extend(_left_out(current, _offered(shown, keep)))
        answer = current.console.confirm("Erase these for good?")
        if answer is None:
            raise RefusedError("Nothing was erased. To erase these, run it again with --yes.")
        return answer

    return approve


def _left_out(current: Context, offered: list[Match]) -> list[str]:
    while offered and (answer := current.console.ask("Numbers to leave out (Enter for none):")):
        numbers = re.findall(r"[^\s,.]+", answer)
        by_number = {str(number): match.id for number, match in enumerate(offered, 1)}
        if by_number.keys() >= set(numbers):
            return [by_number[number] for number in numbers]
        current.console.notify(f"Give numbers from 1 to {len(offered)}, such as 1 or 1, 3.")
    return []


def _offered(shown: Preview, keep: Collection[str]) -> list[Match]:
    left = set(shown.left(keep))
    return [match for match in shown.probable if match not in left]


def _as_data(shown: Preview, keep: Collection[str]) -> dict[str, object]:
    plan = shown.plan(keep)
    return {
        "memories": [memory.as_json() for memory in plan.memories],
        "turns": [] if shown.is_only_requests else plan.turns,
        "notes": plan.notes,
        "episode_lines": plan.lines,
        "requests": plan.turns if shown.is_only_requests else [],
        "probable": _offered(shown, keep),
        "left": shown.left(keep),
    }


def _as_text(shown: Preview, keep: Collection[str]) -> str:
    lines = list(_certain_lines(shown))
    if offered := _offered(shown, keep):
        lines.append("These go too, as they probably say the same (`--keep ID` leaves one out):")
        lines += (f"  {n}. {one.id}  {_short(one.text)}" for n, one in enumerate(offered, 1))
        listed = shown.certain.ids() | {match.id for match in offered}
        if more := [turn for turn in shown.plan(keep).turns if turn.ref not in listed]:
            lines.append("With them go the turns that they came from, and the replies:")
            lines += (f"  {turn.ref}  {_short(turn.text)}" for turn in more[:_PREVIEWED])
            if len(more) > _PREVIEWED:
                lines.append(f"  and {len(more) - _PREVIEWED:,} more")
    lines = lines or ["Nothing matches."]
    if left := shown.left(keep):
        lines.append("These stay, though they may be related (give an id to erase it):")
        lines += (f"  {match.id}  {_short(match.text)}" for match in left)
    return "\n".join(lines)


def _certain_lines(shown: Preview) -> Iterator[str]:
    plan = shown.certain
    if shown.is_only_requests:
        yield "Nothing matches but the request to forget it, which is not kept."
        return
    groups = {
        count(len(plan.memories), "memory", "memories"): [
            f"{m.id}  {m.content}" for m in plan.memories
        ],
        count(len(plan.turns), "turn"): [
            f"{turn.day}  {turn.speaker or turn.voice}: {turn.text}" for turn in plan.turns
        ],
        count(len(plan.notes), "sealed note"): [f"{note.name}  {note.text}" for note in plan.notes],
        count(len(plan.lines), "diary line"): [f"{line.kind}: {line.text}" for line in plan.lines],
    }
    for heading, items in groups.items():
        if items:
            yield f"{heading}:"
            yield from (f"  {_short(item)}" for item in items[:_PREVIEWED])
        if len(items) > _PREVIEWED:
            yield "  …"
    if survivors := shown.survivors[:_PREVIEWED]:
        yield "These came from the same turns, and stay:"
        yield from (f"  {memory.id}  {_short(memory.content)}" for memory in survivors)
    yield from (f'Nothing holds "{_short(phrase)}".' for phrase in shown.unmatched)


def _short(text: str) -> str:
    return shorten(one_line(clean(text)), 110)
