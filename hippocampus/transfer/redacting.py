"""An export's contents with every field that could name someone anonymised, or left out."""

import getpass
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from hippocampus.language import lexicon
from hippocampus.language.terms import FUNCTION_WORDS
from hippocampus.language.text import fold
from hippocampus.privacy import secrets
from hippocampus.records.episode import Episode
from hippocampus.records.lineage import edit_of, edited_id
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import COMMAND_SESSION, Turn, day_in, key_in
from hippocampus.storage.export_file import Contents, Header, OwnNote, SealedNote
from hippocampus.storage.notes import Amendment
from hippocampus.transfer.anonymity import Anonymiser
from hippocampus.transfer.guard import without_secrets

# Capitalised, but no names. April, May, June and August may well be.
_NEVER_NAMES = (FUNCTION_WORDS | lexicon.CALENDAR | lexicon.FAMILY) - lexicon.word_set(
    "april may june august will"
) | lexicon.word_set(
    "user users agent assistant ok okay hi hello hey thanks yes yeah mr mrs ms dr prof let"
)
_PERSON_FIELD = re.compile(r"name|author|owner|user|speaker|sender|person|people|who|by$", re.I)
_OUR_ID = re.compile(r"mem_\d+")
_LONG_NUMBER = 10**6


def redacted(now: datetime, contents: Contents) -> Contents:
    """Anonymise an export, dropping tombstones, hashes and origins, which only import uses."""
    anonymiser = new_anonymiser()
    with suppress(OSError, KeyError):  # A container's user may have no name.
        if not lexicon.is_known((account := getpass.getuser()).lower()):
            anonymiser.learn_name(account)
    _learn(anonymiser, contents)
    mask = _Mask(anonymiser)
    memories = [mask.memory(memory) for memory in contents.memories]
    sealed = [mask.note(note) for note in contents.notes]
    pages = [
        OwnNote(f"{page.path.partition('/')[0]}/page-{number}.md", mask.text(page.text))
        for number, page in enumerate(contents.own_notes, 1)
    ]
    header = Header(exported=now, redacted=True, next_id=contents.header.next_id)
    told = [mask.episode(episode) for episode in contents.episodes]
    turns = map(mask.turn, contents.journal)
    return Contents(header, memories, turns, sealed, pages, episodes=told)


def new_anonymiser() -> Anonymiser:
    return Anonymiser(lexicon.is_known, _NEVER_NAMES)


def _learn(anonymiser: Anonymiser, contents: Contents) -> None:
    people: set[str | None] = set()
    for memory in contents.memories:
        people.add(memory.speaker)
        for text in (memory.text, *(source.quote for source in memory.sources)):
            anonymiser.learn(text)
        for name, text in _strings(memory.unknown):
            anonymiser.learn(text)
            people.add(text if _PERSON_FIELD.search(name) else None)
    for note in contents.notes:
        anonymiser.learn("\n".join([note.text, *(one.why for one in note.entry.amendments)]))
        people.update(one.author for one in note.entry.amendments if one.author != "owner")
    for page in contents.own_notes:
        anonymiser.learn(page.text)
    for episode in contents.episodes:
        for line in episode.lines:
            anonymiser.learn(line.text)
    for turn in contents.journal:
        people.add(turn.speaker)
        anonymiser.learn(turn.text)
    for person in filter(None, people):
        anonymiser.learn_name(person)


def _strings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield "", key
            yield from _strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)
    elif isinstance(value, str):
        yield name, value


