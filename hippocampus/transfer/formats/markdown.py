"""MEMORY.md and daily notes: each bullet or paragraph is a statement, under its headings."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise, zip_longest
from typing import NamedTuple

from markdown_it import MarkdownIt

from hippocampus.language import private_tags
from hippocampus.language.text import clean, one_line, shorten, words
from hippocampus.openclaw.transcripts.envelope import without_injected
from hippocampus.records.errors import BadInputError
from hippocampus.storage.parsing import decode
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import Statement, moment

PRODUCT = "markdown"
MAX_BYTES = 8 * 2**20
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATED = re.compile(r"[\[(]?(\d{4}-\d\d-\d\d)[\])]?(?::| [-–—]|(?<=[\])])) +")
_CLOCK = re.compile(r"\[?\d\d?:\d\d(?: ?[ap]m)?\]?(?: [-–—]|:)? +", re.IGNORECASE)
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_BULLET = re.compile(r"(\s*)(?:[-*+•]|\d{1,3}[.)])\s+(.*)")
_NOT_PROSE = re.compile(r"\A---\n.*?\n---$|<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_DOT_BULLET = re.compile(r"^([ \t]*)•", re.MULTILINE)
# Lines such as "Name: Ada" are separate entries, though markdown makes one paragraph of them.
_BEFORE_FIELD = re.compile(r"\n[ \t]*+(?=\*\*|[\w ]{1,30}: )")
# Only blocks are parsed. An entry's tombstone is a hash of its text as `_plain` leaves it.
_PARSER = (
    MarkdownIt("zero", {"maxNesting": 100})
    .enable(["blockquote", "fence", "heading", "hr", "lheading", "list", "table"])
    .disable("inline")
)
_EMPHASIS = re.compile(r"\*\*|`|(?<!\w)__|__(?!\w)")
_BOLD = re.compile(r"\*\*[^*]+\*\*")
_LINK = re.compile(r"\[([^\[\]]{1,300})\]\((?!https?:)[^()\s]{0,300}\)")
_PLACEHOLDER = re.compile(
    r"[_*]?\(.*\)[_*]?|_[^_]*_|\*[^*]*\*|\[ \].*|[^~]*~~.*~~.*|(?i:last updated)\b.{0,40}"
)
# A bare value under one of these would not look like a secret.
_CREDENTIALS = re.compile(
    r"\b(?:credentials?|passwords|secrets|logins|tokens|(?:api|access|ssh) keys)\b", re.IGNORECASE
)
_MAX_TOPIC_CHARS = 80
# A heading made only of these words sorts the owner's facts. Any other names its own subject.
_SORTING = frozenset(
    words(
        "memory memories md long term longterm curated daily note notes log journal about me my "
        "the user user's owner owner's human human's and of to key core important general "
        "personal basic basics fact facts info information details profile identity background "
        "context preference preferences likes dislikes habits routine routines interests hobbies "
        "goals health food diet work career home life travel communication style decisions "
        "things remember misc other session summary today morning afternoon evening monday "
        "tuesday wednesday thursday friday saturday sunday"
    )
)


class _Entry(NamedTuple):
    # The headings and bullets above it, outermost first.
    under: list[str]
    text: str


def fits(name: str, head: str, *, chosen: bool) -> bool:
    """Say whether a file is memory notes. Unless `chosen`, its name or title has to say so."""
    lines = [line for line in head.splitlines() if line.strip()]
    is_named = name.lower().endswith((".md", ".markdown"))
    if "\0" in head or not (is_named or any(map(_BULLET.match, lines))):
        return False
    if chosen or (is_named and (name.lower() == "memory.md" or _DATE.match(name))):
        return True
    title = _HEADING.match(lines[0]) if lines and is_named else None
    said = words(title[2]) if title else []
    is_memory = "memory" in said and _SORTING.issuperset(said)
    return is_memory or bool(title and _DATE.match(title[2]))


def read(document: Document, now: datetime, skipped: Counter[str]) -> Iterator[Statement]:
    data = document.head(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadInputError(f"{document.place} is over {MAX_BYTES >> 20} MiB. Split the file.")
    # Cut here, since a private passage may hold several entries, or their heading.
    text = private_tags.cut(without_injected(clean(decode(data, document.place))))
    text = _DOT_BULLET.sub(r"\1-", _NOT_PROSE.sub("", text))
    named = _DATE.match(document.name) or _DATE.match(text.lstrip("# \n"))
    day = moment(named[0]) if named else None
    # Not the file's own name, which may hold words that are later to be forgotten.
    source = f"{day:%Y-%m-%d}.md" if day else "MEMORY.md"
    entries = list(_entries(text))
    for (under, said), following in zip_longest(entries, entries[1:]):
        if following and following.under == [*under, said] and len(said.split()) < 3:
            continue  # It only names the bullets below it.
        if any(_CREDENTIALS.search(above) for above in under if len(above.split()) < 6):
            skipped["under a heading for credentials"] += 1
            continue
        if _PLACEHOLDER.fullmatch(said) or said.endswith(":") or not words(said):
            skipped["a placeholder, open task or struck-out line"] += 1
            continue
        dated = _DATED.match(said)
        dates = [found[0] for above in under if (found := _DATE.search(above))]
        written = moment(dated[1] if dated else dates[-1] if dates else None) or day
        if dated and written and written <= now:
            said = said[dated.end() :]
        said = said[clock.end() :] if day and (clock := _CLOCK.match(said)) else said
        said = re.sub(r"^\[[xX]\] ", "Done: ", said)
        topic = _topic(under)
        digest = hashlib.blake2b(f"{topic}\0{said}".encode(), digest_size=8).hexdigest()
        yield Statement(
            product=PRODUCT,
            session="daily notes" if day else source,
            id=f"{source}#{digest[:8]}",
            identity=digest,
            written=written if written and written <= now else min(document.modified, now),
            text=said,
            topic=topic,
            is_logged=bool(day),
        )


def _topic(under: list[str]) -> str:
    named = [
        above.rstrip(": ")
        for above in under
        if any(word not in _SORTING and not word.isdigit() for word in words(above))
        and "memory.md" not in above.lower()
    ]
    return ", ".join(shorten(above, _MAX_TOPIC_CHARS) for above in named[-2:])


def _entries(text: str) -> Iterator[_Entry]:
    headings: dict[int, str] = {}
    bullets: dict[int, str] = {}
    columns: list[str] = []
    lines = text.split("\n")
    for token, inner in pairwise(_PARSER.parse(text)):
        line = lines[token.map[0]] if token.map else ""
        if line.lstrip().startswith(">"):
            continue
        if token.type == "tr_open":
            cells = [_plain(cell) for cell in line.strip().strip("|").split("|")]
            if not columns:
                columns = cells
            elif words("".join(cells)):
                row = (f"{name}: {it}" for name, it in zip(columns, cells, strict=False) if it)
                yield _Entry(list(headings.values()), "; ".join(row))
        elif token.type in ("heading_open", "paragraph_open") and words(inner.content):
            bullet, columns = _BULLET.match(line), []
            if token.type == "heading_open" and not bullet and "\n" not in inner.content:
                level = int(token.tag[1])
                headings = {n: above for n, above in headings.items() if n < level}
                headings[level], bullets = _plain(inner.content.rstrip("# ")), {}
                continue
            # A bullet such as "- # of children: 2" is no heading.
            content = bullet[2] if bullet and "#" in token.markup else inner.content
            for block in _BEFORE_FIELD.split(content):
                indent, said = len(bullet[1].expandtabs(4)) if bullet else -1, _plain(block)
                bullets = {n: above for n, above in bullets.items() if n < indent}
                is_label = said.endswith(":") or (not bullet and _BOLD.fullmatch(block.strip()))
                if not is_label:
                    yield _Entry([*headings.values(), *bullets.values()], said)
                if bullet or is_label:
                    bullets[indent] = said
                bullet = None


def _plain(text: str) -> str:
    return one_line(_LINK.sub(r"\1", _EMPHASIS.sub("", text)))
