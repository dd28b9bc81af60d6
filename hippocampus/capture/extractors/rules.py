"""The extractor that needs no language model."""

from hippocampus.capture.extractors.extractor import Extraction, Window
from hippocampus.capture.rules import decider
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.language.prototypes import Embed


class RuleExtractor:
    """Reads each signal by itself. It writes no episode: the diary then quotes the journal."""

    def __init__(self, embed: Embed | None) -> None:
        self._meaning = Meaning(embed)

    def extract(self, window: Window) -> Extraction:
        found = [one for signal in window.signals for one in decider.decide(signal, self._meaning)]
        return Extraction(found, list(window.signals))
