"""Commands that say how the store is doing, and why."""

from typing import Annotated

from typer import Argument, Option

from hippocampus.admin import doctor as checkup
from hippocampus.cli.options import Json
from hippocampus.cli.terminal import Terminal, context, report
from hippocampus.language.text import count, one_line
from hippocampus.memories import explaining, injection
from hippocampus.memories import stats as counting
from hippocampus.records.errors import BadInputError, HippocampusError


def doctor(
    fix: Annotated[bool, Option("--fix", help="Apply the fixes that are safe.")] = False,
    as_json: Json = False,
) -> None:
    """Check the installation, and name the fix for whatever is wrong."""
    found = checkup.examine(context(), fix=fix)
    report(found.as_json(), found.summary(), as_json=as_json)
    if found.faults:
        raise HippocampusError(f"Found {count(found.faults, 'fault')}.")


def why(
    memory_id: Annotated[
        str | None, Argument(metavar="[ID]", help="A memory whose score to explain.")
    ] = None,
    message: Annotated[
        str | None, Option(metavar="ID", help="What became of this message.")
    ] = None,
    last: Annotated[bool, Option("--last", help="What was added to the latest turn.")] = False,
    as_json: Json = False,
) -> None:
    """Explain a memory's score, a message's fate or the latest turn. Example: why mem_012"""
    if (memory_id is not None) + (message is not None) + last > 1:
        raise BadInputError("Give one of ID, --message or --last.")
    if memory_id is not None:
        score = explaining.score(context(), memory_id)
        report(score, score.summary(), as_json=as_json)
    elif message is not None:
        traces = explaining.trace_message(context(), message)
        report(traces, "\n".join(trace.summary() for trace in traces), as_json=as_json)
    else:
        _why_last(as_json=as_json)


def stats(
    public: Annotated[
        bool, Option("--public", help="Only noisy counts, fit for outsiders. Spends a budget.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Count the memories, turns, disk space, model calls and tokens."""
    if public:
        from hippocampus.vault import public_stats

        answer = public_stats.answer(context())
        report(answer, answer.summary(), as_json=as_json)
        return
    counted = counting.stats(context())
    report(counted, counted.summary(), as_json=as_json)


def _why_last(*, as_json: bool) -> None:
    record = injection.last(context())
    text = "The plugin has not handled a turn yet."
    if record:
        lines = [
            f"  {a.id} (confidence {a.confidence:.2f}): {one_line(a.content)}" for a in record.added
        ]
        text = "\n".join([f"The last block was added at {record.at:%Y-%m-%d %H:%M} UTC:", *lines])
        text = text if lines else "No turn has had a block yet."
    report(record, text, as_json=as_json)


def conformance(
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only this check. May be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run ten checks of the guards, in standard and strict mode. Your own store is not touched."""
    from hippocampus.admin import conformance as checks  # It needs the vault's extra.

    rows, failed = [], 0
    for outcome in checks.run(checks.named(only or [])):
        name, mode, passed = outcome.name, outcome.mode, not outcome.failure
        rows.append({"name": name, "mode": mode, "passed": passed})
        if not as_json:
            print(f"{'passed' if passed else 'FAILED'}  {name} ({mode})", flush=True)
        if not passed:
            failed += 1
            Terminal().notify(f"{name} ({mode}) failed: {outcome.failure}")
    report(rows, "", as_json=as_json)
    if failed:
        raise HippocampusError(
            f"{failed} of {len(rows)} failed. Do not rely on those guards; reinstall hippocampus, "
            "and report it if they still fail."
        )
