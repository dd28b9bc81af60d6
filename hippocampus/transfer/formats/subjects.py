"""Says whom each section of a note is about. In an agent's own file, "me" is the agent."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from hippocampus.capture.stated import About
from hippocampus.language.text import words
from hippocampus.transfer.formats.background import Background

_ME = re.compile(
    r"(?:about |a bit about )?(?:me|myself|(?:the |this )?(?:agent|assistant))"
    r"|who (?:i am|am i)|(?:my|agent|assistant) (?:identity|self|personality|persona|profile)|self"
)
_OWNER = re.compile(
    r"(?:about |who is )?(?:my |the |your |our )?(?:human|user|owner)(?:'s)?"
    r"(?: (?:profile|info|information|details|facts|context|preferences|identity))?"
)
_ASIDE = re.compile(r"\s*(?:[(:]|\s(?:[-–—&]|and)\s)\s*")
_JOINED = re.compile(r"\s(?:&|and)\s")
_ABOUT = re.compile(r"\W*(?i:about|who is) (?!(?:The|This|Our|My|Us)\b)(\w\S*(?: \w\S*){0,2}?)\W*")
_NAME = re.compile(
    r"(?i:(?:full |first |preferred )?name|what to call (?:them|him|her)): ([^,;(/]+)"
)
_OF_AN_AGENT = re.compile(r"(?i)(?:creature|emoji|avatar):")
_OF_A_PERSON = re.compile(
    r"(?i)(?:(?:full )?name|pronouns|birthday):|(?:prefers|likes|wants|lives) "
)
# What an agent notes only of the person whom it works for.
_OF_THE_OWNER = re.compile(r"(?i)(?:time ?zone|tz):|.*\bme\b")

Path = tuple[str, ...]


class Subject(NamedTuple):
    about: About
    # How many of the headings above an entry only say whom it is about.
    depth: int = 0


class Subjects:
    def __init__(
        self,
        entries: Sequence[tuple[Path, str]],
        whole: About,
        background: Background,
        *,
        is_agents: bool,
        is_main: bool,
    ) -> None:
        """`entries` have their headings, less any title. `whole` is whom the file is about.

        Only the agent's main file, MEMORY.md, can be expected to introduce its owner.
        """
        self._whole, self._is_agents, self._known = whole, is_agents, background
        self._sections: dict[Path, list[str]] = defaultdict(list)
        for under, text in entries:
            for depth in range(1, min(len(under), 3) + 1):
                self._sections[under[:depth]].append(text)
        self._learn_names(entries)
        if is_main and not background.owner_names:
            background.owner_names.update(self._first_person_described())
            self._learn_names(entries)

    def of(self, under: Path) -> Subject:
        for depth in range(min(len(under), 3), 0, -1):
            if about := self._named_by(under[:depth]):
                return Subject(about, depth)
        return Subject(self._whole)

    def _named_by(self, path: Path) -> About:
        parts = [" ".join(words(part)) for part in _ASIDE.split(path[-1], maxsplit=1)]
        if _ME.fullmatch(parts[0]) and not (parts[0] == "me" and _JOINED.search(path[-1])):
            is_persons = not self._is_agents and not re.search("agent|assistant", parts[0])
            return "owner" if is_persons else "agent"
        if any(map(_OWNER.fullmatch, parts)) and not _JOINED.search(path[-1]):
            return "owner"
        name = re.sub(r"^(?:about|who is) |'s (?:preferences|profile|details)$", "", parts[0])
        if _JOINED.search(path[-1]) and name != "identity":
            return ""  # "Ada and Marta" is about neither alone.
        if _is_among(name, self._known.agent_names):
            return "agent"
        if _is_among(name, self._known.owner_names):
            return "owner"
        if len(path) > 1 or self._whole or not self._is_agents:
            return ""
        is_agents = name == "identity" or any(map(_OF_AN_AGENT.match, self._sections[path][:20]))
        return "agent" if is_agents else ""

    def _learn_names(self, entries: Sequence[tuple[Path, str]]) -> None:
        known = self._known
        for under, text in entries:
            about, depth = self.of(under)
            names = known.agent_names if about == "agent" else known.owner_names
            if about and len(under) <= max(depth, 1) and (found := _NAME.match(text)):
                is_own = len(under) == depth or not names  # Else it may be a pet's.
                names.update([found[1].strip()] if is_own and len(names) < 20 else [])
        # An earlier release took the agent's name for the owner's.
        known.owner_names -= known.agent_names

    def _first_person_described(self) -> list[str]:
        """Return the name in the first "About Ada", unless another heading is the owner's."""
        tops = [path for path in self._sections if len(path) == 1]
        if any(self._named_by(path) == "owner" for path in tops):
            return []
        has_agent = any(self._named_by(path) == "agent" for path in tops)
        for path in tops:
            found, said = _ABOUT.fullmatch(_ASIDE.split(path[0])[0]), self._sections[path]
            if not found or found[1].islower() or self._named_by(path):
                continue
            if any(map(_OF_THE_OWNER.match, said)) or (
                has_agent and any(map(_OF_A_PERSON.match, said))
            ):
                return [found[1]]
        return []


def _is_among(said: str, names: Collection[str]) -> bool:
    """Say whether this is one of the names, or the first name of one."""
    return bool(said) and any(f"{' '.join(words(name))} ".startswith(f"{said} ") for name in names)
