"""Comparing folders with the index: which files are new, changed, moved, gone or out of reach."""

import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np

from lookalike.build.loading import Source
from lookalike.build.moves import Origins, put_places
from lookalike.build.notes import Note, note_on
from lookalike.build.scope import Scope
from lookalike.build.session import Session
from lookalike.build.spool import Spool
from lookalike.errors import NotAnImageError
from lookalike.folders import (
    FolderSet,
    count_files,
    files_under,
    is_nested,
    known_folders,
    known_mounts,
    lineage,
)
from lookalike.images.formats import HEAD_BYTES, format_of, has_image_suffix
from lookalike.images.scan import Found, Walk, exclusion_patterns, found, is_online
from lookalike.progress import progress_bar
from lookalike.text import counted
from lookalike_indexes import Ids, Mask
from lookalike_indexes.tables import Tables
from lookalike_indexes.transaction import Transaction

_CHUNK = 4096


class Rescan:
    """`run` reads the disk and one commit of the index. `commit` applies what needs no extraction."""

    def __init__(self, session: Session, tables: Tables, scope: Scope, retry_failed: bool) -> None:
        self._session = session
        self._report = session.report
        self._tables = tables
        self._scope = scope
        self._retry_failed = retry_failed
        self._differing = session.spool()
        self._inodes = array("q")  # of those files
        self._seen = np.zeros(tables.manifest.next_id, bool)
        self._gone = np.zeros_like(self._seen)
        self.changed = np.zeros_like(self._seen)
        self._unreachable: dict[str, str] = {}  # folder: cause
        self._mounts = set(known_mounts(tables.manifest))
        self._moves: dict[int, Source] = {}
        self._notes: dict[str, Note | None] = {}
        self._noted: set[int] = set()

    def run(self) -> Spool[Source]:
        """Returns the files to extract."""
        with progress_bar("Scanning", None, self._session.progress, "files") as advance:
            self._compare(self._walk(), advance, insist=False)
            self._compare(self._look_at(self._scope.files), advance, insist=self._scope.insist)
        self._notice_unmounted_drives()
        unreachable = FolderSet(self._unreachable)
        self._gone |= files_under(self._tables, self._scope.folders) & ~files_under(self._tables, unreachable)
        self._gone &= ~self._seen
        for name in self._tables.note_names():
            if name in self._scope.folders and name not in unreachable and hash(name) not in self._noted:
                self._notes.setdefault(name, None)
        return self._without_moves()

    def commit(self, transaction: Transaction) -> None:
        before = len(transaction)
        transaction.remove(np.flatnonzero(self._gone))
        ids, sources = np.fromiter(self._moves, np.int64), list(self._moves.values())
        touched = sum(old == new.key for old, new in zip(transaction.keys(ids), sources, strict=True))
        transaction.rename(ids, [source.key for source in sources])
        put_places(transaction, ids, sources)
        for name, note in self._notes.items():
            transaction.put_note(name, note)
        self._report.removed += before - len(transaction)
        self._report.moved += len(ids) - touched
        self._report.unchanged += touched
        known = dict(self._scope.known)
        if len(ids) > touched:  # a folder that was renamed is not worth waiting for
            missing = count_files(transaction, (path for path in known if not os.path.lexists(path)))
            known = {path: folder for path, folder in known.items() if missing.get(path) != 0}
        transaction.manifest.settings |= {"folders": known, "mounts": sorted(self._mounts)}

    @property
    def has_changes(self) -> bool:
        manifest = self._tables.manifest
        same = self._scope.known == known_folders(manifest) and self._mounts == set(known_mounts(manifest))
        return bool(self._moves or self._notes or self._gone.any() or not same)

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
        patterns = {path: exclusion_patterns(path, folder["exclude"]) for path, folder in known.items()}
        inner = [pattern for path, own in patterns.items() if is_nested(path, known) for pattern in own]
        covered = {folder["real"] for folder in known.values()}
        for root in self._scope.folders:
            excluded = [pattern for parent in lineage(root) for pattern in patterns.get(parent, ())]
            walk = Walk(root, excluded + inner, covered)
            yield from walk.files()
            self._mounts.update(walk.mounts)
            if not walk.empty:
                self._mounts.update(islice(filter(os.path.ismount, list(lineage(root))[:-1]), 1))
            elif root in known or root in self._mounts:
                self._unreachable[root] = "it is empty"
            for path, cause in walk.unreadable.items():
                self._cannot_reach(path, cause)

    def _look_at(self, paths: Iterable[str]) -> Iterator[Found]:
        online = cache(is_online)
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
                yield found(path, status)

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
            paths, sizes, mtimes, _ = zip(*chunk, strict=True)
            ids = np.array([-1 if id_ is None else id_ for id_ in map(self._tables.id_of, paths)], np.int64)
            known = ids >= 0
            same = known & self._equal("size", ids, sizes) & self._equal("mtime", ids, mtimes)
            self._seen[ids[known]] = True
            self._report.unchanged += int(same.sum())
            for position in np.flatnonzero(~same).tolist():
                source = Source(*chunk[position])
                if self._is_worth_decoding(source, expected=insist or bool(known[position])):
                    self._differing.append(source)
                    self._inodes.append(source.inode)
                    if known[position]:
                        self.changed[ids[position]] = True
            advance(len(chunk))

    def _equal(self, field: str, ids: Ids, values: Sequence[float]) -> Mask:
        if field not in self._tables.manifest.fields:
            return np.zeros(len(ids), bool)
        stored, present = self._tables.field_column(field).get(ids.clip(min=0))
        equal: Mask = present & np.equal(stored, values)
        return equal

    def _is_worth_decoding(self, source: Source, *, expected: bool) -> bool:
        if note := note_on(self._tables, source.key):
            self._noted.add(hash(source.key))
            if note.stands_for(source) and (note.reason or not expected) and not self._retry_failed:
                if note.reason:
                    self._report.skip(source.key, note.reason, note.extra)
                return False
        expected = expected or has_image_suffix(source.key)
        if not os.access(source.key, os.R_OK):
            if expected:
                self._report.skip(source.key, "cannot be read: Permission denied")
            return False
        if not expected and not _starts_like_an_image(source.key):
            self._notes[source.key] = Note(source.size, source.mtime)
            return False
        return True

    def _without_moves(self) -> Spool[Source]:
        # Finding inodes reads a field of every row, which is not worth it for single files.
        inodes = np.array(self._inodes if any(self._scope.folders) else (), np.int64)
        afar = self._tables.live_bits().mask(len(self._seen)) & ~self._seen & ~self._gone
        if not (origins := Origins(self._tables, self._gone, self.changed, afar, inodes)):
            return self._differing
        queue = self._session.spool()
        with progress_bar(
            "Looking for moves", len(self._differing), self._session.progress, "files"
        ) as advance:
            for source in self._differing:
                if (origin := origins.claim(source)) is None:
                    queue.append(source)
                else:
                    self._moves[origin] = source
                advance(1)
        moved = np.fromiter(self._moves, np.int64)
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
