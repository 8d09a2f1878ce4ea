"""Comparing sources with the index: which files are new, changed, moved, gone or out of reach."""

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.history.inheritance import before_moving, bequeath
from lookalike.build.history.notes import notes_under
from lookalike.build.history.vanished import KEPT_DAYS
from lookalike.build.ingest.container_fields import put_container_fields
from lookalike.build.ingest.places import put_places
from lookalike.build.scan.containers import ContainerScan
from lookalike.build.scan.disks import DiskScan
from lookalike.build.scan.exclusions import Sightings
from lookalike.build.scan.findings import Findings
from lookalike.build.scan.moves import Origins
from lookalike.build.scan.objects import ObjectScan
from lookalike.build.scan.scope import Scope
from lookalike.build.session import Session
from lookalike.catalog.folders import (
    FolderSet,
    count_files,
    files_under,
    has_own_rules,
    known_folders,
    known_mounts,
)
from lookalike.render.text import counted
from lookalike.runtime.progress import progress_bar
from lookalike.runtime.spool import Spool
from lookalike.sources.keys import container_around
from lookalike.sources.local.links import is_directory, is_missing
from lookalike.sources.local.scan import is_online
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction

_LISTED = 3


class Rescan:
    """`scan` reads the sources and one commit of the index. `commit` applies what needs no extraction."""

    def __init__(self, session: Session, tables: Tables, scope: Scope, retry_failed: bool) -> None:
        self._session = session
        self._report = session.report
        self._tables = tables
        self._scope = scope
        self.found = Findings(session, tables, retry_failed)
        self._sightings = Sightings(scope.known, scope.new_globs)
        self._disks = DiskScan(self.found, scope, self._sightings)
        self._containers = ContainerScan(self.found, scope, self._sightings)
        self._contested: set[int] = set()  # moved rows whose old paths hold other files

    def scan(self) -> None:
        with progress_bar("Scanning", None, self._session.progress, "files") as advance:
            self._disks.run(advance)
            ObjectScan(self.found, self._scope, self._sightings).run(advance)
            self._containers.run(advance)

    def resolve(self) -> Spool[Entry]:
        """Call it after `scan`. Returns the files to extract."""
        self._sightings.remember(self._scope.folders.__contains__)
        self._disks.notice_unmounted_drives()
        unreachable = FolderSet(self.found.unreachable)
        self.found.gone |= files_under(self._tables, self._scope.places) & ~files_under(
            self._tables, unreachable
        )
        self.found.gone &= ~self.found.seen
        for name in notes_under(self._tables, self._scope.places):
            if name not in unreachable and hash(name) not in self.found.noted:
                self.found.notes.setdefault(name, None)
        queue = self._without_moves()
        self._disks.online_only.follow_moves()
        displaced = list(
            self._disks.stamps.displaced(self._scope.folders, self.found.changed, self.found.gone)
        )
        self.found.gone[displaced], self.found.changed[displaced] = True, False
        return queue

    def commit(self, transaction: Transaction) -> None:
        before = len(transaction)
        self._disks.stamps.commit(transaction)
        before_moving(transaction, self.found.moves, self._contested)
        ids, entries = np.fromiter(self.found.moves, np.int64), list(self.found.moves.values())
        put_places(transaction, ids, entries)
        put_container_fields(transaction, ids, entries, self._report)
        self._containers.commit(transaction)
        described = bequeath(transaction, np.flatnonzero(self.found.gone))
        if described and self._scope.share:
            self._report.notes.append(
                f"{counted(described, 'image')} with metadata left this shard, which keeps that for "
                f"{KEPT_DAYS} days. Files that were renamed or moved may be another shard's now. "
                "Once all shards are rescanned, run: lookalike hand-over SHARD..."
            )
        transaction.remove(np.flatnonzero(self.found.gone))
        touched = sum(old == new.key for old, new in zip(transaction.keys(ids), entries, strict=True))
        transaction.rename(ids, [entry.key for entry in entries])
        for name, note in self.found.notes.items():
            transaction.put_note(name, note)
        self._report.removed += before - len(transaction)
        self._report.moved += len(ids) - touched
        self._report.unchanged += touched
        known = dict(self._scope.known)
        # A folder that was renamed is not worth waiting for, unless its exclusions have yet to find it.
        left = [path for path in known if not has_own_rules(known[path]) and len(ids) > touched]
        missing = count_files(transaction, filter(is_missing, [*left, *self._scope.superseded]))
        known = {path: folder for path, folder in known.items() if missing.get(path) != 0}
        transaction.manifest.settings |= {"folders": known, "mounts": sorted(self._disks.mounts)}

    @property
    def has_changes(self) -> bool:
        manifest = self._tables.manifest
        same = self._scope.known == known_folders(manifest) and self._disks.mounts == set(
            known_mounts(manifest)
        )
        return bool(
            self.found.moves
            or self.found.notes
            or self._disks.stamps
            or self.found.gone.any()
            or not same
            or self._containers.changes()
        )

    def report_what_was_left_out(self) -> None:
        notes = self._report.notes
        notes += self._scope.notes + self._disks.online_only.notes()
        for glob in self._sightings.unmatched if not self._scope.notes else ():
            notes.append(f"nothing matches the exclusion '{glob}' so far")
        if places := [
            path for path in self._disks.foreign if path not in self._scope.known and is_online(path)
        ]:
            more = f" and {len(places) - _LISTED:,} more" if len(places) > _LISTED else ""
            notes.append(
                f"stayed out of other programs' libraries, snapshots and bins: {', '.join(places[:_LISTED])}"
                f"{more}. To index one, name it"
            )

    def report_offline(self, tables: Tables) -> None:
        """Call it after the commit: what has moved out of a folder no longer waits for it."""
        for path, kept in count_files(tables, FolderSet(self.found.unreachable)).items():
            cause = self.found.unreachable[path]
            cause, path = cause[:1].lower() + cause[1:], container_around(path) or path
            if kept:
                self._report.offline.append(path)
                self._report.notes.append(
                    f"{path} is offline ({cause}), so the index keeps its {counted(kept, 'image')}. "
                    "If it has moved or is gone for good, use: lookalike relocate, or lookalike remove"
                )
            elif not self.found.moves and (path in self._scope.known or is_directory(path)):
                self._report.notes.append(f"no images were found in {path}: {cause}")

    def _without_moves(self) -> Spool[Entry]:
        # Finding inodes reads a field of every row, which is not worth it for single files.
        inodes = np.array(self._disks.inodes if any(self._scope.folders) else (), np.int64)
        afar = self._tables.live_bits().mask(len(self.found.seen)) & ~self.found.seen & ~self.found.gone
        if not (origins := Origins(self._tables, self.found.gone, self.found.changed, afar, inodes)):
            return self.found.differing
        with progress_bar(
            "Looking for moves", len(self.found.differing), self._session.progress, "files"
        ) as advance:
            self.found.moves |= origins.moves(self.found.differing, advance)
        taken, queue = {entry.key for entry in self.found.moves.values()}, self._session.spool()
        for entry in self.found.differing:
            if entry.key not in taken:
                queue.append(entry)
        moved, overwritten = np.fromiter(self.found.moves, np.int64), self._tables.ids_of(taken)
        self._contested = set(moved[self.found.changed[moved]].tolist())
        self.found.gone[overwritten], self.found.changed[overwritten] = True, False
        self.found.gone[moved] = self.found.changed[moved] = False
        return queue
