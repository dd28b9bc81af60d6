"""Long-term memory for OpenClaw agents. docs/reference/python.md describes what is public."""

# Nothing is imported here, not even `typing`: `load-core` runs before every reply and must
# start at once. A type checker takes any constant of this name for true.
TYPE_CHECKING = False

__all__ = [
    "About",
    "Answer",
    "BadInputError",
    "BusyError",
    "Client",
    "Consent",
    "Decayed",
    "Encoded",
    "Episode",
    "Exported",
    "Forgotten",
    "Hippocampus",
    "HippocampusError",
    "Imported",
    "Installed",
    "Lesson",
    "Line",
    "Memory",
    "Note",
    "Plan",
    "Preview",
    "Proposal",
    "Receipt",
    "Record",
    "RefusedError",
    "Result",
    "Source",
    "Status",
    "Verified",
]

if TYPE_CHECKING:
    from hippocampus.client.facade import Hippocampus
    from hippocampus.client.public import (
        About,
        Answer,
        Client,
        Consent,
        Decayed,
        Encoded,
        Episode,
        Exported,
        Forgotten,
        Imported,
        Installed,
        Lesson,
        Line,
        Memory,
        Note,
        Plan,
        Preview,
        Proposal,
        Receipt,
        Record,
        Result,
        Source,
        Status,
        Verified,
    )
    from hippocampus.records.errors import BadInputError, BusyError, HippocampusError, RefusedError
    from hippocampus.records.version import __version__ as __version__
else:

    def __getattr__(name: str) -> object:
        if name not in __dir__():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        home = "records.errors" if name.endswith("Error") else "client.public"
        home = "client.facade" if name == "Hippocampus" else home
        home = "records.version" if name == "__version__" else home
        return getattr(import_module(f"{__name__}.{home}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
