"""Files that an index has in other programs' places. They stay in it, though no new ones are looked for."""

from collections.abc import Iterator

import numpy as np

from lookalike.catalog.folders import FolderSet, files_under, folder_sizes
from lookalike.catalog.items import member_rows, read_items
from lookalike.sources.files import identity_at
from lookalike.sources.keys import repointed
from lookalike.sources.local.foreign import foreign_places
from lookalike.sources.local.links import is_missing
from lookalike_indexes.store.tables import Tables

_SAMPLE = 8


def indexed_in(tables: Tables, places: FolderSet) -> list[str]:
    """Their paths in these places, also where a place or one of its parents has been renamed."""
    if not any(places):
        return []
    keys = tables.keys(np.flatnonzero(files_under(tables, places) & ~member_rows(tables)))
    return list(dict.fromkeys([*keys, *_renamed_to(tables, places)]))


def _renamed_to(tables: Tables, places: FolderSet) -> Iterator[str]:
    indexed = FolderSet(place for folder in folder_sizes(tables) for place in foreign_places(folder))
    for old in filter(is_missing, indexed):
        items = read_items(tables, np.flatnonzero(files_under(tables, [old])), metadata=False)
        sample = [item for item in items[:_SAMPLE] if item.inode]
        for new in places:
            if any(identity_at(repointed(item.key, old, new)) == item.inode for item in sample):
                yield from (repointed(item.key, old, new) for item in items)
