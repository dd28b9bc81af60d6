"""What must hold of a store after a command was cut short, whichever command it was."""

import re
from dataclasses import dataclass

from hippocampus.storage import audit
from hippocampus.storage.files import TEMP_PREFIX
from hippocampus.views import core_memories
from hippocampus.wiring import open_workspace
from tests.support import stored
from tests.support.faults import FOLDER, Disk, crashes, full_disks

# Ids, hashes, keys and ciphertext, which differ from run to run.
_RANDOM = re.compile(rb"-----BEGIN AGE.*?END AGE|[A-Za-z0-9+/]{40,}|[0-9a-f]{12,}", re.DOTALL)
_TEMP_NAME = re.compile(re.escape(TEMP_PREFIX).encode() + rb"[\w.-]*")
_RECORDS = ("memories", "turns", "episodes", "header", "files/")
_PROGRESS = ("state/waiting", "state/backlog", "state/cursors")


@dataclass
class Case:
    """A command line, in a store that has been made ready for it."""

    args: list
    # How many whole states it passes through on its way, each a commit of its own.
    stages: int = 0
    # Whether a job may finish it from there. Otherwise it is run again.
    resumes: bool = False
    # Files that tell a second run from a first, as the counts in the audit log do.
    may_differ: tuple = ()
    # Text that no file of the workspace may hold once the work is finished.
    gone: str = ""
    # A command that must work afterwards, such as opening what was encrypted.
    then: tuple = ()
    # Whether the store starts out damaged, for the command to mend.
    damaged: bool = False
    # Whether merely opening the store does the work, so that its start is never seen again.
    catches_up: bool = False
    # The scheduled job that comes next, and finishes what is left.
    job: tuple = ("encode", "--no-llm")


