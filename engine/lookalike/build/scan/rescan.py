"""Comparing folders with the index: which files are new, changed, moved, gone or out of reach."""

import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress, filterfalse, islice

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.history.inheritance import before_moving, bequeath
from lookalike.build.history.notes import Note, note_on, notes_under
from lookalike.build.scan.exclusions import Sightings, exclusion_below
from lookalike.build.scan.foreign_files import indexed_in
from lookalike.build.scan.moves import Origins, put_places
from lookalike.build.scan.scope import Scope
from lookalike.build.scan.stamps import Stamps, stored_numbers
from lookalike.build.session import Session
from lookalike.build.spool import Spool
from lookalike.catalog.folders import (
    FolderSet,
    count_files,
    files_under,
    is_nested,
    known_folders,
    known_mounts,
    lineage,
)
from lookalike.errors import NotAnImageError
from lookalike.images.formats import HEAD_BYTES, format_of, has_image_suffix
from lookalike.render.text import counted
from lookalike.runtime.progress import progress_bar
from lookalike.sources.local.foreign import foreign_places
from lookalike.sources.local.scan import Found, Walk, directory_stamp, found, is_online
from lookalike_indexes import Ids, Mask
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction

_CHUNK = 4096
_LISTED = 3


class Rescan:
    """`run` reads the disk and one commit of the index. `commit` applies what needs no extraction."""

    def __init__(self, session: Session, tables: Tables, scope: Scope, retry_failed: bool) -> None:
        self._session = session
        self._report = session.report
        self._tables = tables
        self._scope = scope
        self._retry_failed = retry_failed
        self.differing = session.spool()  # new and changed files
        self._stamps = Stamps(tables)
        self._sightings = Sightings(scope.known, scope.new_globs)
        self._foreign = list(scope.passed_over)
        self._inodes = array("q")  # of those files
        self._seen = np.zeros(tables.manifest.next_id, bool)
        self._gone = np.zeros_like(self._seen)
        self.changed = np.zeros_like(self._seen)
        self._unreachable: dict[str, str] = {}  # folder: cause
        self._mounts = set(known_mounts(tables.manifest))
        self._moves: dict[int, Entry] = {}
        self._contested: set[int] = set()  # moved rows whose old paths hold other files
        self._notes: dict[str, Note | None] = {}
        self._noted: set[int] = set()

    def scan(self) -> None:
        with progress_bar("Scanning", None, self._session.progress, "files") as advance:
            self._compare(self._walk(), advance, insist=False)
            self._compare(self._look_at(self._scope.files), advance, insist=self._scope.insist)
        for id_, entry in self._stamps.suspects():
            self._report.unchanged -= 1
            self._consider(entry, id_, expected=True)

    def resolve(self) -> Spool[Entry]:
        """Call it after `scan`. Returns the files to extract."""
        self._sightings.remember(self._scope.folders.__contains__)
        self._notice_unmounted_drives()
        unreachable = FolderSet(self._unreachable)
        self._gone |= files_under(self._tables, self._scope.folders) & ~files_under(self._tables, unreachable)
        self._gone &= ~self._seen
        for name in notes_under(self._tables, self._scope.folders):
            if name not in unreachable and hash(name) not in self._noted:
                self._notes.setdefault(name, None)
        queue = self._without_moves()
        displaced = list(self._stamps.displaced(self._scope.folders, self.changed, self._gone))
        self._gone[displaced], self.changed[displaced] = True, False
        return queue

    def commit(self, transaction: Transaction) -> None:
        before = len(transaction)
        self._stamps.commit(transaction)
        before_moving(transaction, self._moves, self._contested)
        ids, entries = np.fromiter(self._moves, np.int64), list(self._moves.values())
        put_places(transaction, ids, entries)
        bequeath(transaction, np.flatnonzero(self._gone))
        transaction.remove(np.flatnonzero(self._gone))
        touched = sum(old == new.key for old, new in zip(transaction.keys(ids), entries, strict=True))
        transaction.rename(ids, [entry.key for entry in entries])
        for name, note in self._notes.items():
            transaction.put_note(name, note)
        self._report.removed += before - len(transaction)
        self._report.moved += len(ids) - touched
        self._report.unchanged += touched
        known = dict(self._scope.known)
        # A folder that was renamed is not worth waiting for, unless its exclusions have yet to find it.
        left = [path for path in known if not known[path]["exclude"] and len(ids) > touched]
        missing = count_files(transaction, filterfalse(os.path.lexists, [*left, *self._scope.superseded]))
        known = {path: folder for path, folder in known.items() if missing.get(path) != 0}
        transaction.manifest.settings |= {"folders": known, "mounts": sorted(self._mounts)}

    @property
    def has_changes(self) -> bool:
        manifest = self._tables.manifest
        same = self._scope.known == known_folders(manifest) and self._mounts == set(known_mounts(manifest))
        return bool(self._moves or self._notes or self._stamps or self._gone.any() or not same)

    def report_what_was_left_out(self) -> None:
        notes = self._report.notes
        notes += self._scope.notes
        for glob in self._sightings.unmatched if not self._scope.notes else ():
            notes.append(f"nothing matches the exclusion '{glob}' so far")
        if places := [path for path in self._foreign if path not in self._scope.known and is_online(path)]:
            more = f" and {len(places) - _LISTED:,} more" if len(places) > _LISTED else ""
            notes.append(
                f"stayed out of other programs' libraries, snapshots and bins: {', '.join(places[:_LISTED])}"
                f"{more}. To index one, name it"
            )

    def report_offline(self, tables: Tables) -> None:
        """Call it after the commit: what has moved out of a folder no longer waits for it."""
        for path, kept in count_files(tables, FolderSet(self._unreachable)).items():
            cause = self._unreachable[path].lower()
            if kept:
                self._report.offline.append(path)
                self._report.notes.append(
                    f"{path} is offline ({cause}), so the index keeps its {counted(kept, 'image')}. "
                    "If it has moved or is gone for good, use: lookalike relocate, or lookalike remove"
                )
            elif not self._moves and (path in self._scope.known or os.path.isdir(path)):
                self._report.notes.append(f"no images were found in {path}: {cause}")

    def _walk(self) -> Iterator[Found]:
        known = self._scope.known
        covered = {folder["real"] for folder in known.values()}
        roots = list(self._scope.folders)
        unlisted = {
            place for path in known for place in foreign_places(path) if os.path.isdir(place)
        }  # `.zfs`
        for root in roots:
            is_excluded = exclusion_below(root, known)
            walk = Walk(root, is_excluded, covered, self._sightings.notice)
            yield from walk.files()
            self._foreign += walk.foreign
            foreign = FolderSet(walk.foreign + [place for place in unlisted if is_nested(place, [root])])
            roots += (named := FolderSet(path for path in known if path in foreign))
            yield from self._look_at_foreign(
                path
                for path in indexed_in(self._tables, foreign)
                if path not in named and not is_excluded(path)
            )
            self._mounts.update(walk.mounts)
            if not walk.empty:
                self._mounts.update(islice(filter(os.path.ismount, list(lineage(root))[:-1]), 1))
            elif root in known or root in self._mounts:
                self._unreachable[root] = "it is empty"
            for path, cause in walk.unreadable.items():
                self._cannot_reach(path, cause)

    def _look_at_foreign(self, paths: Iterable[str]) -> Iterator[Found]:
        """Their place is there, so one that is missing has been deleted."""
        apart, directory = set(self._scope.files), cache(directory_stamp)
        for path in filterfalse(apart.__contains__, paths):
            try:
                yield found(path, os.stat(path), directory(os.path.dirname(path)))
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self._unreachable[os.path.dirname(path)] = error.strerror or str(error)

    def _look_at(self, paths: Iterable[str]) -> Iterator[Found]:
        online, directory = cache(is_online), cache(directory_stamp)
        for path in paths:
            try:
                status = os.stat(path)
            except OSError as error:
                id_, folder = self._tables.id_of(path), os.path.dirname(path)
                if id_ is None or os.path.lexists(path):
                    self._report.skip(path, f"cannot be read: {error.strerror}")
                elif online(folder):
                    self._gone[id_] = True
                else:
                    self._unreachable[folder] = "it is missing or empty"
            else:
                yield found(path, status, directory(os.path.dirname(path)))

    def _cannot_reach(self, path: str, cause: str) -> None:
        if (id_ := self._tables.id_of(path)) is not None:
            self._seen[id_] = True
            self._report.skip(path, f"cannot be read: {cause}. It stays until you use: lookalike remove")
        else:
            self._unreachable[path] = cause
            if has_image_suffix(path) and not os.path.isdir(path):
                self._report.skip(path, f"cannot be read: {cause}")

    def _notice_unmounted_drives(self) -> None:
        """The mount point of a drive stays behind as a folder, which may be anywhere and hold anything."""
        for mount in [mount for mount in self._mounts if not os.path.ismount(os.path.realpath(mount))]:
            inside = [folder for folder in self._scope.folders if folder in FolderSet([mount])]
            if affected := [mount] if mount in self._scope.folders else inside:
                rows = files_under(self._tables, affected)
                if rows.any() and not self._seen[rows].any():
                    self._unreachable |= dict.fromkeys(affected, "its drive is not mounted")

    def _compare(self, files: Iterator[Found], advance: Callable[[int], object], *, insist: bool) -> None:
        while chunk := list(islice(files, _CHUNK)):
            paths, sizes, mtimes, *_ = zip(*chunk, strict=True)
            ids = np.array([-1 if id_ is None else id_ for id_ in map(self._tables.id_of, paths)], np.int64)
            known = ids >= 0
            same = known & self._equal("size", ids, sizes) & self._equal("mtime", ids, mtimes)
            self._stamps.compare(ids[known], list(compress(chunk, known.tolist())), same[known])
            self._seen[ids[known]] = True
            self._report.unchanged += int(same.sum())
            for position in np.flatnonzero(~same).tolist():
                id_ = int(ids[position]) if known[position] else None
                self._consider(Entry(*chunk[position]), id_, expected=insist or id_ is not None)
            advance(len(chunk))

    def _consider(self, entry: Entry, id_: int | None, *, expected: bool) -> None:
        if self._is_worth_decoding(entry, expected=expected):
            self.differing.append(entry)
            self._inodes.append(entry.inode)
            if id_ is not None:
                self.changed[id_] = True

    def _equal(self, field: str, ids: Ids, values: Sequence[float]) -> Mask:
        equal: Mask = np.equal(stored_numbers(self._tables, field, ids.clip(min=0)), values)
        return equal

    def _is_worth_decoding(self, entry: Entry, *, expected: bool) -> bool:
        if note := note_on(self._tables, entry.key):
            self._noted.add(hash(entry.key))
            if note.stands_for(entry) and (note.reason or not expected) and not self._retry_failed:
                if note.reason:
                    self._report.skip(entry.key, note.reason, note.extra)
                return False
        expected = expected or has_image_suffix(entry.key)
        if not os.access(entry.key, os.R_OK):
            if expected:
                self._report.skip(entry.key, "cannot be read: Permission denied")
            return False
        if not expected and not _starts_like_an_image(entry.key):
            self._notes[entry.key] = Note(entry.size, entry.mtime)
            return False
        return True

    def _without_moves(self) -> Spool[Entry]:
        # Finding inodes reads a field of every row, which is not worth it for single files.
        inodes = np.array(self._inodes if any(self._scope.folders) else (), np.int64)
        afar = self._tables.live_bits().mask(len(self._seen)) & ~self._seen & ~self._gone
        if not (origins := Origins(self._tables, self._gone, self.changed, afar, inodes)):
            return self.differing
        with progress_bar(
            "Looking for moves", len(self.differing), self._session.progress, "files"
        ) as advance:
            self._moves = origins.moves(self.differing, advance)
        taken, queue = {entry.key for entry in self._moves.values()}, self._session.spool()
        for entry in self.differing:
            if entry.key not in taken:
                queue.append(entry)
        moved, overwritten = np.fromiter(self._moves, np.int64), self._tables.ids_of(taken)
        self._contested = set(moved[self.changed[moved]].tolist())
        self._gone[overwritten], self.changed[overwritten] = True, False
        self._gone[moved] = self.changed[moved] = False
        return queue


def _starts_like_an_image(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return bool(format_of(file.read(HEAD_BYTES)))
    except NotAnImageError:
        return False
    except OSError:  # a worker will report it
        return True
