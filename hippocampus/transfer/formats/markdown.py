"""An agent's notes: each bullet or paragraph is a statement, under its headings."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from hippocampus.capture.stated import About
from hippocampus.language import private_tags
from hippocampus.language.text import clean, one_line, shorten, words
from hippocampus.openclaw.transcripts.envelope import without_injected
from hippocampus.records.errors import BadInputError
from hippocampus.storage.parsing import decode
from hippocampus.transfer.formats.background import Background
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import Statement, moment
from hippocampus.transfer.formats.skips import Skips
from hippocampus.transfer.formats.subjects import Subjects

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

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
_EMPHASIS = re.compile(r"\*\*|`|(?<!\w)__|__(?!\w)")
_BOLD = re.compile(r"\*\*[^*]+\*\*")
_LINK = re.compile(r"\[([^\[\]]{1,300})\]\((?!https?:)[^()\s]{0,300}\)")
_PLACEHOLDER = re.compile(
    r"[_*]?\(.*\)[_*]?|_[^_]*_|\*[^*]*\*|\[ \].*|[^~]*~~.*~~.*|(?i:last updated)\b.{0,40}"
)
_UNFILLED = re.compile(
    r"[^:]{1,30}: (?:[_*]?\([^()]*\)[_*]?|\[[^\[\]]*\]|(?i:unknown|tbd|n/a|not set)\.?|[-?_.…]+)"
)
# The lines of the host's USER.md and IDENTITY.md that are left in most copies.
_TEMPLATE = (
    "The more you know, the better", "This isn't just metadata", "Save this file at the workspace",
    "For avatars, use a workspace",
)  # fmt: skip
# The files of a workspace that are about one of the two, with the source that each is kept under.
_PROFILES: dict[str, tuple[About, str]] = {
    "user.md": ("owner", "USER.md"),
    "identity.md": ("agent", "IDENTITY.md"),
    "soul.md": ("agent", "IDENTITY.md"),
}
_LOG: tuple[About, str, bool] = ("", "daily notes", True)
INSTRUCTIONS = ("agents.md", "soul.md", "tools.md", "heartbeat.md", "bootstrap.md", "boot.md")
_FILE_NAME = re.compile(r"\W*(\w+\.md)\b", re.IGNORECASE)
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
# Within someone's profile, so do these. They are apart since an entry's tombstone has its topic.
_ASPECTS = _SORTING | set(
    words("professional job location medical allergies dietary lifestyle quick overview bio your")
)


class Entry(NamedTuple):
    # The headings and bullets above it, outermost first.
    under: list[str]
    text: str
    line: str


def fits(document: Document, head: str, *, chosen: bool) -> bool:
    """Say whether a file is memory notes. Unless `chosen`, its name, title or folder says so."""
    name, lines = document.name.lower(), [line for line in head.splitlines() if line.strip()]
    is_named = name.endswith((".md", ".markdown"))
    if "\0" in head or not (is_named or any(map(_BULLET.match, lines))):
        return False
    if chosen or not is_named or name in INSTRUCTIONS:
        return chosen
    if name == "memory.md" or name in _PROFILES or _DATE.match(name) or _is_in_memory(document):
        return True
    title = _HEADING.match(lines[0]) if lines else None
    said = words(title[2]) if title else []
    is_memory = "memory" in said and _SORTING.issuperset(said)
    return is_memory or bool(title and _DATE.match(title[2]))


def _is_in_memory(document: Document) -> bool:
    """Say whether a note is in a `memory` folder, or in a visible folder of that."""
    above = [name.lower() for name in document.folders[-2:]]
    return "memory" in above and above[-1][0] != "." and document.name.lower() != "readme.md"


def text_of(document: Document) -> str:
    data = document.head(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadInputError(f"{document.place} is over {MAX_BYTES >> 20} MiB. Split the file.")
    return clean(decode(data, document.place))


def read(document: Document, background: Background) -> Iterator[Statement]:
    return statements(text_of(document), document, background)


def statements(
    text: str, document: Document, background: Background, *, is_log: bool = False
) -> Iterator[Statement]:
    now, opening = background.now, _prose(text).lstrip("# \n")
    named = _DATE.match(document.name) or _DATE.match(opening)
    day = moment(named[0]) if named else None
    is_log = is_log or bool(day)
    whole, session, is_agents = _LOG if is_log else _kind(document, opening)
    # Not the file's own name, which may hold words that are later to be forgotten.
    source = f"{day:%Y-%m-%d}.md" if day else session
    entries = kept_entries(text, document.place, background.skips)
    paths = [(_without_title(entry.under), entry.text) for entry in entries]
    subjects = Subjects(
        paths, whole, background, is_agents=is_agents, is_main=session == "MEMORY.md"
    )
    for (under, said, line), (path, _) in zip(entries, paths, strict=True):
        dated = _DATED.match(said)
        dates = [found[0] for above in under if (found := _DATE.search(above))]
        written = moment(dated[1] if dated else dates[-1] if dates else None) or day
        if dated and written and written <= now:
            said = said[dated.end() :]
        said = said[clock.end() :] if day and (clock := _CLOCK.match(said)) else said
        said = re.sub(r"^\[[xX]\] ", "Done: ", said)
        topic, (about, depth) = _topic(under), subjects.of(path)
        digest = digest_of(topic, said)
        yield Statement(
            product=PRODUCT,
            session=session,
            id=f"{source}#{digest[:8]}",
            identity=digest,
            written=written if written and written <= now else min(document.modified, now),
            text=said,
            topic=topic,
            is_logged=is_log,
            about=about,
            subtopic=_subtopic(path[depth:], about),
            writer="agent" if is_agents else "owner" if about == "owner" else "",
            file=document.place,
            entry=line,
        )


def _kind(document: Document, opening: str) -> tuple[About, str, bool]:
    """Return whom a file is about, its source, and whether an agent wrote it."""
    titled = _FILE_NAME.match(opening)
    for name in (document.name.lower(), titled[1].lower() if titled else ""):
        if name in _PROFILES:
            return *_PROFILES[name], name != "user.md"
        if name == "memory.md":
            return "", "MEMORY.md", True
    is_titled = "memory" in words(opening.partition("\n")[0])
    return "", "memory notes", is_titled or _is_in_memory(document)


def kept_entries(text: str, place: str, skips: Skips, *, within: str = "") -> list[Entry]:
    """Return the entries that state something, and note the others in `skips`."""
    entries, kept = list(_entries(text)), []
    for entry, following in zip_longest(entries, entries[1:]):
        under, said, line = entry
        if following and following.under == [*under, said] and len(said.split()) < 3:
            continue  # It only names the bullets below it.
        if reason := _reason_to_skip(under, said):
            skips.add(reason, place, within + line)
        else:
            kept.append(entry)
    return kept


def _reason_to_skip(under: list[str], said: str) -> str | None:
    if not said:
        return "code or a quotation"
    if any(_CREDENTIALS.search(above) for above in under if len(above.split()) < 6):
        return "under a heading for credentials"
    is_unfilled = _UNFILLED.fullmatch(said) or said.endswith(":") or said.startswith(_TEMPLATE)
    if is_unfilled or _PLACEHOLDER.fullmatch(said) or not words(said):
        return "a placeholder, open task or struck-out line"
    return None


def digest_of(topic: str, said: str) -> str:
    return hashlib.blake2b(f"{topic}\0{said}".encode(), digest_size=8).hexdigest()


def names_a_subject(heading: str) -> bool:
    return any(word not in _SORTING and not word.isdigit() for word in words(heading))


def _without_title(under: list[str]) -> tuple[str, ...]:
    """Drop a first heading that only names the file or the day."""
    if not under or not (said := words(under[0])):
        return tuple(under)
    is_plain = ("memory" in said or said[0].isdigit()) and not names_a_subject(under[0])
    is_title = is_plain or said[-1] in ("memory", "memories") or _FILE_NAME.match(under[0])
    return tuple(under[1:] if is_title else under)


def _subtopic(under: Sequence[str], about: About) -> str:
    return _topic([one for one in under if not (about and _ASPECTS.issuperset(words(one)))])


def _topic(under: Sequence[str]) -> str:
    named = [
        above.rstrip(": ")
        for above in under
        if names_a_subject(above) and "memory.md" not in above.lower()
    ]
    return ", ".join(shorten(above, _MAX_TOPIC_CHARS) for above in named[-2:])


def _prose(text: str) -> str:
    # Cut here, since a private passage may hold several entries, or their heading.
    text = private_tags.cut(without_injected(text))
    return _DOT_BULLET.sub(r"\1-", _NOT_PROSE.sub("", text))


def _line_names(source: str, lines: list[str]) -> list[str]:
    """Name each line of the prose by its number in the source, from which passages were cut."""
    numbers: dict[str, deque[int]] = defaultdict(deque)
    for number, line in enumerate(source.split("\n"), 1):
        numbers[line.strip(" \t•-")].append(number)
    names, last = [], 0
    for line in lines:
        same = numbers[bare] if (bare := line.strip(" \t•-")) else deque()
        while same and same[0] <= last:
            same.popleft()
        last = same[0] if same else last
        names.append(f"line {last}" if same else f"after line {last}")
    return names


def _entries(source: str) -> Iterator[Entry]:
    """Yield the entries in order. Code and quotations are entries without text."""
    headings: dict[int, str] = {}
    bullets: dict[int, str] = {}
    columns: list[str] = []
    lines = (text := _prose(source)).split("\n")
    names = _line_names(source, lines)
    tokens = _parser().parse(text)
    for token, inner in zip(tokens, [*tokens[1:], *tokens[-1:]], strict=True):
        line, name = (lines[token.map[0]], names[token.map[0]]) if token.map else ("", "")
        if token.type in ("fence", "blockquote_open") and not token.level:
            yield Entry([], "", name)
        if line.lstrip().startswith(">"):
            continue
        if token.type == "tr_open":
            cells = [_plain(cell) for cell in line.strip().strip("|").split("|")]
            if not columns:
                columns = cells
            elif words("".join(cells)):
                row = (f"{head}: {it}" for head, it in zip(columns, cells, strict=False) if it)
                yield Entry(list(headings.values()), "; ".join(row), name)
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
                    yield Entry([*headings.values(), *bullets.values()], said, name)
                if bullet or is_label:
                    bullets[indent] = said
                bullet = None


def _plain(text: str) -> str:
    return one_line(_LINK.sub(r"\1", _EMPHASIS.sub("", text)))


@cache
def _parser() -> "MarkdownIt":
    """Return a parser of blocks. An entry's tombstone hashes its text as `_plain` leaves it."""
    from markdown_it import MarkdownIt  # Slow to import, and most imports hold no markdown.

    blocks = ["blockquote", "fence", "heading", "hr", "lheading", "list", "table"]
    return MarkdownIt("zero", {"maxNesting": 100}).enable(blocks).disable("inline")
