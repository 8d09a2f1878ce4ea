"""Verifying an index, and rebuilding its segments from LMDB."""

from collections.abc import Iterator
from pathlib import Path

import lmdb
import numpy as np

from lookalike_indexes.errors import IndexDamagedError
from lookalike_indexes.records import SpaceKind
from lookalike_indexes.segments.file import is_intact
from lookalike_indexes.store import fields, layout
from lookalike_indexes.store.environment import Store, newest_store
from lookalike_indexes.store.manifest import Manifest, SegmentInfo
from lookalike_indexes.store.pages import page_problems
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.writer import Writer


def structure_problems(store: Store) -> list[str]:
    """Damage to LMDB's own pages, which could crash a process that followed them."""
    with store.env.begin() as txn:  # keeps a writer from reusing the pages meanwhile
        problems = page_problems(store.path)
        if store.env.info()["last_txnid"] != txn.id():
            return []  # the verifier can only judge a file at rest
    return [f"{store.path.name} is damaged: {problem}" for problem in problems[:1]]


def store_problems(store: Store) -> Iterator[str]:
    """Damage to what LMDB holds, which nothing can repair."""
    try:
        with store.env.begin() as txn:
            tables = _tables(store, txn)
            for prefix in layout.CHECKSUMMED:
                for key, raw in layout.entries(txn, prefix):
                    layout.verified(raw, f"the stored value {key.hex()}")
            yield from _key_problems(tables)
            yield from _field_problems(tables)
            yield from _space_problems(tables)
            yield from _part_problems(tables)
    except IndexDamagedError as error:
        yield str(error)
    except (lmdb.Error, ValueError, IndexError) as error:
        yield f"the store cannot be read: {error}"


def attachment_problems(store: Store) -> list[str]:
    """Damage to the packs, which costs only the rows concerned."""
    problems = []
    with store.env.begin() as txn:
        tables = _tables(store, txn)
        for id_, _ in tables.packs.extents():
            try:
                tables.attachment(id_)
            except IndexDamagedError as error:
                problems.append(str(error))
    return problems


def segment_problems(folder: Path) -> list[tuple[str, str]]:
    """Each damaged segment's space, and what is wrong."""

    def listed() -> dict[str, tuple[str, SegmentInfo]]:
        store = newest_store(folder)
        with store.env.begin() as txn:
            spaces = Manifest.decode(txn.get(layout.MANIFEST), folder).spaces
        return {info.file: (name, info) for name, space in spaces.items() for info in space.segments}

    damaged = {file for file, (_, info) in listed().items() if not is_intact(folder / "segments", info)}
    return [
        (name, f"segment {file} of {name} is missing or has changed")
        for file, (name, _) in listed().items()  # again: a merge may have removed some meanwhile
        if file in damaged
    ]


def rebuild_segments(writer: Writer, name: str) -> None:
    with writer.reading() as tables:
        space = tables.manifest.spaces[name]
        ids = tables.filled_bits(space).ids()
    writer.rewrite(name, space.segments, ids)


def _tables(store: Store, txn: lmdb.Transaction) -> Tables:
    return Tables(txn, Manifest.decode(txn.get(layout.MANIFEST), store.path.parent), store.path.parent)


def _key_problems(tables: Tables) -> Iterator[str]:
    live, count = tables.live_bits().mask(tables.manifest.next_id), 0
    for row, key in layout.entries(tables.txn, layout.KEY):
        count += 1
        if tables.txn.get(layout.named(layout.ID, key)) != row[1:] or not live[layout.number_of(row)]:
            yield f"the key of row {layout.number_of(row)} has changed"
            return
    if not count == np.count_nonzero(live) == tables.manifest.count:
        yield "the keys, the live bits and the manifest disagree on the number of rows"


def _field_problems(tables: Tables) -> Iterator[str]:
    for name, info in tables.manifest.fields.items():
        stored, found = tables.whole_field(name)
        if info.kind in fields.IN_A_DICTIONARY:
            codes = [code for code, text in tables.texts(name) if fields.code_of(text) == code]
            if not np.isin(stored[found], np.array(codes, np.uint64)).all():
                yield f"a text of the field '{name}' has changed"
        if info.kind == "digest":
            rows = zip(stored[found].tolist(), np.flatnonzero(found).tolist(), strict=True)
            if any(
                tables.txn.get(layout.numbered(layout.DIGEST + digest, id_)) is None for digest, id_ in rows
            ):
                yield f"the look-up table of the field '{name}' has changed"


def _space_problems(tables: Tables) -> Iterator[str]:
    for name, space in tables.manifest.spaces.items():
        if space.kind is SpaceKind.VECTORS:
            pages = [ids for ids, _ in tables.vector_column(space).pages()]
            stored = np.concatenate([np.zeros(0, np.int64), *pages])
        else:
            stored = np.fromiter(tables.record_column(space).ids(), np.int64)
        if not np.array_equal(stored, tables.filled_bits(space).ids()):
            yield f"some {space.kind} of {name} are missing"


def _part_problems(tables: Tables) -> Iterator[str]:
    files = np.concatenate(
        [np.zeros(0, np.int64), *(page["file"] for _, page in tables.part_column().pages())]
    )
    if (
        len(files) != tables.manifest.parts
        or not tables.live_bits().mask(tables.manifest.next_id)[files].all()
    ):
        yield "the parts of some files are missing, or have outlived them"
