"""Passing metadata on, from the shard that a file has left to the one that has it now.

A share goes by a file's path, since nothing in a file outlasts both an edit and a rename. So a file that
moves vanishes from one shard, which remembers its metadata, and is new to another.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from lookalike.build.history import vanished
from lookalike.build.history.vanished import Vanished
from lookalike.build.ingest.metadata import check_metadata, fill_in
from lookalike.catalog.items import Item, read_items
from lookalike.catalog.migration import migrate
from lookalike.sources.local.pairing import pair_up
from lookalike_indexes.database import Database
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.shards.snapshot import ShardedSnapshot
from lookalike_indexes.store.transaction import Transaction


def hand_over(shards: ShardedSnapshot) -> int:
    """How many files got metadata. A shard forgets only what another has committed."""
    left: dict[bytes, list[Vanished]] = {}
    for digest, record in chain.from_iterable(shards.each(_left)):
        left.setdefault(digest, []).append(record)
    present: dict[bytes | None, list[Item]] = {}
    for item in chain.from_iterable(shards.each(_files_with, list(left))):
        present.setdefault(item.digest, []).append(item)
    heirs: dict[str, Vanished] = {}
    for digest, olds in left.items():
        heirs |= _heirs(olds, present.get(digest, []))
    shards.each(_receive, {key: old.metadata for key, old in heirs.items()})
    shards.each(_forget, {(old.name, old.key) for old in heirs.values()})
    return len(heirs)


def _heirs(olds: list[Vanished], twins: list[Item]) -> dict[str, Vanished]:
    """A twin that is older, or that has all these fields of its own, is another image."""
    fields, earliest = {name for old in olds for name in old.metadata}, min(old.mtime or 0 for old in olds)
    news = [twin for twin in twins if (twin.mtime or 0) >= earliest and not fields <= twin.metadata.keys()]
    return {news[new].key: olds[old] for new, old in pair_up(olds, news).items() if olds[old].metadata}


def _left(shard: Snapshot) -> list[tuple[bytes, Vanished]]:
    return [
        (digest, record)
        for digest in vanished.awaited_content(shard)
        for record in vanished.with_content(shard, digest)
        if not (record.has_heir or record.edited)
    ]


def _files_with(shard: Snapshot, digests: Iterable[bytes]) -> list[Item]:
    ids = np.concatenate([np.zeros(0, np.int64), *map(shard.ids_with_digest, digests)])
    return [item for item in read_items(shard, ids) if item.folder]


def _receive(shard: Snapshot, offered: Mapping[str, Mapping[str, Any]]) -> None:
    if not len(shard.ids_of(offered)):
        return
    with _editing(shard) as transaction:
        ids = transaction.ids_in_order(offered).tolist()
        own = {id_: values for id_, values in zip(ids, offered.values(), strict=True) if id_ >= 0}
        names = {name for values in own.values() for name in values}
        check_metadata(transaction, {name: [values.get(name) for values in own.values()] for name in names})
        fill_in(transaction, own)


def _forget(shard: Snapshot, given: set[tuple[str, str]]) -> None:
    if any(shard.note(name) for name, _ in given):
        with _editing(shard) as transaction:
            vanished.forget(transaction, lambda record: (record.name, record.key) in given)


@contextmanager
def _editing(shard: Snapshot) -> Iterator[Transaction]:
    with Database(shard.folder, migrate).writer() as writer, writer.transaction() as transaction:
        yield transaction
