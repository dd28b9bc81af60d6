"""Commands that tend the memories as a whole: review, consolidate, reflect and learn."""

from typing import Annotated

import typer
from typer import Argument, Option

from hippocampus.admin import review as reviewing
from hippocampus.cli.memories import report_memories
from hippocampus.cli.options import DryRun, Json, Yes
from hippocampus.cli.terminal import context, is_attended, report
from hippocampus.language.text import clean, one_line
from hippocampus.memories import consolidation, editing
from hippocampus.memories.consolidation import Consolidation
from hippocampus.memories.lessons import teaching as lessons
from hippocampus.privacy import visibility
from hippocampus.records.errors import BadInputError
from hippocampus.records.lessons import INTENTS, Intent, LessonKind
from hippocampus.views import reflection

_SHOWN = 20


def review(as_json: Json = False) -> None:
    """Settle what is proposed, conflicting, stale or expiring, with one key each."""
    items = reviewing.items(context())
    if as_json or not is_attended():
        listed = [{"kind": item.kind, "ids": item.ids, "text": item.text} for item in items]
        text = "\n".join(
            f"{i['kind']}  {' '.join(i['ids'])}  {one_line(str(i['text']))}" for i in listed
        )
        report(listed, text or "Nothing needs you.", as_json=as_json)
        return
    for item in items:
        labels = {label[0]: label for label in [*item.answers, "skip", "quit"]}
        keys = "  ".join(f"[{key}]{label[1:]}" for key, label in labels.items())
        heading = f"{item.kind.upper()} {' '.join(item.ids)}"
        print(f"\n{heading}\n{clean(item.text)}\n{keys} ", end="", flush=True)
        while (key := typer.getchar().lower()) not in labels:
            pass
        print(labels[key])
        if key == "q":
            return
        if key != "s":
            item.answers[labels[key]]()
    print("Nothing more needs you.")


def consolidate(yes: Yes = False, dry_run: DryRun = False, as_json: Json = False) -> None:
    """The weekly pass: merge duplicates, find lessons, read the daily notes. Previews first."""
    current = context()

    def approve(found: Consolidation) -> bool:
        if not as_json:
            report(None, _preview(found), as_json=False)
        if dry_run or not found.changes_anything:
            return False
        return yes or bool(current.console.confirm("Apply the merges, lessons and proposals?"))

    found = consolidation.consolidate(current, approve)
    outcome = "Applied." if found.applied else "Nothing was changed; --yes applies it."
    data = {
        "applied": found.applied,
        "merges": [[memory.id for memory in pair] for pair in found.merges],
        "contradictions": [[memory.id for memory in pair] for pair in found.contradictions],
        "archive_candidates": [memory.id for memory in found.archive_candidates],
        "lessons": [
            {"kind": d.kind, "spine": d.spine, "why": d.why, "when": d.when} for d in found.lessons
        ],
        "from_daily_notes": [fact.content for fact in found.from_daily_notes],
    }
    report(data, outcome if found.changes_anything else "", as_json=as_json)


def reflect(as_json: Json = False) -> None:
    """Print questions drawn from what changed this week."""
    current = context()
    shown = visibility.shown(current.consent(), editing.listing(current, every_status=True))
    asked = reflection.questions(shown, current.today())
    text = "\n".join(f"- {question}" for question in asked)
    report(asked, text or "Nothing changed this week.", as_json=as_json)


def learn(
    spine: Annotated[list[str], Argument(help="The lesson, in one line.")],
    why: Annotated[str, Option(help="Why it matters.")],
    when: Annotated[str, Option(help="When it applies.")],
    kind: Annotated[LessonKind, Option(case_sensitive=False, help="Its kind.")] = "pattern",
    intent: Annotated[
        list[str] | None, Option(help="The work that it bears on; repeatable.")
    ] = None,
    came_from: Annotated[list[str] | None, Option(metavar="ID", help="What it rests on.")] = None,
    rhymes_with: Annotated[list[str] | None, Option(metavar="ID", help="A lesson like it.")] = None,
    changes: Annotated[
        list[str] | None, Option(metavar="ID", help="A lesson that it qualifies.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Teach the agent a lesson about doing the work."""
    links = (came_from or [], rhymes_with or [], changes or [])
    teaching = lessons.Teaching(
        kind, " ".join(spine), why, when, list(map(_intent, intent or [])), *links
    )
    report_memories([lessons.learn(context(), teaching)], as_json=as_json)


def _intent(typed: str) -> Intent:
    for intent in INTENTS:
        if intent == typed.strip().lower():
            return intent
    raise BadInputError(f"--intent takes one of {', '.join(INTENTS)}.")


def _preview(found: Consolidation) -> str:
    sections = {
        "To merge, keeping every source": [
            f"{a.id} {a.content}  =  {b.id} {b.content}" for a, b in found.merges
        ],
        "Lessons to keep": [f"{draft.kind}: {draft.spine}. {draft.why}" for draft in found.lessons],
        "To propose, from the daily notes": [fact.content for fact in found.from_daily_notes],
        "Contradictions, for `hippocampus review`": [
            f"{a.id} {a.content}  /  {b.id} {b.content}" for a, b in found.contradictions
        ],
        "Archive candidates, which are left as they are": [
            f"{m.id} {m.content}" for m in found.archive_candidates
        ],
    }
    lines = []
    for heading, entries in sections.items():
        if entries:
            lines.append(f"{heading} ({len(entries):,}):")
        lines += [f"  {one_line(entry)}" for entry in entries[:_SHOWN]]
    return "\n".join(lines) or "Nothing to consolidate."
