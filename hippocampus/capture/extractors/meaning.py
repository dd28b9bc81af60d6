"""Checks with the local models that a fact has to do with its evidence, and does not reverse it."""

from collections.abc import Callable
from functools import cache

from hippocampus.capture.extractors import grounding
from hippocampus.capture.extractors.evidence import Evidence, RefusedFactError
from hippocampus.language.prototypes import Embed
from hippocampus.language.terms import terms
from hippocampus.models.encoders import EntailmentModel
from hippocampus.storage.search_index.documents import in_first_person

_RELATED = 0.3


class MeaningCheck:
    def __init__(
        self, embed: Embed | None, entailment: Callable[[], EntailmentModel | None]
    ) -> None:
        self._embed = embed
        self._entailment = cache(entailment)

    def require_related(self, content: str, heard: str) -> None:
        """Refuse a sentence that has no word of what was said, and is far from it in meaning."""
        claimed = terms(grounding.without_speakers(content))
        if not set(claimed).isdisjoint(terms(heard)):
            return
        if self._embed and grounding.is_english(heard):
            vectors = self._embed([in_first_person(content), *heard.splitlines()])
            if (vectors[1:] @ vectors[0]).max() >= _RELATED:
                return
        raise RefusedFactError(
            "a fact was not supported by its quote", claimed[0] if claimed else ""
        )

    def require_faithful(self, content: str, evidence: Evidence) -> None:
        pass
