"""What a file has besides its bytes. The disk that it is set aside on may be unable to hold that."""

import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

_PERMISSIONS = 0o777  # a journal must not be able to make a file setuid
_USERS_OWN = "user."  # the extended attributes that hold tags and ratings


class Attributes(NamedTuple):
    mode: int
    uid: int
    gid: int
    atime_ns: int
    mtime_ns: int
    extended: dict[str, str]  # values in hexadecimal

    @classmethod
    def of(cls, path: str) -> "Attributes":
        status, extended = os.lstat(path), {}
        if sys.platform == "linux":
            with suppress(OSError):  # the disk has none
                names = [name for name in os.listxattr(path) if name.startswith(_USERS_OWN)]
                extended = {name: os.getxattr(path, name).hex() for name in names}
        mode = stat.S_IMODE(status.st_mode) & _PERMISSIONS
        return cls(mode, status.st_uid, status.st_gid, status.st_atime_ns, status.st_mtime_ns, extended)

    def apply(self, path: str) -> list[str]:
        """Change what differs, and name what could not be changed."""
        now, changes = Attributes.of(path), dict[str, Callable[[], None]]()
        if sys.platform == "linux":
            for name, value in self.extended.items() - now.extended.items():
                if name.startswith(_USERS_OWN):
                    changes[f"attribute {name}"] = partial(os.setxattr, path, name, bytes.fromhex(value))
        if (now.atime_ns, now.mtime_ns) != (self.atime_ns, self.mtime_ns):
            changes["time"] = partial(os.utime, path, ns=(self.atime_ns, self.mtime_ns))
        if now.mode != self.mode:
            changes["permissions"] = partial(os.chmod, path, self.mode & _PERMISSIONS)
        if sys.platform != "win32" and (now.uid, now.gid) != (self.uid, self.gid):
            changes["owner"] = partial(os.chown, path, self.uid, self.gid)
        failed = []
        for what, change in changes.items():
            try:
                change()
            except (OSError, OverflowError):
                failed.append(what)
        return [what for what in failed if what != "time" or now.mtime_ns != self.mtime_ns]
