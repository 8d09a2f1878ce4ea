"""Comparing local folders and files with the index."""

import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress, filterfalse

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.scan.exclusions import Sightings, exclusion_below
from lookalike.build.scan.findings import Findings, chunks
from lookalike.build.scan.foreign_files import indexed_in
from lookalike.build.scan.online_only import OnlineOnly
from lookalike.build.scan.scope import Scope
from lookalike.build.scan.stamps import Stamps
from lookalike.catalog.folders import (
    FolderSet,
    files_under,
    is_nested,
    known_mounts,
)
from lookalike.catalog.items import stored_numbers
from lookalike.images.formats import has_known_suffix
from lookalike.sources.files import files_at
from lookalike.sources.keys import inside, is_container, is_url
from lookalike.sources.local.foreign import foreign_places
from lookalike.sources.local.links import is_directory, is_missing, is_mounted, mount_of
from lookalike.sources.local.placeholders import has_stub, is_placeholder
from lookalike.sources.local.scan import Found, Walk, directory_stamp, found, is_online
from lookalike.sources.sifting import starts_like_an_image
from lookalike_indexes import Ids, Mask


class DiskScan:
    def __init__(self, findings: Findings, scope: Scope, sightings: Sightings) -> None:
        self._found = findings
        self._tables = findings.tables
        self._scope = scope
        self._sightings = sightings
        self.stamps = Stamps(findings.tables)
        self.foreign = list(scope.passed_over)  # other programs' places
        self.inodes = array("q")  # of the files that differ
        self.online_only = OnlineOnly(findings)
        self.mounts = set(known_mounts(findings.tables.manifest))

    def run(self, advance: Callable[[int], object]) -> None:
        self._compare(self._walk(), advance, insist=False)
        files = filterfalse(is_url, self._scope.files)
        self._compare(self._look_at(files), advance, insist=self._scope.insist)
        for id_, entry in self.stamps.suspects():
            if entry.key not in self.online_only.paths:
                self._found.report.unchanged -= 1
                self._consider(entry, id_, expected=True)

    def _walk(self) -> Iterator[Found]:
        known = self._scope.known
        covered = {folder["real"] for folder in known.values()}
        roots = list(filterfalse(is_url, self._scope.folders))
        # A walk misses a place that its parent's listing hides, as ZFS hides `.zfs`.
        unlisted = {place for path in known for place in foreign_places(path) if is_directory(place)}
        for root in roots:
            is_excluded = exclusion_below(root, known)
            walk = Walk(root, is_excluded, covered, self._sightings.notice, self.online_only.paths)
            yield from walk.files()
            self.online_only.keep(filterfalse(is_excluded, walk.stubbed))
            self.foreign += walk.foreign
            foreign = FolderSet(walk.foreign + [place for place in unlisted if is_nested(place, [root])])
            roots += (named := FolderSet(path for path in known if path in foreign))
            yield from self._look_at_foreign(
                path
                for path in indexed_in(self._tables, foreign)
                if path not in named and not is_excluded(path)
            )
            self.mounts.update(walk.mounts)
            if not walk.empty:
                self.mounts.update(mount_of(root))
            elif root in known or root in self.mounts:
                self._found.unreachable[root] = "it is empty"
            for path, cause in walk.unreadable.items():
                self._cannot_reach(path, cause)

    def _look_at_foreign(self, paths: Iterable[str]) -> Iterator[Found]:
        """Their place is there, so one that is missing has been deleted."""
        apart, directory = set(self._scope.files), cache(directory_stamp)
        for path in filterfalse(apart.__contains__, paths):
            try:
                yield self._described(path, os.stat(path), directory)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self._found.unreachable[os.path.dirname(path)] = error.strerror or str(error)

    def _look_at(self, paths: Iterable[str]) -> Iterator[Found]:
        online, directory = cache(is_online), cache(directory_stamp)
        for path in paths:
            try:
                status = os.stat(path)
            except OSError as error:
                id_, folder = self._tables.id_of(path), os.path.dirname(path)
                if has_stub(path):
                    self.online_only.keep([path])
                elif id_ is None or not is_missing(path):
                    self._found.report.skip(path, f"cannot be read: {error.strerror}")
                elif online(folder):
                    self._found.gone[id_] = True
                else:
                    self._found.unreachable[folder] = "it is missing or empty"
            else:
                yield self._described(path, status, directory)

    def _described(self, path: str, status: os.stat_result, directory: Callable[[str], int]) -> Found:
        if is_placeholder(status):
            self.online_only.paths.add(path)
        return found(path, status, directory(os.path.dirname(path)))

    def _cannot_reach(self, path: str, cause: str) -> None:
        if (id_ := self._tables.id_of(path)) is not None:
            self._found.seen[id_] = True
            self._found.report.skip(
                path, f"cannot be read: {cause}. It stays until you use: lookalike remove"
            )
        else:
            self._found.unreachable[path] = cause
            if is_container(path):
                self._found.unreachable[inside(path)] = cause
            if has_known_suffix(path) and not os.path.isdir(path):
                self._found.report.skip(path, f"cannot be read: {cause}")

    def notice_unmounted_drives(self) -> None:
        """The mount point of a drive stays behind as a folder, which may be anywhere and hold anything."""
        for mount in [mount for mount in self.mounts if not is_mounted(mount)]:
            within = [folder for folder in self._scope.folders if folder in FolderSet([mount])]
            if affected := [mount] if mount in self._scope.folders else within:
                rows = files_under(self._tables, affected)
                if rows.any() and not self._found.seen[rows].any():
                    self._found.unreachable |= dict.fromkeys(affected, "its drive is not mounted")

    def _compare(self, files: Iterator[Found], advance: Callable[[int], object], *, insist: bool) -> None:
        if self._scope.share:
            files = (file for file in files if self._scope.takes(Entry(*file)))
        for chunk in chunks(files):
            paths, sizes, mtimes, *_ = zip(*chunk, strict=True)
            ids = self._found.ids_of(paths)
            known = ids >= 0
            same = known & self._equal("size", ids, sizes) & self._equal("mtime", ids, mtimes)
            self.stamps.compare(ids[known], list(compress(chunk, known.tolist())), same[known])
            self._found.seen[ids[known]] = True
            self._found.report.unchanged += int(same.sum())
            for position in np.flatnonzero(~same).tolist():
                id_ = int(ids[position])
                self._consider(Entry(*chunk[position]), id_, expected=insist or id_ >= 0)
            advance(len(chunk))

    def _consider(self, entry: Entry, id_: int, *, expected: bool) -> None:
        if id_ < 0 and is_container(entry.key):
            self._found.containers.append(entry.key)
        elif entry.key in self.online_only.paths:
            self.online_only.put_off(entry, id_)
        elif not self._found.is_known_to_fail(entry, expected=expected) and self._is_worth_decoding(
            entry, expected=expected
        ):
            self._found.queue(entry, id_)
            self.inodes.append(entry.inode)

    def _equal(self, field: str, ids: Ids, values: Sequence[float]) -> Mask:
        equal: Mask = np.equal(stored_numbers(self._tables, field, ids.clip(min=0)), values)
        return equal

    def _is_worth_decoding(self, entry: Entry, *, expected: bool) -> bool:
        expected = expected or has_known_suffix(entry.key)
        if not os.access(entry.key, os.R_OK):
            if expected:
                self._found.report.skip(entry.key, "cannot be read: Permission denied")
            return False
        if expected:
            return True
        (head,) = files_at(entry.key).heads([entry.key])
        if isinstance(head, bytes) and not starts_like_an_image(head):
            self._found.note(entry)
            return False
        return True  # a worker will report one that cannot be read
