"""Following folders: a rescan whenever their files have changed. In between, the index is not locked."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from lookalike.build.report import Report
from lookalike.catalog.folders import FolderSet, known_folders
from lookalike.catalog.items import PathLike, spelling_of
from lookalike.errors import IndexLockedError, InvalidInputError
from lookalike.sources.keys import is_url
from lookalike_indexes.database import Database

QUIET_MS = 400  # without a change, after which files count as written
LONGEST_WAIT_MS = 10_000  # for such a pause
TICK_MS = 2_000  # between tries at a locked index, and looks for folders that have come or gone


def watch(
    database: Database,
    paths: Iterable[PathLike] | None,
    scan: Callable[[list[str]], Report],
    stop: threading.Event | None,
) -> Iterator[Report]:
    """Each rescan's report. With no paths, it follows all local folders that the index knows."""
    with database.snapshot() as snapshot:
        named = None if paths is None else [spelling_of(snapshot, path) for path in paths]
        known = known_folders(snapshot.manifest)
    if named is not None:
        named = [path for path in named if not is_url(path) and (path in known or os.path.isdir(path))]
    if not _local_folders(database, named):
        raise InvalidInputError("there is no local folder to watch. Name one")
    stop = stop or threading.Event()
    while not stop.is_set():
        if not (online := _online(database, named)):
            stop.wait(TICK_MS / 1000)
            continue
        # The watcher ends on a name that is not UTF-8, and on a folder that goes. A new one rescans all.
        with suppress(WatchfilesRustInternalError, FileNotFoundError):
            due: set[str] = set()
            with closing(_changes(list(online), os.path.realpath(database.folder), stop)) as changes:
                for changed in changes:
                    if _online(database, named) != online:
                        break
                    if due := due | changed:
                        with suppress(IndexLockedError):
                            report, due = scan(sorted(due)), set()
                            yield report


def _changes(folders: list[str], index: str, stop: threading.Event) -> Generator[set[str], None, None]:
    """At every tick, the folders in which something has changed. At first, once they are watched, all."""
    by_real_path = {os.path.realpath(folder): folder for folder in folders}
    roots, own = FolderSet(by_real_path), FolderSet([index])
    ticks = watchfiles.watch(
        *roots,
        watch_filter=lambda _, path: path not in own,
        step=QUIET_MS,
        debounce=LONGEST_WAIT_MS,
        stop_event=stop,
        rust_timeout=TICK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    for tick, events in enumerate(ticks):
        touched = {roots.enclosing(path) for _, path in events}
        everywhere = not tick or None in touched  # a change behind a link may be told under its target
        yield {
            folder for real, folder in by_real_path.items() if everywhere or roots.enclosing(real) in touched
        }


def _local_folders(database: Database, named: list[str] | None) -> list[str]:
    if named is not None:
        return named
    with database.snapshot() as snapshot:
        return [path for path in known_folders(snapshot.manifest) if not is_url(path)]


def _online(database: Database, named: list[str] | None) -> dict[str, tuple[int, int]]:
    """Each folder that is there, with what tells it from another that takes its place, as a drive does."""
    online = {}
    for path in _local_folders(database, named):
        with suppress(OSError):
            status = os.stat(path)
            online[path] = status.st_dev, status.st_ino
    return online
