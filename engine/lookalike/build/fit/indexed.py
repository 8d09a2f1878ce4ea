"""Indexed images as entries to extract from again, and whether their pixels can be had."""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from lookalike.build.extract.loading import CHANGED, NO_PICTURE, Entry, digests_of
from lookalike.catalog.folders import FolderSet
from lookalike.catalog.items import CONTAINER, OFFSET, read_members
from lookalike.errors import IndexDamagedError
from lookalike.sources.files import is_online
from lookalike.sources.keys import inside
from lookalike.sources.local.placeholders import ONLINE_ONLY, is_placeholder
from lookalike.sources.source import SourceKind
from lookalike_indexes import Ids
from lookalike_indexes.store.tables import Tables


def indexed_entries(tables: Tables, ids: Ids) -> list[Entry]:
    columns: list[list[Any]] = [tables.values(name, ids) for name in ("size", "mtime", "digest")]
    rows = zip(ids.tolist(), tables.keys(ids), read_members(tables, ids), *columns, strict=True)
    entries = []
    for id_, key, member, size, mtime, digest in rows:
        try:
            kept = tables.attachment(id_)
        except IndexDamagedError:
            if mtime is None:
                raise
            kept = None  # the file will do, and gives a new one
        size = 0 if mtime is None else size
        parts = tables.parts_of_file(id_)
        entries.append(Entry(key, size, mtime, member=member, id=id_, digest=digest, kept=kept, parts=parts))
    return entries


def in_reading_order(tables: Tables, ids: Ids) -> Ids:
    """Each container's members together and as they lie in it, so that it is read once, from the start."""
    if CONTAINER not in tables.manifest.fields:
        return ids
    (codes, present), (offsets, _) = (tables.field_column(name).get(ids) for name in (CONTAINER, OFFSET))
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    ordered: Ids = ids[
        np.lexsort((offsets * present, np.where(present, first[inverse], np.arange(len(ids)))))
    ]
    return ordered


def first_absent(entries: Iterable[Entry], known: FolderSet) -> str | None:
    """Why a refit, which needs every image's pixels, cannot be done now."""
    online = cache(is_online)
    for entry in entries:
        if entry.kept is not None:
            continue
        if not entry.is_file:
            return f"{entry.key} {NO_PICTURE.reason}"
        if entry.source is SourceKind.LOCAL and os.access(entry.key, os.R_OK):
            if is_placeholder(status := os.stat(entry.key)):
                return f"{entry.key} cannot be read: {ONLINE_ONLY}"
            touched = (status.st_size, status.st_mtime) != (entry.size, entry.mtime)
            if touched and next(digests_of([entry])) != entry.digest:
                return f"{entry.key}: {CHANGED.reason}"
            continue
        folder = inside(entry.member.container) if entry.member else known.enclosing(entry.key)
        if folder and not online(folder):
            return f"{folder} is offline. Mount it, or use lookalike relocate or lookalike remove"
        if entry.source is SourceKind.LOCAL:
            return f"{entry.key} cannot be read. If it is gone for good, use lookalike remove"
    return None
