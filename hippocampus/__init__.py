"""Long-term memory for OpenClaw agents. docs/python.md describes what is public."""

# Nothing is imported here, not even `typing`: `load-core` runs before every reply and must start
# at once. A type checker takes any constant of this name for true.
TYPE_CHECKING = False

__version__ = "4.2.0"
__all__ = [
    "About",
    "Answer",
    "BadInputError",
    "BusyError",
    "Client",
    "Consent",
    "Decayed",
    "Encoded",
    "Exported",
    "Forgotten",
    "Hippocampus",
    "HippocampusError",
    "Imported",
    "Installed",
    "Lesson",
    "Memory",
    "Note",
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
    from hippocampus.api.python.facade import Hippocampus
    from hippocampus.api.python.public import (
        About,
        Answer,
        Client,
        Consent,
        Decayed,
        Encoded,
        Exported,
        Forgotten,
        Imported,
        Installed,
        Lesson,
        Memory,
        Note,
        Preview,
        Proposal,
        Receipt,
        Record,
        Result,
        Source,
        Status,
        Verified,
    )
    from hippocampus.core.errors import BadInputError, BusyError, HippocampusError, RefusedError
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        home = "core.errors" if name.endswith("Error") else "api.python.public"
        home = "api.python.facade" if name == "Hippocampus" else home
        return getattr(import_module(f"{__name__}.{home}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
