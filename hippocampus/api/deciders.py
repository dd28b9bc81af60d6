"""Which decider the settings ask for, and who would receive the text."""

from dataclasses import dataclass

from hippocampus.core.errors import BadInputError
from hippocampus.core.settings import Settings
from hippocampus.encode import models
from hippocampus.host.config import HostConfig
from hippocampus.host.openclaw import OpenClaw


@dataclass(frozen=True)
class Decider:
    name: str
    # Empty when nothing leaves the machine.
    provider: str = ""
    model: models.Model | None = None


RULES = Decider("rules")


def choose(settings: Settings, config: HostConfig) -> Decider:
    if settings.decider == "litellm" or (settings.decider == "auto" and settings.model):
        if not settings.model:
            raise BadInputError(
                "The litellm decider needs a model: `hippocampus config model NAME`."
            )
        return Decider("litellm", models.litellm_provider(settings), models.LiteLLM(settings))
    if settings.decider == "rules" or (settings.decider == "auto" and settings.standalone):
        return RULES
    if settings.decider == "agent":
        return Decider("agent", models.host_provider(config.model()))
    host = OpenClaw.find(config.state, settings.host_command)
    if host and host.is_modern:
        provider = models.host_provider(settings.model or config.model())
        model = models.HostModel(host, settings.model or config.model(), settings.model_timeout)
        return Decider("host", provider, model)
    if settings.decider == "host":
        raise BadInputError(
            "The host decider needs `openclaw infer`, which was not found. Upgrade OpenClaw, "
            "or run `hippocampus config decider rules`."
        )
    return RULES
