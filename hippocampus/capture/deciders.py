"""The deciders, which each run an extractor over the waiting signals, and the choice of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from hippocampus import environment
from hippocampus.capture import deciding, model_run, reading
from hippocampus.capture.deciding import Outcome
from hippocampus.capture.decision import Signal
from hippocampus.capture.extractors.model import ModelExtractor
from hippocampus.capture.extractors.prompt import reply_schema
from hippocampus.models import chat, destination
from hippocampus.openclaw.command import OpenClaw
from hippocampus.openclaw.config import HostConfig
from hippocampus.records.errors import BadInputError
from hippocampus.records.settings import Settings
from hippocampus.workspace import Context


@dataclass(frozen=True)
class Recipient:
    """Who would receive the text."""

    # Empty when nothing leaves the machine.
    provider: str = ""
    # The environment variables that send the text elsewhere than to the provider's own server.
    redirected_by: tuple[str, ...] = ()

    def __str__(self) -> str:
        cause = " and ".join(self.redirected_by)
        return f"{self.provider} (redirected by {cause})" if cause else self.provider

    @property
    def remedy(self) -> str:
        """Say what to do when there is no consent for the provider."""
        undo = f", or unset {' and '.join(self.redirected_by)}" if self.redirected_by else ""
        return f"Run `hippocampus consent grant model`{undo}."


class Decider(Protocol):
    name: str
    recipient: Recipient

    def decide(self, context: Context, signals: Sequence[Signal], outcome: Outcome) -> None:
        """Commit the memories that the signals give. Any that are not settled keep waiting."""


class RuleDecider:
    name = "rules"
    recipient = Recipient()

    def decide(self, context: Context, signals: Sequence[Signal], outcome: Outcome) -> None:
        deciding.by_rules(context, signals, outcome)


@dataclass
class ModelDecider:
    """Asks a chat model, through litellm or the host."""

    name: str
    recipient: Recipient
    model: chat.Model

    def decide(self, context: Context, signals: Sequence[Signal], outcome: Outcome) -> None:
        allowed = deciding.keep_from_model(context, signals, outcome)
        extractor = ModelExtractor(self.model, reading.meaning_check(context))
        model_run.run(context, extractor, self.recipient.provider, allowed, outcome)


@dataclass
class AgentDecider:
    """Leaves the signals waiting for the agent, which answers with `encode --apply`."""

    recipient: Recipient
    name: str = "agent"

    def decide(self, context: Context, signals: Sequence[Signal], outcome: Outcome) -> None:
        deciding.keep_from_model(context, signals, outcome)


RULES: Decider = RuleDecider()


def choose(settings: Settings, config: HostConfig, lent: chat.Model | None = None) -> Decider:
    """Return the decider that the settings name. `lent` is the agent's model, from the plugin."""
    if settings.uses_litellm:
        if not settings.model:
            raise BadInputError(
                "The litellm decider needs a model: `hippocampus config model NAME`."
            )
        if not environment.has_litellm():
            raise BadInputError(environment.litellm_missing())
        found = destination.find(settings)
        sender = chat.LiteLLM(settings, found.address, reply_schema())
        return ModelDecider("litellm", Recipient(found.provider, found.redirected_by), sender)
    if settings.decider == "rules" or (settings.decider == "auto" and settings.standalone):
        return RULES
    if settings.decider == "agent":
        return AgentDecider(Recipient(chat.host_provider(config.model())))
    if lent and not settings.model:
        return ModelDecider("host", Recipient(chat.host_provider(config.model())), lent)
    host = OpenClaw.find(config.state, settings.host_command)
    if host and host.is_modern:
        provider = chat.host_provider(settings.model or config.model())
        model = chat.HostModel(
            host, config.agent, settings.model or config.model(), settings.model_timeout
        )
        return ModelDecider("host", Recipient(provider), model)
    if settings.decider == "host":
        raise BadInputError(
            "The host decider needs `openclaw infer`, which was not found. Upgrade OpenClaw, "
            "or run `hippocampus config decider rules`."
        )
    return RULES
