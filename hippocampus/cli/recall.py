"""`recall`, on argparse: it starts in a third of the time that the other commands take."""

import argparse
import sys
from contextlib import closing
from datetime import date

from hippocampus.cli import terminal
from hippocampus.language.text import one_line
from hippocampus.language.timestamps import day_of, parse_moment
from hippocampus.memories.recall import Recaller
from hippocampus.records.errors import BadInputError
from hippocampus.records.lessons import INTENTS
from hippocampus.records.memory import second_hand
from hippocampus.search.results import Answer, Options, Record, Result
from hippocampus.storage import bounded

SUMMARY = "Search memories and past conversations."
MAX_QUERY_LINE, MAX_REQUEST_LINE = bounded.MIB, 16 * bounded.MIB
_VERDICTS = {
    "found": "found",
    "uncertain": "uncertain: these may be related, but none is a sure answer",
    "no_record": "no_record: nothing that is stored answers this",
}
_VOICES = {"agent": "the agent", "peer": "another agent", "guest": "someone else"}
_STEPS = {"meaning": "by meaning", "exact": "exact match", "note": "sealed note"}


def _day(text: str) -> date:
    try:
        return day_of(parse_moment(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "hippocampus recall",
        description=f'{SUMMARY} Example: hippocampus recall "who is my dentist?"',
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("query", nargs="*", help="what to look for; with none, what was said in a period")
    add("--top", type=int, metavar="N", help="at most this many results (5)")
    add("--chars", type=int, metavar="N", help="at most this much text (12000)")
    add("--min-score", type=float, metavar="X", help="leave out results of lower confidence")
    add("--domain", type=str.lower, help="only memories of user, self, relationship or world")
    add("--since", type=_day, metavar="DATE", help="only what was said on or after this day")
    add("--until", type=_day, metavar="DATE", help="only what was said on or before this day")
    add("--as-of", type=_day, metavar="DATE", help="answer as things stood on this day")
    add("--intent", type=str.lower, choices=INTENTS, help="choose lessons for this kind of work")
    add("--lessons", type=int, metavar="N", help="at most this many (3)")
    add("--link-depth", type=int, metavar="N", help="follow lessons' links this far (1)")
    add("--deep", action="store_true", help="rerank with the cross-encoder: slower, better")
    add("--peek", action="store_true", help="do not reset the decay clock of what is found")
    add("--batch", action="store_true", help="answer one query for each line of stdin")
    add("--hook", action="store_true", help="with --batch: the plugin's requests and answers")
    add("--json", action="store_true", help="print JSON")
    parser.set_defaults(**vars(Options()))
    return parser


def recall(argv: list[str]) -> None:
    args = parser().parse_intermixed_args(argv)
    query = " ".join(args.query).strip()
    if args.batch == bool(query) and (query or not (args.since or args.until)):
        raise BadInputError(
            'Give one of: a query, as in `hippocampus recall "my dentist"`; a period; --batch.'
        )
    if len(query) > MAX_QUERY_LINE:
        raise bounded.too_large("The query", MAX_QUERY_LINE, "Ask in fewer words.")
    context = terminal.context(may_borrow=True)
    if args.hook:
        from hippocampus.chat import server

        server.serve(context, bounded.lines(sys.stdin, MAX_REQUEST_LINE, "stdin"))
        return
    options = Options(**{name: getattr(args, name) for name in Options.__dataclass_fields__})
    with closing(Recaller(context)) as recaller:
        for line in bounded.lines(sys.stdin, MAX_QUERY_LINE, "stdin") if args.batch else [query]:
            answer = recaller.recall(line, options, peek=args.peek)
            terminal.report(answer, "" if args.json else _as_text(answer), as_json=args.json)


def _as_text(answer: Answer) -> str:
    shown = [r for r in answer.results if r.confidence > answer.confidence / 10]
    shown = shown if answer.status != "no_record" else []
    lessons = [
        f"- Lesson {one.id} ({one.kind}, for {answer.intent}): {one}" for one in answer.lessons
    ]
    return "\n".join([_VERDICTS[answer.status], *map(_line, shown), *lessons])


def _line(result: Result) -> str:
    how = f"linked through {', '.join(result.via)}" if result.via else _STEPS[result.step]
    return record_line(result, f"confidence {result.confidence:.2f}", how)


def record_line(result: Record, *remarks: str) -> str:
    """Format a record's text, and under it where it came from."""
    who = result.speaker or _VOICES.get(result.voice, "the owner")
    source = f"message {result.sources[0].message}" if result.kind == "turn" else result.id
    told = f"said by {who}"
    if origin := second_hand(result.sources):
        told = f"imported from {origin}"
    elif result.kind == "episode":
        source, told = f"message {result.sources[0].message}", "a model's summary, from the diary"
    labels = [
        f"{result.said:%Y-%m-%d}",
        source,
        told,
        *(
            f"learned by {one_line(agent)}"
            for agent in dict.fromkeys(s.agent for s in result.sources)
            if agent
        ),
        *remarks,
    ]
    if result.status == "proposed":
        labels.append("PROPOSED: another agent's claim, which the owner has not confirmed")
    elif result.status != "active":
        labels.append(
            result.status.upper() + (f" by {result.superseded_by}" if result.superseded_by else "")
        )
    return f"- {one_line(result.content)}\n    {' · '.join(labels)}"
