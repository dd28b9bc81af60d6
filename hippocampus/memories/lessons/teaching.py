"""Adds lessons to the index, whether the owner teaches one or `consolidate` found it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hippocampus.capture import ingest
from hippocampus.capture.reconcile import keywords_of
from hippocampus.language import private_tags
from hippocampus.language.text import clean, one_line
from hippocampus.memories import editing
from hippocampus.memories.lessons.drafts import MAX_SPINE_CHARS, are_alike, general, spine_of
from hippocampus.privacy import secrets, sensitive
from hippocampus.records import lessons
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.lessons import Intent, Lesson, LessonKind
from hippocampus.records.memory import Memory, Source
from hippocampus.records.scores import SCORES
from hippocampus.search import indexing
from hippocampus.storage.transaction import Transaction
from hippocampus.views.dashboard import writing
from hippocampus.workspace import Context
from hippocampus.writer import changing

_MAX_DETAIL_CHARS = 400
_RHYMES, _SAME = 0.25, 0.75


@dataclass(frozen=True)
class Teaching:
    kind: LessonKind
    spine: str
    why: str
    when: str
    intents: Sequence[Intent] = ()
    came_from: Sequence[str] = ()
    rhymes_with: Sequence[str] = ()
    changes: Sequence[str] = ()


def learn(context: Context, teaching: Teaching) -> Memory:
    context.require_capture()
    spine, why, when = (
        private_tags.cut(clean(t)) for t in (teaching.spine, teaching.why, teaching.when)
    )
    teaching = replace(teaching, spine=spine, why=why, when=when)
    if secrets.find(f"{teaching.spine}\n{teaching.why}\n{teaching.when}"):
        raise RefusedError("That holds a secret, so it was not stored.")
    if not all(
        0 < len(text.strip()) <= _MAX_DETAIL_CHARS for text in (teaching.why, teaching.when)
    ):
        raise BadInputError(f"--why and --when each need 1 to {_MAX_DETAIL_CHARS} characters.")
    with changing(context) as transaction:
        memory = add(transaction, teaching, [])
        turn = ingest.journal_words(context, transaction, memory.text)
        memory.sources = [
            Source(turn.id, turn.session, turn.timestamp, turn=turn.ref, agent=turn.agent)
        ]
    writing.refresh(context)
    indexing.update(context, embed_at_most=editing.EMBEDDED_AFTER_A_CHANGE)
    return memory


def is_known(spine: str, held: Sequence[Memory]) -> bool:
    return any(memory.lesson and are_alike(memory.content, spine, _SAME) for memory in held)


def add(transaction: Transaction, teaching: Teaching, sources: list[Source]) -> Memory:
    index, spine = transaction.index, spine_of(clean(teaching.spine))
    if not spine:
        raise BadInputError(
            f"A lesson needs a spine: one line of up to {MAX_SPINE_CHARS} characters that still "
            "says something once names and identifiers are taken out."
        )
    others = [memory for memory in index.active() if memory.lesson]
    for link in [*teaching.rhymes_with, *teaching.changes]:
        if not index.get(link).lesson:
            raise BadInputError(f"{link} is a fact. Only --came-from may name one.")
    if is_known(spine, [memory for memory in others if memory.id not in teaching.changes]):
        raise BadInputError("A lesson already says that. To revise it, add --changes ID.")
    rhyming = [
        m.id
        for m in others
        if are_alike(m.content, spine, _RHYMES) and m.id not in teaching.changes
    ]
    lesson = Lesson(
        kind=teaching.kind,
        why=general(one_line(clean(teaching.why))),
        when=general(one_line(clean(teaching.when))),
        intents=list(teaching.intents or lessons.USUAL_INTENTS[teaching.kind]),
        reviewed=transaction.now,
        came_from=[index.get(link).id for link in teaching.came_from],
        rhymes_with=list(dict.fromkeys([*teaching.rhymes_with, *rhyming])),
        changes=list(teaching.changes),
    )
    memory = Memory.fresh(
        index.new_id(),
        spine,
        SCORES["decision"],
        transaction.today,
        domain="self",
        category=lessons.CATEGORY,
    )
    memory.keywords, memory.sources, memory.lesson = keywords_of(spine), sources, lesson
    memory.sensitive = sensitive.by_vocabulary(memory.text)
    index.memories.append(memory)
    return memory
