"""Turning rows of the store into a segment file, of the kind that their number calls for."""

import dataclasses
from functools import partial
from pathlib import Path

from lookalike_indexes.arrays import Ids
from lookalike_indexes.metric import Metric
from lookalike_indexes.records import SpaceKind
from lookalike_indexes.segments.calibration import calibrate
from lookalike_indexes.segments.cells import Reader
from lookalike_indexes.segments.file import write_sections
from lookalike_indexes.segments.inverted import InvertedSegment, inverted_sections
from lookalike_indexes.segments.segment import Segment, segment_sections
from lookalike_indexes.store.manifest import SegmentInfo, SpaceInfo
from lookalike_indexes.store.tables import Tables

CELLS_FROM = 16_384  # rows; below this a flat scan is as quick
APPROXIMATE_FROM = 100_000  # rows in all the segments; below this an exact search is quick enough


def write_segment(folder: Path, tables: Tables, name: str, ids: Ids) -> SegmentInfo:
    space = tables.manifest.spaces[name]
    if space.kind is SpaceKind.POSTINGS:
        return write_sections(folder, len(ids), inverted_sections(folder, ids, partial(tables.records, name)))
    column, in_space = tables.vector_column(space), len(tables.filled_bits(space))
    return _write_vectors(folder, space, ids, lambda some: column.get(some)[0], in_space >= APPROXIMATE_FROM)


def open_segment(folder: Path, space: SpaceInfo, info: SegmentInfo) -> Segment | InvertedSegment:
    if space.kind is SpaceKind.POSTINGS:
        return InvertedSegment.open(folder, info)
    return Segment.open(folder, info, space.metric, space.width or 0)


def _write_vectors(folder: Path, space: SpaceInfo, ids: Ids, read: Reader, approximate: bool) -> SegmentInfo:
    metric, width = space.metric, space.width or 0
    # Cells speed up exact L2 search too, but not exact L1. A single value is a label, and is not searched.
    are_useful = width > 1 and metric is not Metric.NONE and (approximate or metric is not Metric.L1)
    with_cells = are_useful and len(ids) >= CELLS_FROM
    sections = segment_sections(
        folder, metric, width, ids, read, with_cells=with_cells, with_codes=approximate
    )
    info = write_sections(folder, len(ids), sections)
    segment = Segment.open(folder, info, metric, width)
    if segment.cell_search is None or not approximate:
        return info
    return dataclasses.replace(info, effort=calibrate(segment, segment.cell_search))
