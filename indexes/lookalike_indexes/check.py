"""Verifying an index, and rebuilding its segments from LMDB."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile

import lmdb
import numpy as np

from lookalike_indexes import layout
from lookalike_indexes.errors import IndexDamagedError
from lookalike_indexes.segment_file import is_intact
from lookalike_indexes.tables import Tables
from lookalike_indexes.writer import Writer


def store_problems(tables: Tables) -> Iterator[str]:
    """Damage to LMDB, which nothing can repair."""
    manifest = tables.manifest
    try:
        columns = {f"field '{name}'": tables.field_column(name) for name in manifest.fields}
        columns |= {
            f"vectors of {name}": tables.vector_column(space) for name, space in manifest.spaces.items()
        }
        for label, column in columns.items():
            try:
                for _ in column.pages():
                    pass
            except IndexDamagedError as error:
                yield f"{label}: {error}"
        for name in manifest.spaces:
            tables.model(name)
        live, count = tables.live_bits().mask(manifest.next_id), 0
        for row, key in layout.entries(tables.txn, layout.KEY):
            id_, count = layout.number_of(row), count + 1
            if tables.id_of(layout.decode_text(key)) != id_ or not live[id_]:
                yield f"the key of row {id_} has changed"
        if not count == np.count_nonzero(live) == manifest.count:
            yield "the keys, the live bits and the manifest disagree on the number of rows"
    except (lmdb.Error, BadZipFile, ValueError, IndexError) as error:
        yield f"the store cannot be read: {error}"


def segment_problems(folder: Path, tables: Tables) -> Iterator[tuple[str, str]]:
    """Each damaged segment's space, and what is wrong."""
    for name, space in tables.manifest.spaces.items():
        for info in space.segments:
            if not is_intact(folder / "segments", info):
                yield name, f"segment {info.file} of {name} is missing or has changed"


def rebuild_segments(writer: Writer, name: str) -> None:
    with writer.reading() as tables:
        space = tables.manifest.spaces[name]
        ids = tables.filled_bits(space).ids()
    writer.rewrite(name, space.segments, ids)
