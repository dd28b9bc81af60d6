"""Errors carry their exit code. A message names cause and remedy, and quotes no private text."""


class HippocampusError(Exception):
    """The work failed."""

    exit_code = 1


class BadInputError(HippocampusError):
    """An argument or a file cannot be used as it is."""

    exit_code = 2


class ChangedError(BadInputError):
    """What was to be changed is no longer as the caller saw it."""


class RefusedError(HippocampusError):
    """A guard refused an explicit request."""

    exit_code = 3


class LockedError(RefusedError):
    """The vault is locked."""


class BusyError(HippocampusError):
    """Another process holds the store's lock."""


class ServerError(BusyError):
    """The server of a shared store cannot be used just now. What can wait, waits."""


class ModelError(HippocampusError):
    """A model did not answer, or its answer was of no use."""

    def __init__(self, message: str, *, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
