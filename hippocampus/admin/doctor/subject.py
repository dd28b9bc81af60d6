"""What several checks look at, opened once."""

from functools import cached_property

from hippocampus.openclaw.command import OpenClaw, Step
from hippocampus.openclaw.config import HostConfig
from hippocampus.storage.state import State
from hippocampus.workspace import Context

INSTALL = "Run `hippocampus install`."
AUTOMATIC = "Run `hippocampus doctor --fix`."


class Subject:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.layout = context.layout

    @cached_property
    def state(self) -> State:
        return self.context.store.state()

    @cached_property
    def config(self) -> HostConfig:
        return self.context.host()

    @property
    def is_standalone(self) -> bool:
        return self.context.settings().standalone

    @cached_property
    def host(self) -> OpenClaw | None:
        if self.is_standalone:
            return None
        return OpenClaw.find(self.config.state, self.context.settings().host_command)


def take(steps: list[Step]) -> None:
    for step in steps:
        step.apply()
