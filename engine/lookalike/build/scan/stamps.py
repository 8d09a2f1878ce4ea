"""What a file's size and mtime do not show: that another file, or another drive, has taken its place."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from lookalike.build.extract.loading import Entry, digests_of
from lookalike.catalog.folders import FolderSet, files_under
from lookalike.catalog.items import CTIME, DIRECTORY, read_items, stored_numbers
from lookalike.sources.local.scan import Found
from lookalike_indexes import Ids, Mask
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction

# A new mount or a `chown` changes the stamps of every file. Past this many bytes, only some are read.
READ_BUDGET = 256 << 20
_SPOT_CHECKS = 16
_FIELDS = ("inode", CTIME, DIRECTORY)  # the last three of `Found`


class Stamps:
    """Collects the rows whose files have other stamps than the index has for them."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._ids = [np.zeros(0, np.int64)]
        self._stamps = [np.zeros((0, len(_FIELDS)))]
        self._differs = {name: np.zeros(tables.manifest.next_id, bool) for name in _FIELDS}
        self._outdated = np.zeros(tables.manifest.next_id, bool)

    def __bool__(self) -> bool:
        return bool(self._outdated.any())

    def compare(self, ids: Ids, files: Sequence[Found], same: Mask) -> None:
        """`same` says which of these rows' files have their size and mtime. A stamp of 0 is unknown."""
        now = np.array([file[3:] for file in files], float).reshape(-1, len(_FIELDS))
        stored = np.column_stack([stored_numbers(self._tables, name, ids) for name in _FIELDS])
        unlike = (now != stored) & (now != 0)
        for name, column in zip(_FIELDS, (unlike & (stored != 0)).T, strict=True):
            self._differs[name][ids] = column
        outdated = same & unlike.any(axis=1)
        self._outdated[ids[outdated]] = True
        self._ids.append(ids[outdated])
        self._stamps.append(now[outdated])

    def suspects(self) -> Iterator[tuple[int, Entry]]:
        """The rows whose files must be read to see if they are the same. `commit` leaves those alone."""
        ids, stamps = np.concatenate(self._ids), np.concatenate(self._stamps)
        sizes, mtimes = (stored_numbers(self._tables, name, ids) for name in ("size", "mtime"))
        new_inode, new_ctime = self._differs["inode"][ids], self._differs[CTIME][ids]
        doubtful, chosen = new_inode | new_ctime, np.zeros(len(ids), bool)
        if sizes[doubtful].sum() > READ_BUDGET and self._pass_spot_checks(ids[doubtful]):
            for group in new_inode, new_ctime, doubtful & self._have_doubles(ids):
                chosen |= group & (sizes[group].sum() <= READ_BUDGET)
        else:
            chosen = doubtful
        self._outdated[ids[chosen]] = False
        for at in np.flatnonzero(chosen).tolist():
            (key,), (inode, ctime, directory) = self._tables.keys(ids[at : at + 1]), stamps[at].tolist()
            yield (
                int(ids[at]),
                Entry(key, int(sizes[at]), float(mtimes[at]), int(inode), ctime, int(directory)),
            )

    def displaced(self, roots: FolderSet, changed: Mask, gone: Mask) -> Iterable[int]:
        """The changed rows whose paths now name other files, as when a drive was swapped for another.

        Their folders are not the ones that they were, and most of the files in those are not there any more.
        """
        elsewhere = self._differs[DIRECTORY]
        keys = self._tables.keys(np.flatnonzero(changed & elsewhere))
        for root in filter(None, set(map(roots.enclosing, keys))):
            inside, (directories, _) = files_under(self._tables, [root]), self._tables.whole_field(DIRECTORY)
            rows = inside & (elsewhere | gone & np.isin(directories, directories[inside & elsewhere]))
            if 2 * np.count_nonzero(rows & (changed | gone)) > np.count_nonzero(rows):
                yield from np.flatnonzero(rows & changed).tolist()

    def commit(self, transaction: Transaction) -> None:
        ids, stamps = np.concatenate(self._ids), np.concatenate(self._stamps)
        for name, column in zip(_FIELDS, stamps.T, strict=True):
            wanted = self._outdated[ids] & (column != 0)
            transaction.put_values(name, ids[wanted], column[wanted].tolist())

    def _pass_spot_checks(self, ids: Ids) -> bool:
        items = read_items(self._tables, ids[:: -(-len(ids) // _SPOT_CHECKS)], metadata=False)
        digests = digests_of(Entry(item.key, item.size or 0, item.mtime) for item in items)
        return all(digest in (item.digest, None) for item, digest in zip(items, digests, strict=True))

    def _have_doubles(self, ids: Ids) -> Mask:
        """Which rows share their size and mtime with another, whose file could be in their place unseen."""
        pairs = self._tables.whole_field("size")[0] + 1j * self._tables.whole_field("mtime")[0]
        _, inverse, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        doubles: Mask = counts[inverse[ids]] > 1
        return doubles
