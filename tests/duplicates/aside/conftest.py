import builtins
import errno
import os
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from lookalike.duplicates.aside import moving
from lookalike.errors import StorageError


class Killed(BaseException):
    pass


class Disk:
    """Stands between the code and every call that changes a disk, to make the nth of them fail."""

    def __init__(self, monkeypatch):
        self.has_links, self.boundary = True, None  # no link crosses the edge of the folder `boundary`
        self.before = lambda name, *arguments: None
        self.is_struck = False
        for name in ("link", "rename", "replace", "unlink", "mkdir", "write", "fsync", "utime", "chmod"):
            monkeypatch.setattr(os, name, self._watched(name, getattr(os, name)))
        monkeypatch.setattr(moving, "open", self._watched("open", builtins.open), raising=False)
        monkeypatch.setattr(shutil, "copyfileobj", self._copy)

    def _watched(self, name, call):
        def watched(*arguments, **options):
            if name == "write":  # it may stop halfway
                call(arguments[0], arguments[1][:9])
                self.before(name, *arguments)
                return len(arguments[1][:9]) + call(arguments[0], arguments[1][9:])
            if name != "open" or arguments[1] != "rb":
                self.before(name, *arguments)
            if name in ("link", "rename") and self._are_on_two_disks(arguments):
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            if name == "link" and not self.has_links:
                raise OSError(errno.EPERM, "Operation not permitted")
            return None if name == "fsync" else call(*arguments, **options)

        return watched

    def _are_on_two_disks(self, paths):
        return self.boundary and len({Path(path).is_relative_to(self.boundary) for path in paths}) > 1

    def _copy(self, source, target, _):
        target.write(source.read(10))
        target.flush()
        self.before("copy", source.name, target.name)
        target.write(source.read())

    @contextmanager
    def at_step(self, step, strike, *, lasting=False):
        """Calls `strike` before that step, and if it is `lasting`, before all that follow."""
        steps, self.is_struck = iter(range(10**6)), False

        def before(*call):
            if (now := next(steps)) == step or (lasting and now > step):
                self.is_struck = True
                strike(*call)

        self.before = before
        try:
            with suppress(Killed, StorageError, OSError):
                yield
        finally:
            self.before = lambda *_: None

    def failing(self, step, how):
        def strike(name, *_):
            if how == "kill":
                raise Killed
            if how == "error" or name != "unlink":
                raise OSError(errno.ENOSPC, "No space left on device")

        return self.at_step(step, strike, lasting=how != "error")


@pytest.fixture
def disk(monkeypatch):
    return Disk(monkeypatch)


@pytest.fixture
def aside(tmp_path):
    return tmp_path / "aside"


@pytest.fixture
def files():
    """The files below a folder, with their bytes. The journal and its lock are left out."""
    return lambda folder: {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith("lookalike-set-aside.")
    }
