"""The extractors that rest on a language model: one that we call, and the agent."""

from dataclasses import dataclass

from hippocampus.capture.extractors import checks, prompt, reply
from hippocampus.capture.extractors.extractor import Extraction, Refusal, Window
from hippocampus.capture.extractors.meaning import MeaningCheck
from hippocampus.models.chat import Model
from hippocampus.records.errors import ModelError

_TOKENS_PER_SIGNAL, _TOKENS_PER_LABEL = 600, 100


@dataclass(frozen=True)
class ModelExtractor:
    """Asks a chat model, through litellm or the host."""

    model: Model
    meaning: MeaningCheck

    def extract(self, window: Window) -> Extraction:
        task = prompt.task(window)
        room = _TOKENS_PER_SIGNAL * len(window.signals) + _TOKENS_PER_LABEL * len(window.unlabelled)
        answer = self.model.ask(prompt.INSTRUCTIONS, task, room + len(task) // 2)
        try:
            extraction = checks.judge(reply.parse(answer.text), window, self.meaning)
        except ModelError as error:  # Not raised, since the call has been paid for.
            extraction = Extraction(unsettled=[*window.signals], refusals=[Refusal(str(error))])
        extraction.tokens = answer.tokens
        return extraction


@dataclass(frozen=True)
class AgentExtractor:
    """Reads the answer that the agent gave to `summarize-pending`."""

    answer: str
    meaning: MeaningCheck

    def extract(self, window: Window) -> Extraction:
        return checks.judge(reply.parse(self.answer), window, self.meaning)
