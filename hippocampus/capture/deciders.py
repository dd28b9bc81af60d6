"""Which decider the settings ask for, and who would receive the text."""

from dataclasses import dataclass

from hippocampus.capture.prompt import Decision
from hippocampus.models import chat, destination
from hippocampus.openclaw.command import OpenClaw
from hippocampus.openclaw.config import HostConfig
from hippocampus.records.errors import BadInputError
from hippocampus.records.settings import Settings


@dataclass(frozen=True)
class Decider:
    name: str
    # Empty when nothing leaves the machine.
    provider: str = ""
    model: chat.Model | None = None
    # The environment variables that send the text elsewhere than to the provider's own server.
    redirected_by: tuple[str, ...] = ()

    @property
    def recipient(self) -> str:
        """The provider as the owner is told of it, with the cause of a redirection."""
        cause = " and ".join(self.redirected_by)
        return f"{self.provider} (redirected by {cause})" if cause else self.provider

    @property
    def remedy(self) -> str:
        """What to do when there is no consent for the provider."""
        undo = f", or unset {' and '.join(self.redirected_by)}" if self.redirected_by else ""
        return f"Run `hippocampus consent grant model`{undo}."


RULES = Decider("rules")


def choose(settings: Settings, config: HostConfig) -> Decider:
    if settings.decider == "litellm" or (settings.decider == "auto" and settings.model):
        if not settings.model:
            raise BadInputError(
                "The litellm decider needs a model: `hippocampus config model NAME`."
            )
        found = destination.find(settings)
        sender = chat.LiteLLM(settings, found.address, Decision)
        return Decider("litellm", found.provider, sender, found.redirected_by)
    if settings.decider == "rules" or (settings.decider == "auto" and settings.standalone):
        return RULES
    if settings.decider == "agent":
        return Decider("agent", chat.host_provider(config.model()))
    host = OpenClaw.find(config.state, settings.host_command)
    if host and host.is_modern:
        provider = chat.host_provider(settings.model or config.model())
        model = chat.HostModel(host, settings.model or config.model(), settings.model_timeout)
        return Decider("host", provider, model)
    if settings.decider == "host":
        raise BadInputError(
            "The host decider needs `openclaw infer`, which was not found. Upgrade OpenClaw, "
            "or run `hippocampus config decider rules`."
        )
    return RULES
