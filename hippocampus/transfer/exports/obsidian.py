"""The store as an Obsidian vault: a page for each memory, note and day, and an index."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC
from itertools import groupby

from hippocampus.language.text import count
from hippocampus.records.episode import Episode
from hippocampus.records.memory import DOMAINS, Memory, Source
from hippocampus.records.turn import Turn, day_in
from hippocampus.storage.export_file import Contents, SealedNote
from hippocampus.transfer.exports.markup import Link, Names, block, frontmatter, inline, link

INDEX = "Index"
# A path with forward slashes, and the page's text.
Page = tuple[str, str]
_STATUSES = {"active": "Current", "proposed": "Proposed", "archived": "Archived"}
_STATUSES["superseded"] = "History"


class Vault:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._names = Names(INDEX, *DOMAINS)
        self._memories = {m.id: self._names.new(f"{m.id} {m.content}") for m in contents.memories}
        self._days: dict[str, str] = {}
        self._replaced: dict[str, list[str]] = defaultdict(list)
        for memory in contents.memories:
            if memory.superseded_by:
                self._replaced[memory.superseded_by].append(memory.id)

    def pages(self) -> Iterator[Page]:
        contents = self._contents
        # First, so that a quote links only to a day that has a page.
        for day, turns in groupby(contents.journal, key=lambda turn: str(turn.day)):
            name = self._names.new(day)
            self._days.setdefault(day, name)
            yield f"Journal/{name}.md", frontmatter({"date": day}) + _conversations(turns)
        diary = []
        for day, told in groupby(contents.episodes, key=lambda episode: str(episode.day)):
            diary.append(self._names.new(f"Diary {day}"))
            yield f"Diary/{diary[-1]}.md", self._diary(day, told)
        for memory in contents.memories:
            yield f"Memories/{memory.domain}/{self._memories[memory.id]}.md", self._memory(memory)
        sealed = {self._names.new(note.name): note for note in contents.notes}
        for name, note in sealed.items():
            yield f"Sealed notes/{name}.md", self._note(note)
        own = {self._names.new(page.path.removesuffix(".md")): page for page in contents.own_notes}
        for name, page in own.items():
            head = frontmatter({"path": page.path, "tags": ["own-note"]})
            yield f"Own notes/{name}.md", head + _body(block(page.text))
        for domain in DOMAINS:
            yield f"Memories/{domain}.md", self._domain(domain)
        yield f"{INDEX}.md", self._index(list(sealed), list(own), diary)

    def _links(self, ids: Iterable[str | None]) -> list[str]:
        return [link(self._memories[one]) for one in ids if one and one in self._memories]

    def _memory(self, memory: Memory) -> str:
        head = frontmatter(
            {
                "id": memory.id,
                "status": memory.status,
                "domain": memory.domain,
                "category": memory.category,
                "importance": float(memory.importance),
                "created": str(memory.created),
                "last_accessed": str(memory.last_accessed),
                "times_reinforced": memory.times_reinforced,
                "standing": memory.standing,
                "pinned": memory.pinned,
                "sensitive": memory.sensitive,
                "voice": memory.voice,
                "speaker": memory.speaker,
                "topic": memory.topic or None,
                "keywords": memory.keywords,
                "tags": [f"memory/{memory.status}"],
            }
        )
        parts = [block(memory.content)]
        related = {
            "Superseded by": self._links([memory.superseded_by]),
            "Replaces": self._links(self._replaced.get(memory.id, [])),
            "Holds beside": self._links(memory.kept_beside),
        }
        if lesson := memory.lesson:
            parts += [f"**Why:** {inline(lesson.why)}", f"**When:** {inline(lesson.when)}"]
            related["Came from"] = self._links(lesson.came_from)
            related["Rhymes with"] = self._links(lesson.rhymes_with)
            related["Changes"] = self._links(lesson.changes)
        parts += [f"{label}: {', '.join(links)}" for label, links in related.items() if links]
        if memory.sources:
            parts += ["## Sources", *map(self._source, memory.sources)]
        return head + _body(*parts, link(memory.domain))

    def _source(self, source: Source) -> str:
        day = self._days.get(day_in(source.turn))
        said = str(source.timestamp.date()) if source.timestamp else "Undated"
        where = f"{link(day) if day else said}, in {inline(source.session)}"
        where += ", as context" if source.supports else ""
        return f"{where}:\n\n{block(source.quote, '> ')}" if source.quote else where

    def _diary(self, day: str, told: Iterable[Episode]) -> str:
        parts = []
        for episode in told:
            heading = f"{episode.started.astimezone(UTC):%H:%M} UTC, in {inline(episode.session)}"
            lines = (f"**{line.kind.title()}:** {inline(line.text)}" for line in episode.lines)
            parts += _section(heading, lines)
        journal = [link(self._days[day])] if day in self._days else []
        return frontmatter({"date": day, "tags": ["diary"]}) + _body(*parts, *journal)

    def _note(self, note: SealedNote) -> str:
        entry = note.entry
        head = frontmatter(
            {
                "name": note.name,
                "type": entry.type,
                "sealed": str(entry.sealed.date()),
                "stale": entry.stale or None,
                "tags": ["sealed-note"],
            }
        )
        later = [f"Contradicted by: {one}" for one in self._links([entry.contradicted_by])]
        return head + _body(block(note.text), *later, self._source(entry.source))

    def _domain(self, domain: str) -> str:
        parts = []
        for status, heading in _STATUSES.items():
            held = (m for m in self._contents.memories if (m.domain, m.status) == (domain, status))
            parts += _section(heading, self._links(memory.id for memory in held))
        return frontmatter({"domain": domain}) + _body(*parts or ["No memories."], link(INDEX))

    def _index(self, sealed: list[str], own: list[str], diary: list[str]) -> str:
        header, memories = self._contents.header, self._contents.memories
        head = frontmatter({"exported": str(header.exported.date()), "redacted": header.redacted})
        domains = [
            Link(f"{link(d)}: {count(sum(m.domain == d for m in memories), 'memory', 'memories')}")
            for d in DOMAINS
        ]
        notice = "Names, handles and paths are replaced by placeholders."
        return head + _body(
            f"# Memory\n\n{notice}" if header.redacted else "# Memory",
            *_section("Memories", domains),
            *_section("Sealed notes", map(link, sealed)),
            *_section("Own notes", map(link, own)),
            *_section("Diary", map(link, reversed(diary))),
            *_section("Journal", map(link, reversed(self._days.values()))),
        )


def _conversations(turns: Iterable[Turn]) -> str:
    sessions: dict[str, list[str]] = defaultdict(list)
    for turn in turns:
        who = inline(turn.speaker or turn.voice)
        heading = f"**{turn.timestamp.astimezone(UTC):%H:%M} UTC** {who}"
        sessions[turn.session] += [heading, block(turn.text, "> ")]
    return _body(
        *(part for name, parts in sessions.items() for part in [f"## {inline(name)}", *parts])
    )


def _section(heading: str, items: Iterable[str]) -> list[str]:
    listed = "\n".join(f"- {item}" for item in items)
    return [f"## {heading}", listed] if listed else []


def _body(*parts: str) -> str:
    return "\n" + "\n\n".join(parts) + "\n"