class _Mask:
    def __init__(self, anonymiser: Anonymiser) -> None:
        self._anonymiser = anonymiser
        self.text = anonymiser.text

    def memory(self, memory: Memory) -> Memory:
        lesson, content = memory.lesson, self.text(secrets.redact(memory.content))
        if lesson:
            lesson = replace(
                lesson,
                why=self.text(lesson.why),
                when=self.text(lesson.when),
                came_from=self._ids(lesson.came_from),
                rhymes_with=self._ids(lesson.rhymes_with),
                changes=self._ids(lesson.changes),
            )
        return replace(
            memory,
            id=self._id(memory.id),
            content=content,
            category=self._label(memory.category),
            keywords=self._labels(memory.keywords, memory.content, content),
            topic="".join(self._labels([secrets.redact(memory.topic)], memory.content, content)),
            cues=[],  # They hint at what a placeholder stands for, and only search uses them.
            speaker=self._person(memory.speaker),
            sources=[self._source(source) for source in memory.sources],
            superseded_by=memory.superseded_by and self._id(memory.superseded_by),
            kept_beside=self._ids(memory.kept_beside),
            lesson=lesson,
            unknown=self._value(without_secrets(memory.unknown)),
        )

    def turn(self, turn: Turn) -> Turn:
        return replace(
            turn,
            key=self._token("turn", turn.key),
            id=self._token("message", turn.id),
            session=self._session(turn.session),
            text=self.text(turn.text),
            speaker=self._person(turn.speaker),
            channel=turn.channel and self._token("channel", turn.channel),
            conversation=turn.conversation and self._token("conversation", turn.conversation),
            revision="",
            agent="",
        )

    def episode(self, episode: Episode) -> Episode:
        lines = [
            replace(line, text=self.text(secrets.redact(line.text)), turns=self._refs(line.turns))
            for line in episode.lines
        ]
        return replace(
            episode,
            id=self._ref(episode.id),
            session=self._session(episode.session),
            turns=self._refs(episode.turns),
            lines=lines,
        )

    def note(self, note: SealedNote) -> SealedNote:
        """Mask a note, with its name (its first words) and its hash (a way to test a guess)."""
        name, entry = self._token("note", note.name), note.entry
        amendments = [
            Amendment(one.at, name, self._person(one.author) or "", self.text(one.why), "", "")
            for one in entry.amendments
        ]
        entry = replace(
            entry,
            id=name,
            sha256="",
            source=self._source(entry.source),
            contradicted_by=entry.contradicted_by and self._id(entry.contradicted_by),
            amendments=amendments,
        )
        return SealedNote(name, self.text(note.text), entry)

    def _labels(self, labels: list[str], content: str, masked: str) -> list[str]:
        """Mask labels, dropping those that were part of something masked in the content."""
        before, after = _pieces(content), _pieces(masked)
        kept = (word for word in labels if not (_pieces(word) & before) - after)
        return list(dict.fromkeys(map(self._label, kept)))

    def _source(self, source: Source) -> Source:
        edited = edited_id(source)
        return Source(
            edit_of(self._id(edited)) if edited else self._token("message", source.message),
            self._session(source.session),
            source.timestamp,
            self.text(source.quote),
            self._ref(source.turn),
            supports=self._ref(source.supports),
        )

    def _ref(self, ref: str) -> str:
        return f"{day_in(ref)}/{self._token('turn', key)}." if (key := key_in(ref)) else ""

    def _refs(self, refs: list[str]) -> list[str]:
        return [self._ref(ref) for ref in refs]

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._label(key): self._value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, int) and value >= _LONG_NUMBER:  # A phone number, or an account's.
            return self._anonymiser.placeholder("phone", str(value))
        return self._label(value) if isinstance(value, str) else value

    def _label(self, text: str) -> str:
        return self._anonymiser.text(text, has_case=" " in text)

    def _person(self, name: str | None) -> str | None:
        return name and self._anonymiser.placeholder("name", name)

    def _session(self, name: str) -> str:
        return name if name == COMMAND_SESSION else self._token("session", name)

    def _id(self, memory_id: str) -> str:
        return memory_id if _OUR_ID.fullmatch(memory_id) else self._token("memory", memory_id)

    def _ids(self, memory_ids: list[str]) -> list[str]:
        return [self._id(memory_id) for memory_id in memory_ids]

    def _token(self, kind: str, value: str) -> str:
        return self._anonymiser.placeholder(kind, value).strip("[]")


def _pieces(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", fold(text)))
