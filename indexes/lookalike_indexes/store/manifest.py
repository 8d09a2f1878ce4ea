"""The manifest: one JSON value in LMDB that says what an index consists of."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lookalike_indexes.errors import IndexDamagedError, StorageError
from lookalike_indexes.metric import Metric
from lookalike_indexes.records import SpaceKind
from lookalike_indexes.store import layout

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Shortlist:
    """How a search by codes starts."""

    length: int  # for ten hits
    reach: float
    nearness: float  # a query's usual distance from its neighbours, over that from the nearest centre


@dataclass(frozen=True)
class Effort:
    """How much of a large segment an approximate search looks at."""

    reach: float  # which cells
    stretch: float | None  # which of their rows; for L1 only, since L2 has a bound
    recall: float  # at k = 10, as measured on the segment's own rows
    shortlist: Shortlist | None = None  # None where the codes are too rough for the data
    by_direction: bool = False  # its rows are equally long, so inner products rank them


@dataclass
class SegmentInfo:
    file: str
    rows: int
    size: int
    checksum: str
    sections: dict[str, tuple[int, int]]  # offset and length, in bytes
    effort: Effort | None = None  # None: always exact


@dataclass
class SpaceInfo:
    """The vectors or records of one feature."""

    number: int  # names its pages in LMDB, so that renaming a space moves no data
    metric: Metric
    width: int | None = None  # the first vector decides
    details: dict[str, Any] = field(default_factory=dict)  # the caller's own
    segments: list[SegmentInfo] = field(default_factory=list)
    kind: SpaceKind = SpaceKind.VECTORS
    page_size: int | None = None  # of records, in ids; the first ones decide
    fingerprint: str | None = None  # of the model; None in format 1


@dataclass
class FieldInfo:
    number: int
    kind: str


@dataclass
class Manifest:
    format: int = FORMAT_VERSION
    count: int = 0  # files
    parts: int = 0  # rows with a time or a page
    next_id: int = 0
    next_number: int = 0
    spaces: dict[str, SpaceInfo] = field(default_factory=dict)
    fields: dict[str, FieldInfo] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)  # the caller's own
    shard: list[int] | None = None  # its number from 0, and how many there are
    upgrading: bool = False  # from format 1

    def take_number(self) -> int:
        self.next_number += 1
        return self.next_number

    def encode(self) -> bytes:
        return layout.with_checksum(json.dumps(self, default=vars).encode())

    @classmethod
    def decode(cls, raw: bytes | None, folder: Path) -> "Manifest":
        try:
            content = json.loads(layout.verified(raw or b"", f"the manifest of {folder}"))
            if content["format"] > FORMAT_VERSION:
                raise StorageError(
                    f"{folder} has format {content['format']}, and this version of lookalike reads up to "
                    f"format {FORMAT_VERSION}. Upgrade lookalike"
                )
            content.pop("retired", None)  # format 1 marked a replaced store, which is never the newest
            spaces = {name: _space(**space) for name, space in content.pop("spaces").items()}
            fields = {name: FieldInfo(**info) for name, info in content.pop("fields").items()}
            return cls(**content, spaces=spaces, fields=fields)
        except (ValueError, KeyError, TypeError) as error:
            raise IndexDamagedError(f"the manifest of {folder} is damaged. Restore it from a copy") from error


def _space(
    metric: str, segments: list[dict[str, Any]], kind: str = SpaceKind.VECTORS, **rest: Any
) -> SpaceInfo:
    infos = [_segment(**info) for info in segments]
    return SpaceInfo(metric=Metric(metric), segments=infos, kind=SpaceKind(kind), **rest)


def _segment(effort: dict[str, Any] | None, **rest: Any) -> SegmentInfo:
    return SegmentInfo(effort=_effort(**effort) if effort else None, **rest)


def _effort(shortlist: dict[str, Any] | None = None, **rest: Any) -> Effort:
    return Effort(shortlist=Shortlist(**shortlist) if shortlist else None, **rest)
