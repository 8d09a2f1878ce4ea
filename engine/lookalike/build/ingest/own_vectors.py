"""Adding the user's own vectors. Everything is checked before anything is written."""

from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lookalike.build.ingest.batches import add_rows
from lookalike.build.ingest.columns import aligned, as_column, as_keys, by_name
from lookalike.build.ingest.metadata import check_metadata
from lookalike.build.report import Report
from lookalike.catalog.items import check_key, holds_own_vectors
from lookalike.catalog.settings import methods_of
from lookalike.catalog.share import Share
from lookalike.errors import InvalidInputError, MethodError
from lookalike.features.feature import Feature
from lookalike_indexes import Ids
from lookalike_indexes.database import Database
from lookalike_indexes.distances import checked_vectors
from lookalike_indexes.store.fields import as_decimal
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction

_CHUNK_BYTES = 32 << 20
_UNSEALED_CHUNKS = 32  # a reader would hold them in memory, but rows sealed early are written twice


class OwnVectors:
    """The arguments of one call, lined up by row."""

    def __init__(
        self, keys: Iterable[str], vectors: ArrayLike, metadata: Mapping[str, Iterable[Any]]
    ) -> None:
        self.keys = _checked_keys(keys)
        self._matrix = _as_matrix(aligned("the vectors", vectors, self.keys, keys), len(self.keys))
        self._columns = {
            name: _all_or_no_decimals(as_column(name, values, self.keys, keys))
            for name, values in by_name(metadata).items()
        }
        self.step = max(1, _CHUNK_BYTES // (4 * max(64, self._matrix.shape[1])))
        self.chunks = [slice(start, start + self.step) for start in range(0, len(self.keys), self.step)]

    def check(self, tables: Tables) -> None:
        if not holds_own_vectors(tables.manifest):
            raise MethodError("this index holds images. Create one with methods=['vectors'] for your own")
        feature = methods_of(tables.manifest)[0].features[0]
        space = tables.manifest.spaces.get(feature.key)
        check_metadata(tables, self._columns)
        for chunk in self.chunks:
            _check_rows(self.keys[chunk], self._matrix[chunk], feature, space.width if space else None)

    def put(self, transaction: Transaction, chunk: slice, report: Report) -> Ids:
        feature = methods_of(transaction.manifest)[0].features[0]
        if feature.key not in transaction.manifest.spaces:
            transaction.create_space(feature.key, feature.metric, {})
        keys, matrix = self.keys[chunk], self._matrix[chunk]
        columns = {name: values[chunk] for name, values in self._columns.items()}
        if share := Share.of(transaction.manifest):
            report.note_once(share.left_to_others())
            own = list(map(share.has, keys))
            keys, matrix = list(compress(keys, own)), matrix[own]
            columns = {name: list(compress(values, own)) for name, values in columns.items()}
        ids = add_rows(transaction, keys, report)
        transaction.put_vectors(feature.key, ids, matrix)
        for name, values in columns.items():
            transaction.put_values(name, ids, values)
        return ids


def add_vectors(
    database: Database, keys: Iterable[str], vectors: ArrayLike, metadata: Mapping[str, Iterable[Any]]
) -> Report:
    report, rows = Report(), OwnVectors(keys, vectors, metadata)
    with database.writer() as writer:
        with writer.reading() as tables:
            rows.check(tables)
        for chunk in rows.chunks:
            with writer.transaction() as transaction:
                rows.put(transaction, chunk, report)
            # A short tail would stay a segment of its own, which every search must visit too.
            if len(rows.keys) - chunk.stop > _UNSEALED_CHUNKS // 4 * rows.step:
                writer.seal_if_crowded(_UNSEALED_CHUNKS * rows.step)
        writer.tidy()
    return report


def _checked_keys(given: Iterable[str]) -> list[str]:
    keys = list(map(check_key, as_keys(given)))
    hashes = np.sort(np.fromiter(map(hash, keys), np.int64, len(keys)))  # far smaller than a set
    if (hashes[1:] == hashes[:-1]).any():
        ((key, count),) = Counter(keys).most_common(1)
        if count > 1:
            raise InvalidInputError(f"the key {key!r} is repeated")
    return keys


def _all_or_no_decimals(values: list[Any]) -> list[Any]:
    """Or the first chunk alone would decide the kind of a new field."""
    if Decimal not in map(type, values):
        return values
    return [as_decimal(one) if isinstance(one, Real) and not isinstance(one, bool) else one for one in values]


def _as_matrix(vectors: ArrayLike, count: int) -> NDArray[Any]:
    try:
        matrix = np.asarray(vectors)  # no copy, so a memory map stays on disk
    except ValueError:
        raise InvalidInputError("the vectors are not all of one length") from None
    if not count and not matrix.size:
        return np.zeros((0, 1))
    if matrix.ndim != 2 or len(matrix) != count:
        raise InvalidInputError(
            f"{count:,} keys need a matrix of {count:,} rows, not one of shape {matrix.shape}"
        )
    return matrix


def _check_rows(keys: list[str], rows: NDArray[Any], feature: Feature, width: int | None) -> None:
    """Halve a bad chunk until the error can name its row."""
    try:
        checked_vectors(rows, feature.metric, width)
    except InvalidInputError as error:
        if len(keys) == 1:
            raise InvalidInputError(f"cannot add {keys[0]!r}: {error}") from None
        half = len(keys) // 2
        _check_rows(keys[:half], rows[:half], feature, width)
        _check_rows(keys[half:], rows[half:], feature, width)
