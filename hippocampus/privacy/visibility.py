"""Decides whether the owner's consent, as it stands now, lets something be shown."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hippocampus.privacy import sensitive
from hippocampus.privacy.client_grants import Access
from hippocampus.privacy.consent import Consent
from hippocampus.records import tags
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import Turn, agent_in

if TYPE_CHECKING:
    from hippocampus.storage.search_index.documents import Document


def may_show(consent: Consent, text: str, voice: str, *, marked_sensitive: bool) -> bool:
    """Tell whether a text may be shown. What a revoked scope admitted is kept, but not used."""
    if voice == "guest" and not consent.allows("guests"):
        return False
    if consent.is_revoked("sensitive"):
        return not (marked_sensitive or sensitive.by_vocabulary(text))
    return True


def shown(consent: Consent, memories: Iterable[Memory]) -> list[Memory]:
    return [
        memory
        for memory in memories
        if may_show(consent, memory.content, memory.voice, marked_sensitive=memory.sensitive)
    ]


class View:
    """What one reader is shown, for the length of one request.

    The reader is an `agent`, or with none an MCP client. `access` is its grant, which the store's
    own agent does not need. No grant keeps an agent from what it learned itself.
    """

    def __init__(
        self,
        consent: Consent,
        open_index: Callable[[], Index],
        agent: str = "",
        access: Access | None = None,
    ) -> None:
        self._consent, self._open_index = consent, open_index
        self._agent, self._access = agent, access
        self._admitted: dict[str, bool] = {}

    @property
    def is_limited(self) -> bool:
        """Whether a grant hides any of the owner's words."""
        return self._access is not None and not (self._access.is_whole and self._access.sensitive)

    def shows(self, memory: Memory) -> bool:
        """Tell whether a memory is shown. A lesson needs all that it rests on to be granted."""
        if self._is_about_another_agent(memory.domain, memory.sources) and not memory.lesson:
            return False
        if not self._access:
            return bool(shown(self._consent, [memory]))
        bases = memory.lesson.came_from if memory.lesson else []
        return all(
            may_show(self._consent, one.text, one.voice, marked_sensitive=one.sensitive)
            and self._is_granted(one.text, one.domain, one.topic, one.sources, marked=one.sensitive)
            for one in [memory, *(self._index.find(MemoryFilter(ids=bases)) if bases else ())]
        )

    def shows_turn(self, turn: Turn) -> bool:
        is_allowed = may_show(self._consent, turn.text, turn.voice, marked_sensitive=False)
        return is_allowed and self.may_quote(turn.agent)

    def may_quote(self, label: str) -> bool:
        """Tell whether what was said to an agent may be shown word for word.

        A message or a note has no topic, and nothing has checked that it is not sensitive.
        """
        return not self.is_limited or self.is_own(label)

    def admits(self, document: "Document") -> bool:
        """Tell whether a document of the search index is shown."""
        text, marked = document.content, document.sensitive
        if not may_show(self._consent, text, document.voice, marked_sensitive=marked):
            return False
        if not document.lesson and self._is_about_another_agent(document.domain, document.sources):
            return False
        if not self.is_limited:
            return True
        if document.id not in self._admitted:
            self._admitted[document.id] = self._admits(document)
        return self._admitted[document.id]

    def quotable(self, sources: Iterable[Source]) -> list[Source]:
        """Return the sources less the quotes that are hidden: one sentence can give many facts."""
        return [one if self.may_quote(one.agent) else replace(one, quote="") for one in sources]

    def memories(self, memories: Iterable[Memory]) -> list[Memory]:
        """Return the memories that are shown, as they are shown. Do not change them."""
        found = list(filter(self.shows, memories))
        if not self.is_limited:
            return found
        return [replace(memory, sources=self.quotable(memory.sources)) for memory in found]

    def is_own(self, label: str) -> bool:
        """Tell whether a record with this label is the reader's. No label means the store's."""
        return agent_in(label) == self._agent if label else not self._access

    @cached_property
    def _index(self) -> Index:
        return self._open_index()

    def _admits(self, document: "Document") -> bool:
        text, sources, marked = document.content, document.sources, document.sensitive
        if document.lesson:
            return any(map(self.shows, self._index.find(MemoryFilter(ids=[document.id]))))
        if document.kind == "memory":
            return self._is_granted(text, document.domain, document.topic, sources, marked=marked)
        if self._are_own(sources):
            return True
        if not (document.line and self._is_granted(text, None, "", sources, marked=marked)):
            return False
        cited = tags.citing(source.turn for source in sources if source.turn)
        return not any(map(sensitive.is_sensitive, self._index.find(MemoryFilter(tagged=cited))))

    def _is_granted(
        self, text: str, domain: str | None, topic: str, sources: Sequence[Source], *, marked: bool
    ) -> bool:
        if not (access := self._access) or self._are_own(sources):
            return True
        is_open = access.sensitive or not (marked or sensitive.by_vocabulary(text))
        return is_open and access.covers(domain, topic)

    def _are_own(self, sources: Sequence[Source]) -> bool:
        """Tell whether it was told all of it. A restatement elsewhere may have added to a fact."""
        return bool(sources) and all(self.is_own(source.agent) for source in sources)

    def _is_about_another_agent(self, domain: str | None, sources: Sequence[Source]) -> bool:
        """Tell whether it is an agent's name, taste or promise, which another would take as its."""
        if domain != "self" or not self._agent:
            return False
        return not any(map(self.is_own, [source.agent for source in sources] or [""]))
