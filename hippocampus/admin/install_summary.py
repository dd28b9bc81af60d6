"""What install says when it is done."""

from pathlib import Path

from hippocampus.admin.install import Installed
from hippocampus.language.text import count
from hippocampus.openclaw import skill
from hippocampus.records import shell
from hippocampus.storage.layout import Layout

SAMPLE_CHAT = skill.SHIPPED / "examples" / "sample-chat.jsonl"


def summary(report: Installed, *, dry_run: bool, command: str) -> str:
    if dry_run:
        return "\n".join(f"Would {step}" for step in report.steps.done) or "Nothing would change."
    if not report.capturing:
        return f"The store in {report.workspace} captures nothing."
    held = count(report.memories, "memory", "memories")
    if not report.encoded:
        return f"Already installed in {report.workspace}, with {held}; nothing changed."
    encoded = report.encoded
    lines = [
        f"Installed in {report.workspace}.",
        f"It holds {held}.{' Among the new ones:' if report.remembered else ''}",
    ]
    lines += [f"  - {content}" for content in report.remembered]
    unread = encoded.waiting + encoded.set_aside
    lines.append(
        f"{count(unread, 'message')} of your history still to read; each `encode` takes more."
        if unread
        else "No host was read."
        if report.standalone
        else "None of your history is left unread."
    )
    lines.append(f"See it all at {Layout(Path(report.workspace)).dashboard}")
    if report.standalone and not report.memories:
        lines += [
            "Try it on the sample chat:",
            f"  {command} import {shell.quote(str(SAMPLE_CHAT))}",
            f"  {command} encode",
            f'  {command} recall "where do I live?"',
        ]
    return "\n".join(lines)
