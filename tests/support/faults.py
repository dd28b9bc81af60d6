"""Crashes and a full disk, at every step by which a command changes the disk.

A crash is a snapshot taken just before a step: unlike an exception, it runs no clean-up. So one
run of a command gives all of its wrecks. A full disk is an error, so it takes a run for each step.
"""

import builtins
import ctypes
import errno
import io
import itertools
import os
import stat
import sys
import zlib
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from hippocampus.storage import freshness
from hippocampus.storage.local.database import Database

FOLDER = None
EVERY_WRITE = bool(os.environ.get("HIPPOCAMPUS_TEST_EVERY_WRITE"))
_CAPABILITY_VERSION, _DAC_OVERRIDE = 0x20080522, 1 << 1


class Disk:
    """A folder as a dict from relative names to bytes, or to FOLDER."""

    def __init__(self, folder):
        self._top = f"{folder}/"

    def snapshot(self, inside=""):
        found = {}
        for entry in os.scandir(self._top + inside):
            name = inside + entry.name
            if entry.is_dir():
                found[name] = FOLDER
                found |= self.snapshot(f"{name}/")
            else:
                with io.FileIO(entry.path) as file:
                    found[name] = file.readall()
        return found

    def restore(self, wanted, present=None):
        present = self.snapshot() if present is None else present
        for name in sorted(present, reverse=True):
            if name not in wanted or wanted[name] != present[name]:
                (os.rmdir if present[name] is FOLDER else os.unlink)(self._top + name)
        for name, data in sorted(wanted.items()):
            if name in present and present[name] == data:
                continue
            if data is FOLDER:
                os.mkdir(self._top + name, 0o700)
            else:
                with io.FileIO(
                    os.open(self._top + name, os.O_WRONLY | os.O_CREAT, 0o600), "w"
                ) as f:
                    f.write(data)


def make_repeatable(monkeypatch):
    """A restored file has a new inode, so stamps go by content: or every cache would look stale,
    be rebuilt, and hide the ones that a crash really leaves stale."""

    class ByContent:
        def __getattr__(self, name):
            return getattr(os, name)

        def stat(self, path):
            if os.path.isdir(path):
                data = repr(sorted(os.listdir(path))).encode()
            else:
                with io.FileIO(path) as file:
                    data = file.readall()
            mark = zlib.crc32(data)
            return SimpleNamespace(st_ino=mark, st_size=len(data), st_mtime_ns=0, st_ctime_ns=0)

    monkeypatch.setattr(freshness, "os", ByContent())


@contextmanager
def before_each_step(action):
    """Calls `action` with "create", "append", "write", "sync", "rename", "delete", or the
    database's "commit". test_store_crashes.py kills a process inside one."""

    def opening(path, flags, *_, **__):
        if flags & os.O_APPEND:
            return "append"
        return "create" if flags & os.O_CREAT and not os.path.exists(path) else ""

    def opening_by_name(file, mode="r", *_, opener=None, **__):
        return "write" if set(mode) & set("wax+") and not (opener or isinstance(file, int)) else ""

    def syncing(descriptor):
        # That is where buffered bytes reach the disk, or do not.
        return "sync" if stat.S_ISDIR(os.fstat(descriptor).st_mode) else "write"

    kinds = {
        (os, "open"): opening,
        (io, "open"): opening_by_name,
        (builtins, "open"): opening_by_name,
        (os, "fsync"): syncing,
        (os, "mkdir"): lambda path, *_, **__: "" if os.path.isdir(path) else "create",
        (os, "replace"): lambda *_, **__: "rename",
        (os, "rename"): lambda *_, **__: "rename",
        (os, "unlink"): lambda *_, **__: "delete",
        (os, "remove"): lambda *_, **__: "delete",
        (os, "rmdir"): lambda *_, **__: "delete",
        (Database, "transaction"): lambda database: "" if database._in_memory else "commit",
    }

    acting = []

    def intercepted(real, kind_of):
        def call(*args, **options):
            if not acting and (kind := kind_of(*args, **options)):
                acting.append(kind)  # What the action itself writes is no step.
                try:
                    action(kind)
                finally:
                    acting.clear()
            return real(*args, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for (module, name), kind_of in kinds.items():
            patch.setattr(module, name, intercepted(getattr(module, name), kind_of))
        yield


def crashes(disk, work):
    """Every distinct state that killing `work` could leave, in order. The last is its end."""
    wrecks = [disk.snapshot()]

    def photograph(kind=""):
        if (now := disk.snapshot()) != wrecks[-1]:
            wrecks.append(now)

    with before_each_step(photograph):
        work()
    photograph()
    return wrecks


@contextmanager
def refusing_writes(code, *, after=0):
    """The disk takes that many writes and no more. Yields the list of what it refused."""
    left, refused, last = after, [], ""

    def refuse(kind):
        nonlocal left, last
        if kind == "rename" and code == errno.ENOSPC and not (EVERY_WRITE or refused):
            return  # It unwinds as the write before it does.
        if kind == "sync" or (kind == "delete" and code == errno.ENOSPC):
            last = ""
            return
        # A new file counts when it is written. Failing at any of a row of like steps unwinds
        # alike, so the first stands for all.
        is_free = kind == "create" or (kind == last != "commit" and not EVERY_WRITE)
        last = last if kind == "create" else kind
        if refused or (not left and not (is_free and after)):
            refused.append(kind)
            raise OSError(code, os.strerror(code))
        left -= not is_free

    with before_each_step(refuse):
        yield refused


def full_disks(disk, start, work):
    """What `work` returns when the disk fills up at each of its writes, and stays full."""
    for room in itertools.count():
        disk.restore(start)
        with refusing_writes(errno.ENOSPC, after=room) as refused:
            outcome = work()
        if not refused:
            return
        yield outcome


@contextmanager
def without_room():
    """No file may take a byte, by the kernel's word, so SQLite's own writes fail too."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def read_only(folder):
    """By its real permissions, which root is made to obey meanwhile."""
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        with _without_override():
            if os.access(folder, os.W_OK, effective_ids=os.access in os.supports_effective_ids):
                pytest.skip("this account may write anywhere")
            yield
    finally:
        for path, mode in modes.items():
            if path.exists():
                path.chmod(mode)


@contextmanager
def _without_override():
    """Root gives up its capabilities, not its id: it must still read Python's own files."""
    if sys.platform != "linux" or os.geteuid():
        yield
        return
    libc = ctypes.CDLL(None)
    header, held = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, held) == 0
    assert libc.capset(header, (ctypes.c_uint32 * 6)(held[0] & ~_DAC_OVERRIDE, *held[1:])) == 0
    try:
        yield
    finally:
        assert libc.capset(header, held) == 0
