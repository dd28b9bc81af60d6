"""`backup`, `restore` and `vault`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from hippocampus.cli.options import Json, OwnerKey, Yes
from hippocampus.cli.terminal import context, is_attended, report
from hippocampus.language.text import count
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.vault import backups, dormancy, guardians, key_files, watch
from hippocampus.vault import status as standing
from hippocampus.vault.keys import Key
from hippocampus.workspace import Context

vault = Typer(no_args_is_help=True, help="Lock the store, open it, and plan for your absence.")
_NEW_OR_EXISTING = "An age key file outside the workspace. It is made if there is none."


def backup(
    file: Annotated[Path, Argument(help="The archive to write, or a folder for it.")],
    key: Annotated[Path | None, Option(metavar="FILE", help=_NEW_OR_EXISTING)] = None,
    to: Annotated[
        list[str] | None, Option(metavar="AGE1...", help="A public key. Default: the vault's.")
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Replace an earlier archive.")] = False,
    as_json: Json = False,
) -> None:
    """Write the store to one encrypted archive. Example: backup ~/memory.age --key ~/my.key"""
    current = context()
    current.require_store()
    if key and key.expanduser().resolve() == file.expanduser().resolve():
        raise BadInputError("The key and the archive need a file each.")
    recipients = [*(to or []), *([_new_or_existing(current, key).recipient] if key else [])]
    saved = backups.back_up(
        current,
        file,
        recipients,
        may_replace=lambda: yes or bool(current.console.confirm(f"Replace {file}?")),
    )
    report(saved, f"Saved {count(saved.files, 'file')} in {saved.path}.", as_json=as_json)


def restore(
    file: Annotated[Path, Argument(help="An archive that `backup` wrote.")],
    key: OwnerKey,
    tombstones: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also honour the erasures of this workspace or folder."),
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Make the store what a backup holds, less what was erased since."""
    current = context()
    where = "on every machine that shares it" if current.store.shared() else "that is here"
    restored = backups.restore(
        current,
        file,
        key_files.read_key(key),
        may_replace=lambda: yes or bool(current.console.confirm(f"Replace the store {where}?")),
        tombstones_from=tombstones,
    )
    report(restored, restored.summary(), as_json=as_json)


@vault.command()
def setup(
    key: Annotated[Path, Option(metavar="FILE", help=_NEW_OR_EXISTING)], as_json: Json = False
) -> None:
    """Turn the vault on. The store keeps only the public half of the key."""
    current = context()
    current.require_store()
    dormancy.set_up(current, _new_or_existing(current, key))
    current.console.notify(
        "The store now locks itself on a spike of harm, and only that key opens it."
    )
    status(as_json)


@vault.command()
def status(as_json: Json = False) -> None:
    """Show the lock, the guardians, open requests and the succession plan."""
    found = standing.status(context())
    report(found, found.summary(), as_json=as_json)


@vault.command()
def lock(as_json: Json = False) -> None:
    """Encrypt the store and delete its plaintext. It needs no key."""
    current = context()
    beyond = dormancy.out_of_reach(current)
    changed = dormancy.lock(current)
    text = f"Locked. Not ours to encrypt: {'; '.join(beyond)}." if changed else "Locked already."
    report({"locked": True, "changed": changed, "out_of_reach": beyond}, text, as_json=as_json)


@vault.command()
def unlock(key: OwnerKey, as_json: Json = False) -> None:
    """Restore the store whole. It also ends a slow-down."""
    changed = dormancy.unlock(context(), key_files.read_key(key))
    text = (
        "Unlocked. The next `encode` catches up on what was said." if changed else "Open already."
    )
    report({"locked": False, "changed": changed}, text, as_json=as_json)


@vault.command()
def rotate(
    key: OwnerKey,
    new_key: Annotated[Path, Option(metavar="FILE", help=_NEW_OR_EXISTING)],
    as_json: Json = False,
) -> None:
    """Replace your key, and the guardians' shares. Earlier backups still need the old key."""
    current, old = context(), key_files.read_key(key)
    guardians.rotate(current, old, _new_or_existing(current, new_key))
    status(as_json)


@vault.command()
def erase() -> None:
    """Erase the whole store and its vault, locked or not. It needs a terminal, and no key."""
    current = context()
    if not current.is_locked():
        standing.status(current)  # Stops here if there is no vault.
    if not is_attended():
        raise RefusedError("`vault erase` needs a terminal, so that no agent or script can run it.")
    if not current.console.confirm(f"Erase all memory in {current.layout.workspace} for good?"):
        print("Nothing was erased.")
        return
    dormancy.erase(current)
    print("Erased. Out of our reach: your backups and exports, git, and the host's transcripts.")


@vault.command()
def succession(
    after_days: Annotated[
        int | None, Option(max=36_500, help="Days without a word from you before warnings start.")
    ] = None,
    then: Annotated[
        Literal["recover", "erase"] | None,
        Option(case_sensitive=False, help="After it locks: let the guardians recover, or erase."),
    ] = None,
    clear: Annotated[bool, Option("--clear", help="Have no plan.")] = False,
    still_here: Annotated[bool, Option("--still-here", help="Start the period again.")] = False,
    key: Annotated[
        Path | None, Option(metavar="FILE", help="Your key, to change the plan.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Plan for your absence. With no plan, absence erases nothing."""
    current = context()
    if still_here:
        watch.still_here(current)
    elif key and clear and not (then or after_days):
        watch.clear_plan(current, key_files.read_key(key))
    elif key and then and after_days is not None and not clear:
        watch.set_plan(current, key_files.read_key(key), after_days, then)
    else:
        raise BadInputError(
            "Give --still-here, or --key with --clear or with --after-days and --then."
        )
    status(as_json)


def _new_or_existing(current: Context, path: Path) -> Key:
    key, is_new = key_files.read_or_make_key(path, current.layout.workspace)
    if is_new:
        current.console.notify(
            f"A new key is in {path}. Keep it safe, away from this machine: nothing else opens "
            "what is encrypted to it."
        )
    return key
