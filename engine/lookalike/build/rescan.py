"""Comparing folders with the index: which files are new, changed, moved, gone or out of reach."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import islice

import numpy as np

from lookalike.build.loading import Source, read
from lookalike.build.report import Failure, Report
from lookalike.build.spool import Spool
from lookalike.errors import NotAnImageError
from lookalike.images.formats import HEAD_BYTES, IMAGE_SUFFIXES, format_of
from lookalike.images.scan import Found, Walk, exclusion_patterns, has_entries
from lookalike.items import as_folder, digest_of, files_under, folder_of
from lookalike.text import counted
from lookalike_indexes import Ids, Mask
from lookalike_indexes.tables import Tables
from lookalike_indexes.transaction import Transaction

_CHUNK = 16_384
_EXTRA_MODULES: dict[str | None, str] = {"heic": "pillow_heif", "raw": "rawpy"}


class Rescan:
    """Call `folders` and `files`, then `settle`, then `commit`. `settle` queues what is left to extract.

    A file that could not be decoded has a note, `[size, mtime, reason, extra]`, which stands until it
    changes or the extra is installed. There is no reason if it never claimed to be an image.
    """

    def __init__(
        self,
        tables: Tables,
        found: Spool[Source],
        report: Report,
        advance: Callable[[int], object],
        retry: bool,
    ) -> None:
        self._tables = tables
        self._found = found
        self._report = report
        self._advance = advance
        self._retry = retry
        self._walked: list[str] = []
        self._unreachable: list[str] = []
        self._seen = np.zeros(tables.manifest.next_id, bool)
        self._gone = np.zeros_like(self._seen)
        self.changed = np.zeros_like(self._seen)
        self._moves: dict[int, Source] = {}
        self._notes: dict[str, object] = {}
        self._noted: set[int] = set()

    def folders(self, roots: Iterable[str], known: Mapping[str, Sequence[str]]) -> None:
        """Walk some of the known folders, which come with the globs that they exclude."""
        for root in roots:
            outer = [other for other in known if as_folder(root).startswith(as_folder(other))]
            patterns = [pattern for other in outer for pattern in exclusion_patterns(other, known[other])]
            walk = Walk(root, patterns, known.keys() - outer)
            self._compare(walk.files())
            self._walked.append(root)
            if walk.empty and root not in walk.unreadable:
                self._out_of_reach(root, "it is empty")
            for path, cause in walk.unreadable.items():
                self._out_of_reach(path, cause)
        self._gone |= files_under(self._tables, self._walked) & ~files_under(self._tables, self._unreachable)

    def files(self, paths: Iterable[str], *, named: bool) -> None:
        """Look at single files: those `named` by the user just now, or once before."""
        self._compare(self._statuses(paths), named=named)

    def settle(self, queue: Spool[Source]) -> None:
        """Tell moves from new files. Only a file of the same size as a missing one is hashed."""
        self._gone &= ~self._seen
        missing = self._gone | self.changed
        sizes = set(self._tables.values("size", np.flatnonzero(missing)))
        twins: dict[bytes, list[int]] = {}
        for source in self._found:
            content = read(source) if source.size in sizes else None
            if isinstance(content, bytes):
                if (digest := digest_of(content)) not in twins:
                    twins[digest] = self._tables.ids_with_digest(digest)[::-1].tolist()
                if (origin := self._claim(source, digest, twins[digest], missing)) is not None:
                    self._moves[origin] = source
                    continue
            queue.append(source)
        moved = np.fromiter(self._moves, np.int64)
        self._gone[moved] = self.changed[moved] = False
        walked, unreachable = (tuple(map(as_folder, paths)) for paths in (self._walked, self._unreachable))
        for name in self._tables.note_names():
            if name.startswith(walked) and not name.startswith(unreachable) and hash(name) not in self._noted:
                self._notes.setdefault(name, None)

    def commit(self, transaction: Transaction) -> None:
        before = len(transaction)
        transaction.remove(np.flatnonzero(self._gone))
        ids, keys = np.fromiter(self._moves, np.int64), [source.key for source in self._moves.values()]
        touched = sum(old == new for old, new in zip(transaction.keys(ids), keys, strict=True))
        move(transaction, ids, keys)
        transaction.put_values("mtime", ids, [source.mtime for source in self._moves.values()])
        for name, note in self._notes.items():
            transaction.put_note(name, note)
        self._report.removed += before - len(transaction)
        self._report.moved += len(ids) - touched
        self._report.unchanged += touched

    @property
    def has_changes(self) -> bool:
        return bool(self._moves or self._notes or self._gone.any())

    def _compare(self, found: Iterator[Found], *, named: bool = False) -> None:
        while chunk := list(islice(found, _CHUNK)):
            paths, sizes, mtimes = zip(*chunk, strict=True)
            ids = np.array([-1 if id_ is None else id_ for id_ in map(self._tables.id_of, paths)], np.int64)
            known = ids >= 0
            same = known & self._equal("size", ids, sizes) & self._equal("mtime", ids, mtimes)
            self._seen[ids[known]] = True
            self.changed[ids[known & ~same]] = True
            self._report.unchanged += int(same.sum())
            for position in np.flatnonzero(~same).tolist():
                self._consider(Source(*chunk[position]), expected=named or bool(known[position]))
            self._advance(len(chunk))

    def _equal(self, field: str, ids: Ids, values: Sequence[float]) -> Mask:
        if field not in self._tables.manifest.fields:
            return np.zeros(len(ids), bool)
        stored, present = self._tables.field_column(field).get(ids.clip(min=0))
        equal: Mask = present & np.equal(stored, values)
        return equal

    def _consider(self, source: Source, *, expected: bool) -> None:
        """Queue a new or changed file, unless it is known to be bad, or is plainly something else."""
        note = None if self._retry else self._tables.note(source.key)
        size, mtime, reason, extra = note or (None,) * 4
        if (
            (size, mtime) == (source.size, source.mtime)
            and (reason or not expected)
            and not _installed(extra)
        ):
            self._noted.add(hash(source.key))
            if reason:
                self._report.skip(source.key, reason, extra)
        elif is_image := expected or _has_image_suffix(source.key) or _starts_like_an_image(source.key):
            self._found.append(source)
        elif is_image is not None:
            self._notes[source.key] = [source.size, source.mtime, None, None]

    def _claim(self, source: Source, digest: bytes, twins: list[int], missing: Mask) -> int | None:
        """The row that this file was: its own if it was only touched, else a missing one like it."""
        own = self._tables.id_of(source.key)
        if own is not None and self._tables.values("digest", np.array([own])) == [digest] and missing[own]:
            twins.append(own)
        while twins:
            if missing[origin := twins.pop()] and (origin == own or not self._is_in_place(origin, digest)):
                missing[origin] = False
                return origin
        return None

    def _is_in_place(self, id_: int, digest: bytes) -> bool:
        """Whether a row's own file was only touched, so that a copy elsewhere must not take the row."""
        content = read(Source(self._tables.keys(np.array([id_]))[0])) if self.changed[id_] else None
        return isinstance(content, bytes) and digest_of(content) == digest

    def _statuses(self, paths: Iterable[str]) -> Iterator[Found]:
        for path in paths:
            try:
                status = os.stat(path)
            except OSError as error:
                id_ = self._tables.id_of(path)
                if id_ is not None and isinstance(error, FileNotFoundError) and has_entries(folder_of(path)):
                    self._gone[id_] = True
                else:
                    self._report.failed.append(Failure(path, f"cannot be read: {error.strerror}"))
            else:
                yield path, status.st_size, status.st_mtime

    def _out_of_reach(self, path: str, cause: str) -> None:
        if (id_ := self._tables.id_of(path)) is not None:
            self._seen[id_] = True
        if id_ is not None or (_has_image_suffix(path) and not os.path.isdir(path)):
            self._report.failed.append(Failure(path, f"cannot be read: {cause}"))
        elif kept := int(files_under(self._tables, [path]).sum()):
            self._unreachable.append(path)
            self._report.offline.append(path)
            self._report.notes.append(
                f"{path} is offline ({cause.lower()}), so the index keeps its {counted(kept, 'image')}. "
                "If it has moved or is gone for good, use: lookalike relocate, or lookalike remove"
            )
        elif path in self._walked or os.path.isdir(path):
            self._report.notes.append(f"no images were found in {path}: {cause.lower()}")


def move(transaction: Transaction, ids: Ids, keys: Sequence[str]) -> None:
    transaction.rename(ids, keys)
    transaction.put_values("folder", ids, [folder_of(key) for key in keys])


@cache
def _installed(extra: str | None) -> bool:
    return extra in _EXTRA_MODULES and find_spec(_EXTRA_MODULES[extra]) is not None


def _has_image_suffix(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in IMAGE_SUFFIXES


def _starts_like_an_image(path: str) -> bool | None:
    """None if the file cannot be read."""
    try:
        with open(path, "rb") as file:
            return bool(format_of(file.read(HEAD_BYTES)))
    except NotAnImageError:
        return False
    except OSError:
        return None