class Trial:
    def __init__(self, ws, case):
        self.ws, self.case, self.disk = ws, case, Disk(ws.folder)
        self._start = self.disk.snapshot()
        self._old_tokens = set(_RANDOM.findall(b" ".join(filter(None, self._start.values()))))
        self._masked, self._checked = {}, set()
        layout = open_workspace().layout
        self._database, self._index = self._name(layout.database), self._name(layout.index)
        derived = [entry.path for entry in layout.registry if entry.file_class == "cache"]
        # Markers of work under way, and counts that nothing is decided by.
        aside = [layout.lock, layout.erasing, layout.vault_moving, layout.events]
        aside.append(layout.database.parent)
        self._not_facts = tuple(map(self._name, [*derived, *aside, layout.store_id]))

    def survives_crashes(self):
        self._wrecks = crashes(self.disk, lambda: self.ws.run(*self.case.args))
        self._whole = [self._facts(self._start), self._facts(self._wrecks[-1])]
        assert len(self._wrecks) > 1, "the case changes nothing, so it tests nothing"
        self._finished = self._after_the_next_job()
        present = None
        for wreck in self._wrecks:
            self.disk.restore(wreck, present)
            present = self._check()
        return len(self._wrecks)

    def survives_full_disks(self):
        """After `survives_crashes`, which found what the command should lead to."""
        runs = full_disks(self.disk, self._start, lambda: self.ws.run(*self.case.args, code=None))
        count = 0
        for ran in runs:
            is_told = "space" in ran.err + ran.out
            assert ran.code == 0 or (ran.code == 1 and is_told), ran
            self._check(is_done=not is_told)
            count += 1
        return count

    def _check(self, *, is_done=False):
        """The disk as it is left, if that is known."""
        context = open_workspace()
        if not context.is_locked() and not self.case.damaged:
            context.store.index(context.today())  # Readers take no lock.
        assert not context.store.is_unfinished(), "a reader would see half of a commit"
        with context.store.locked(dormant_too=True):
            opened = self.disk.snapshot()
        facts = self._facts(opened)
        assert not self.case.catches_up or facts == self._whole[1], f"a mix: {self._mix(facts)}"
        assert not is_done or facts == self._whole[1], "it reported success"
        if facts not in self._whole:
            self._whole.append(facts)
            assert len(self._whole) - 2 <= self.case.stages, f"a mix: {self._mix(facts)}"
        if (key := self._likeness(opened)) in self._checked:
            return opened
        self._checked.add(key)
        assert self.case.damaged or audit.verify(context.layout).problem == ""
        is_midway = facts not in self._whole[:2]
        if facts == self._whole[0] or (is_midway and not self.case.resumes):
            self.ws.run(*self.case.args)
        differences = _differences(self._after_the_next_job(), self._finished)
        if differences and is_midway and self.case.resumes:
            self.disk.restore(opened)
            self.ws.run(*self.case.args)
            differences = _differences(self._after_the_next_job(), self._finished)
        assert not differences, (
            f"{list(differences)} stay wrong after {self._mix(facts)}: {differences}"
        )
        return None

    def _after_the_next_job(self):
        ws = self.ws
        ws.run(*self.case.job)
        left = self.disk.snapshot()
        assert not (temps := [name for name in left if TEMP_PREFIX in name]), f"left: {temps}"
        assert not self.case.gone or not (held := ws.holding(self.case.gone)), f"still in {held}"
        context = open_workspace()
        assert audit.verify(context.layout).problem == ""
        shown = {
            "core file": left.get(self._name(context.layout.core_file)),
            "load-core": core_memories.text(context) if context.layout.home.exists() else "",
        }
        if self.case.then:
            ws.run(*self.case.then)
            left = self.disk.snapshot()
        kept = {
            name: data for name, data in left.items() if not name.endswith(self.case.may_differ)
        }
        return self._facts(kept, self.case.may_differ) | shown

    def _name(self, path):
        return path.relative_to(self.ws.folder).as_posix()

    def _facts(self, snapshot, leaving_out=()):
        found = {
            name: stored.without_revisions(data) if name == self._index else data
            for name, data in snapshot.items()
            if data is not FOLDER and not name.startswith(self._not_facts) and not _is_a_claim(name)
            if TEMP_PREFIX not in name and "/staging/" not in name
        }
        for name, data in stored.records_in(snapshot.get(self._database)).items():
            if name.startswith(_RECORDS + _PROGRESS) and not name.endswith(leaving_out):
                found[f"(database) {name}"] = data
            elif data == b"{":
                found[f"(database) {name}"] = b"damaged"
        return {self._mask_name(name): self._mask(data) for name, data in found.items()}

    def _likeness(self, snapshot):
        """The same for two states that differ only by chance."""
        snapshot = snapshot | stored.records_in(snapshot.get(self._database))
        for name in ("published", "delivered", self._database):
            snapshot.pop(name, None)
        return frozenset(
            (self._mask_name(name), len(data) if ".sqlite" in name else self._mask(data))
            for name, data in snapshot.items()
            if data is not FOLDER and not name.endswith(("stamp", "core.txt", "idle"))
        ) | {
            (name, self._start.get(name) == snapshot[name])
            for name in snapshot
            if "cache/" in name and not name.endswith(("caught-up-stamp", "idle"))
        }

    def _mask_name(self, name):
        if name not in self._masked:
            parts = (self._mask(part.encode()).decode() for part in name.split("/"))
            self._masked[name] = name if name in self._start else "/".join(parts)
        return self._masked[name]

    def _mask(self, data):
        """What is random and new is masked. What is old stays, so a changed key shows."""
        if data not in self._masked:
            if data.startswith(b"age-encryption.org"):
                masked = data if data in self._start.values() else b"(encrypted)"
            elif data.startswith(b"<!"):  # A page, which is slow to search.
                masked = len(data)
            else:
                masked = _RANDOM.sub(
                    lambda token: token[0] if token[0] in self._old_tokens else b"*",
                    _TEMP_NAME.sub(b"(temp)", data),
                )
            self._masked[data] = masked
        return self._masked[data]

    def _mix(self, facts):
        before, after = (list(_differences(facts, whole)) for whole in self._whole[:2])
        return f"{before} changed and {after} yet to"


def _is_a_claim(name):
    """Like the id, it only says whose key folder that is."""
    return name.startswith("keys/") and name.endswith("/workspace")


def _differences(one, other):
    return {
        name: (one.get(name), other.get(name))
        for name in one | other
        if one.get(name) != other.get(name)
    }
