"""Moving one file so that no race, kill or full disk can cost its content, or another file's.

POSIX has no rename that refuses to replace a file, and none between disks. So a move has two halves:

1. `duplicate` gives the content a second name, with calls that fail if the name is taken.
2. `retire` renames the first name to a private one, where nobody else can swap the file. It removes that
   only if the second name holds all of its bytes. Otherwise the file gets its name back.
"""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from lookalike.sources.local.aside import PRIVATE_PREFIX

CHANGED_MEANWHILE = "it changed while it was being moved"
_BLOCK = 1 << 20
_SCRAPS = ("partial", "probe")  # private names of files that this module has made itself


def move(source: str, target: str, token: str, confirm: Callable[[], None] = lambda: None) -> None:
    """If it raises, `settle` says where the file is.

    token: makes the private names, which must be known to whoever cleans up after a kill.
    confirm: raises to call the move off. It runs when the source's name is gone, but can still come back.
    """
    duplicate(source, target, token)
    retire(source, target, token, confirm)


def duplicate(source: str, target: str, token: str) -> None:
    """Durably. Only on a disk without hard links is the target ever seen half written."""
    if _link(source, target):
        _sync(target)  # it may have been written a moment ago, by anyone
    elif _has_hard_links(target, token):
        _copy(source, partial := _private(target, token, "partial"))
        os.link(partial, target)
        _unlink(partial)
    else:
        _copy(source, target)
    sync_folder(os.path.dirname(target))


def retire(path: str, twin: str, token: str, confirm: Callable[[], None] = lambda: None) -> None:
    """Remove a name, if `twin` holds all that its file does."""
    os.rename(path, held := _private(path, token, "held"))
    try:
        if not _is_start_of(held, twin):
            raise OSError(errno.EAGAIN, CHANGED_MEANWHILE)
        confirm()
    except BaseException:
        _give_back(held, path, token)
        raise
    _unlink(held)
    sync_folder(os.path.dirname(path))


def settle(home: str, aside: str, token: str, *, is_going_home: bool) -> None:
    """Clean up after a move that was cut short, in either direction. A file in both places stays at home."""
    for path, other in ((home, aside), (aside, home)):
        for scrap in filter(os.path.lexists, (_private(path, token, purpose) for purpose in _SCRAPS)):
            _unlink(scrap)
        if os.path.lexists(held := _private(path, token, "held")):
            if _is_start_of(held, other) or _is_start_of(held, path):
                _unlink(held)
            else:
                _give_back(held, path, token)
    if _is_start_of(aside, home):
        retire(aside, home, token)
    elif is_going_home and _is_start_of(home, aside):  # half written
        retire(home, aside, token)


def open_regular(path: str) -> BinaryIO:
    if not stat.S_ISREG(os.stat(path).st_mode):  # a named pipe would wait for a writer
        raise OSError(errno.EINVAL, "it is not a regular file")
    return open(path, "rb")


def make_folders(folder: str, mode: int = 0o777) -> None:
    """Durably, and each with this mode."""
    if not os.path.isdir(folder) and (parent := os.path.dirname(folder)) != folder:
        make_folders(parent, mode)
        os.makedirs(folder, mode, exist_ok=True)
        sync_folder(parent)


def sync_folder(folder: str) -> None:
    if sys.platform != "win32":  # which cannot open a folder
        _sync(folder)


def flush(descriptor: int) -> None:
    """To the disk itself."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync stops at the drive's cache
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    except OSError as error:  # some systems cannot sync a folder, or what is open only for reading
        if error.errno not in (errno.EINVAL, errno.EBADF, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def _link(source: str, target: str) -> bool:
    """False between disks, and on a disk without hard links. Systems have many error codes for those."""
    try:
        os.link(source, target)
    except FileExistsError:
        raise
    except OSError:
        return False
    return True


def _has_hard_links(beside: str, token: str) -> bool:
    first, second = (_private(beside, token, purpose) for purpose in _SCRAPS)
    open(first, "xb").close()
    if has_them := _link(first, second):
        _unlink(second)
    _unlink(first)
    return has_them


def _copy(source: str, target: str) -> None:
    with open_regular(source) as old, open(target, "xb", opener=_for_the_owner) as new:
        shutil.copyfileobj(old, new, _BLOCK)
        new.flush()
        with suppress(OSError):  # a disk may have no permissions, so the journal has them too
            shutil.copystat(source, target)
        flush(new.fileno())
        if sys.platform == "linux":  # so that it is verified from the disk, and not from memory
            os.posix_fadvise(new.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    if os.path.getsize(source) != os.path.getsize(target) or not _is_start_of(source, target):
        raise OSError(errno.EIO, "its copy differs from it")


def _for_the_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _give_back(held: str, path: str, token: str) -> None:
    if os.path.lexists(path):
        raise OSError(errno.EEXIST, f"another file took its place, so it is now {held}")
    if stat.S_ISREG(os.lstat(held).st_mode):
        duplicate(held, path, token)
        _unlink(held)
    else:  # a link or a folder had taken the file's place
        os.rename(held, path)


def _is_start_of(path: str, whole: str) -> bool:
    """Whether both are plain files, and the second has every byte of the first."""
    try:
        statuses = os.lstat(path), os.lstat(whole)
    except (FileNotFoundError, NotADirectoryError):
        return False
    if not all(stat.S_ISREG(status.st_mode) for status in statuses):
        return False
    if statuses[0].st_nlink > 1 and statuses[0].st_ino and os.path.samestat(*statuses):
        return True
    with open(path, "rb") as first, open(whole, "rb") as second:
        return all(block == second.read(len(block)) for block in iter(lambda: first.read(_BLOCK), b""))


def _unlink(private: str) -> None:
    if sys.platform == "win32":  # which refuses to remove a name of a read-only file
        os.chmod(private, stat.S_IWRITE)
    os.unlink(private)


def _private(path: str, token: str, purpose: str) -> str:
    """Beside the path. Its length does not depend on the file's name, which may be as long as can be."""
    return os.path.join(os.path.dirname(path), f"{PRIVATE_PREFIX}{token}.{purpose}")
