"""Every landmark code of a collection in sorted order, and the search for near-equal codes in it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lookalike.features.landmarks.codes import HALF_CODE, WEAK_BITS, LandmarkRows
from lookalike_indexes import Ids, Mask

MOST_FLIPS = 5  # in the tail of a code; its head may differ only in the query's weak bits

_SLOT_BITS = 7
_NAME_BITS = 32  # a landmark's id and slot, which ride along in the low bits while codes are sorted
_UNSORTED_BITS = 2 * HALF_CODE + _NAME_BITS - 63
_FIRST_REACH = 4
_WHOLE_REACH = 1024  # for a whole picture's code: it is all that a crowd of screenshots can be sorted by


@dataclass(frozen=True)
class Matches:
    """Pairs of a query's landmark and an indexed one."""

    query: Ids
    query_slot: Ids
    id: Ids
    slot: Ids
    flips: Ids

    def where(self, kept: Mask) -> "Matches":
        return Matches(*(column[kept] for column in vars(self).values()))


class Codebook:
    def __init__(self, parts: Iterable[tuple[Ids, LandmarkRows]]) -> None:
        """Each part is some ids, and their landmarks."""
        codes, names = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for ids, rows in parts:
            filled = rows.weak_bits() > 0
            codes.append(rows.codes()[filled])
            names.append((ids[:, None] << _SLOT_BITS | np.arange(rows.count))[filled])
        all_codes = np.concatenate(codes)
        # Sorting values is several times faster than argsort, so each carries its position.
        order = all_codes >> _UNSORTED_BITS << _NAME_BITS | np.arange(len(all_codes))
        order.sort()
        order &= (1 << _NAME_BITS) - 1
        self._names = np.concatenate(names)[order]
        self._codes = np.pad(all_codes[order], _WHOLE_REACH, constant_values=(-1, 1 << 62))

    def matches(self, queries: LandmarkRows, reach: int = 256) -> Matches:
        """Where more than `reach` codes share a head, only those that sort next to the query's are seen.

        That keeps the work linear when thousands of images show the same logo or toolbar.
        """
        probes, askers = _probes(queries)
        at = np.searchsorted(self._codes, probes >> _UNSORTED_BITS << _UNSORTED_BITS)
        found = []
        limits = np.where(askers % queries.count, reach, _WHOLE_REACH)
        for width in (_FIRST_REACH, reach, _WHOLE_REACH):
            differing = sliding_window_view(self._codes, 2 * width)[at - width] ^ probes[:, None]
            crowded = (differing[:, [0, -1]] >> HALF_CODE == 0).any(axis=1) & (width < limits)
            rows, columns = np.divmod(np.flatnonzero(differing.view(np.uint64) < 1 << HALF_CODE), 2 * width)
            flips = np.bitwise_count(differing[rows, columns])
            near = (flips <= MOST_FLIPS) & ~crowded[rows]
            rows, columns = rows[near], columns[near]
            found.append((askers[rows], self._names[at[rows] - width + columns - _WHOLE_REACH], flips[near]))
            probes, askers, at, limits = probes[crowded], askers[crowded], at[crowded], limits[crowded]
        asker, name, flips = (np.concatenate(column) for column in zip(*found, strict=True))
        return Matches(*np.divmod(asker, queries.count), *np.divmod(name, 1 << _SLOT_BITS), flips.astype(int))


def _probes(queries: LandmarkRows) -> tuple[Ids, Ids]:
    """Each code with every setting of its weak bits, and its landmark. Sorted, to spare the cache."""
    askers = np.flatnonzero(queries.weak_bits())
    probes, weak = queries.codes().ravel()[askers][None], queries.weak_bits().ravel()[askers]
    for _ in range(WEAK_BITS):
        lowest = weak & -weak
        probes, weak = np.vstack([probes, probes ^ lowest << HALF_CODE]), weak ^ lowest
    order = np.argsort(probes, axis=None)
    return probes.ravel()[order], np.tile(askers, len(probes))[order]
