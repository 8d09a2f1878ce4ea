"""One file's way out and back, each step checked by hash and written in the journal."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from lookalike.duplicates.aside import moving
from lookalike.duplicates.aside.journal import PRIVATE, Entry, Journal, Step
from lookalike.images.encoded import Streamed
from lookalike.sources.content import HAS_CHANGED, digest_of
from lookalike.sources.local.aside import aside_folder_around
from lookalike.sources.local.links import is_mounted
from lookalike.sources.local.placeholders import refuse_placeholder

_ROOM_FOR_THE_JOURNAL = 1 << 20  # bytes. A restore must be able to write there before it can free anything


class RefusedError(Exception):
    """Why one file stays where it is. The run goes on."""


class NotSpareError(RefusedError):
    """It stays by a rule, so nothing has gone wrong."""


@contextmanager
def refusing() -> Iterator[None]:
    """What the system has against one file is such a refusal too."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        raise RefusedError(cause[:1].lower() + cause[1:]) from error


def digest_at(path: str) -> str:
    refuse_placeholder(os.stat(path))
    return digest_of(Streamed(partial(moving.open_regular, path), b"", 0)).hex()


def begin(journal: Journal, entries: list[Entry]) -> None:
    """Record that a picture and its sidecars are about to leave, unless they would fill another disk."""
    with refusing():
        if os.stat(entries[0].path).st_dev != os.stat(journal.folder).st_dev:
            total, _, free = shutil.disk_usage(journal.folder)  # some network drives tell neither
            if total and free < sum(entry.size for entry in entries) + _ROOM_FOR_THE_JOURNAL:
                raise RefusedError(f"there is no room for it on the disk of {journal.folder}")
    journal.begin(entries)


def leave(journal: Journal, entry: Entry, kept_digest: str) -> None:
    """Move a file to its place in the journal's folder, if it and the kept file are what they should be."""
    with refusing(), _arriving(journal, entry, Step.ASIDE):
        place = journal.place_of(entry)
        stamp = _checked_keeper(entry, kept_digest)
        if not _holds(entry.path, entry.digest):
            raise RefusedError(f"it {HAS_CHANGED}")

        def confirm() -> None:
            """The spare file's name is gone now, so a kept file that depended on it is gone too."""
            if _stamp(entry.kept) != stamp:
                raise RefusedError(f"the file to keep has just changed: {entry.kept}")
            if not _holds(place, entry.digest):
                raise RefusedError(moving.CHANGED_MEANWHILE)

        moving.make_folders(os.path.dirname(place), PRIVATE)
        moving.move(entry.path, place, entry.token, confirm)


def come_back(journal: Journal, entry: Entry) -> None:
    with refusing():
        place = journal.place_of(entry)
        is_taken = RefusedError(f"another file is in its place, so it stays as {place}")
        if not os.path.lexists(place):
            if not _holds(entry.path, entry.digest):
                raise RefusedError(f"it is no longer in {journal.folder}. {entry.kept} was kept for it")
            return journal.record(entry, Step.BACK)  # the user has moved it
        if not _holds(place, entry.digest):
            raise RefusedError(f"it has changed since it was set aside, so it stays as {place}")
        _require_drive(entry)
        if os.path.lexists(entry.path):
            raise is_taken
        moving.make_folders(os.path.dirname(entry.path))
    journal.record(entry, Step.RETURNING)
    with refusing(), _arriving(journal, entry, Step.BACK):
        try:
            moving.move(place, entry.path, entry.token)
        except FileExistsError:  # so that file is no half-written one of this move
            moving.settle(entry.path, place, entry.token, is_going_home=False)
            journal.record(entry, Step.ASIDE)
            raise is_taken from None


def put_attributes_back(entry: Entry) -> list[str]:
    """Names those that it could not. A file that has been edited since it came back keeps its own."""
    with refusing():
        return entry.attributes.apply(entry.path) if _holds(entry.path, entry.digest) else []


def recover(journal: Journal, entry: Entry) -> None:
    """Clean up after a move that was cut short, and record where the file has ended up.

    A sidecar that is still at home while its picture is aside stays `LEAVING`.
    """
    with refusing():
        _require_drive(entry)
        place, is_going_home = journal.place_of(entry), entry.step is Step.RETURNING
        moving.settle(entry.path, place, entry.token, is_going_home=is_going_home)
        if is_going_home:
            journal.record(entry, Step.ASIDE if os.path.lexists(place) else Step.BACK)
        elif _holds(place, entry.digest) or (os.path.lexists(place) and not os.path.lexists(entry.path)):
            journal.record(entry, Step.ASIDE)
        elif not (os.path.lexists(entry.path) and journal.is_aside(entry.picture)):
            journal.record(entry, Step.CLOSED)


@contextmanager
def _arriving(journal: Journal, entry: Entry, goal: Step) -> Iterator[None]:
    """Around a move. One that fails at its very end has arrived all the same."""
    try:
        yield
    except (OSError, RefusedError):
        if entry.step in (Step.LEAVING, Step.RETURNING):
            with suppress(RefusedError):  # the next run tries again
                recover(journal, entry)
        if entry.step is not goal or (goal is Step.ASIDE and os.path.lexists(entry.path)):
            raise
    else:
        journal.record(entry, goal)


def _require_drive(entry: Entry) -> None:
    """Or else its folders would be made anew, on the wrong disk."""
    if not os.path.isdir(os.path.dirname(entry.path)):
        if entry.mount and not is_mounted(entry.mount):
            raise RefusedError(f"the drive at {entry.mount} is not mounted")
        if not os.path.isdir(entry.root):
            raise RefusedError(f"{entry.root} is missing. Plug in its drive, `relocate` it, or make it anew")


def _checked_keeper(entry: Entry, digest: str) -> object:
    if (stamp := _stamp(entry.kept)) is None:
        raise RefusedError(f"the file to keep is offline or missing: {entry.kept}")
    if os.path.samefile(entry.kept, entry.path):
        raise RefusedError(f"it is the same file as the one to keep, so it takes no space: {entry.kept}")
    if aside_folder_around(entry.kept):
        raise RefusedError(f"the file to keep has itself been set aside: {entry.kept}")
    if digest_at(entry.kept) != digest:
        raise RefusedError(f"the file to keep has changed: {entry.kept}")
    return stamp


def _holds(path: str, digest: str) -> bool:
    """Itself, and not through a link."""
    return os.path.isfile(path) and not os.path.islink(path) and digest_at(path) == digest


def _stamp(path: str) -> object:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
