"""All of an agent's transcripts, of whichever generation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from hippocampus.openclaw.transcripts import jsonl, sqlite
from hippocampus.openclaw.transcripts.events import Interpreter, Reading, UnknownFormatError
from hippocampus.records.errors import HippocampusError
from hippocampus.storage.state import Cursor

DATABASE = "agent/openclaw-agent.sqlite"
# What an agent's folder holds before its first conversation.
_NOT_TRANSCRIPTS = ("sessions.json", "auth", "models.json", "settings.json", ".")


def read(
    agent_dir: Path,
    cursors: Mapping[str, Cursor],
    interpreter: Interpreter,
    *,
    notify: Callable[[str], None],
    failures: list[str],
    elsewhere: Sequence[Path] = (),
) -> Iterator[Reading]:
    """Yield the new turns of every transcript, adding those that cannot be read to `failures`.

    The databases that are `elsewhere` may hold other agents' conversations too.
    """
    try:
        listed = jsonl.transcripts(agent_dir / "sessions")
    except (HippocampusError, PermissionError) as error:
        listed = []
        failures.append(str(error))
    readers: list[Callable[[], Iterator[Reading]]] = [
        partial(jsonl.read, path, talk, cursors.get(path.name), interpreter, notify)
        for path, talk in listed
    ]
    database = partial(sqlite.read, cursors=cursors, interpreter=interpreter, failures=failures)
    readers += [partial(database, path, agent=agent_dir.name) for path in elsewhere]
    if (agent_dir / DATABASE).exists():
        readers.append(partial(database, agent_dir / DATABASE))
    elif stranger := _unknown_store(agent_dir, has_transcripts=bool(readers)):
        failures.append(str(UnknownFormatError(stranger, "no reader fits it")))
    for reader in readers:
        try:
            yield from reader()
        except FileNotFoundError as error:
            notify(f"{error.filename} was moved while it was read; the next run looks again.")
        except (HippocampusError, PermissionError) as error:
            failures.append(str(error))


def _unknown_store(agent_dir: Path, *, has_transcripts: bool) -> Path | None:
    for path in sorted([*agent_dir.glob("*"), *agent_dir.glob("*/*")]):
        in_sessions = path.parent == agent_dir / "sessions"
        if path.suffix in (".sqlite", ".sqlite3", ".db") and path.parent.name != "qmd":
            return path
        expected = path.name.startswith(_NOT_TRANSCRIPTS) or (in_sessions and ".jsonl" in path.name)
        if path.is_file() and not expected and not has_transcripts:
            return path
        is_nested = path.is_dir() and path.parent.name not in (agent_dir.name, "agent", "qmd")
        if is_nested and not expected and not has_transcripts and any(path.iterdir()):
            return path
    return None
