"""One commit of each shard, read as if it were one snapshot."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask, Matrix, Record
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.snapshot import Snapshot, State
from lookalike_indexes.records import WORDS
from lookalike_indexes.shards.shard import Call, Numbering, Transport
from lookalike_indexes.shards.survey import Summary
from lookalike_indexes.store.fields import Value
from lookalike_indexes.store.parts import Part, runs

Result = TypeVar("Result")

_CARRIED_ROWS, _CARRIED_IN_ALL = 256, 2048
ONE_INDEX_ONLY = "this works on one index, and not over shards"


class Survey(NamedTuple):
    summaries: list[Summary]  # by position in the transport
    positions: list[int]  # by shard number
    state: State


class Carried(NamedTuple):
    """What came along with the last stage's rows, since the next read is likely to ask for it."""

    space: str
    places: dict[int, int]  # by id
    keys: list[str]
    vectors: Matrix | None

    def places_of(self, ids: Ids) -> list[int] | None:
        places = [self.places.get(id_, -1) for id_ in ids.tolist()]
        return None if -1 in places else places


class ShardedSnapshot(Snapshot):
    """Each read is at most one round trip. Those that would bring a whole column here are refused."""

    def __init__(self, transport: Transport, lease: int, survey: Survey) -> None:
        self.manifest = survey.state.manifest
        self.folder = Path(f"{transport.names[0]} and the other shards")
        self._state, self._survey = survey.state, survey
        self._transport, self._lease = transport, lease
        self._count = len(survey.positions)
        self._unasked = set(survey.positions)
        self.carried = Carried("", {}, [], None)

    def __exit__(self, *_: object) -> None:
        self._transport.release(self._lease)

    @property
    def txn(self) -> NoReturn:
        raise InvalidInputError(ONE_INDEX_ONLY)

    @property
    def names(self) -> list[str]:
        """In the order of `each`."""
        return [self._transport.names[position] for position in self._survey.positions]

    def is_worth_carrying(self, rows: int) -> bool:
        """Whether the keys of that many rows from each shard cost less than a round trip."""
        return self._transport.is_remote and rows <= min(_CARRIED_ROWS, _CARRIED_IN_ALL // self._count)

    def confirm(self) -> None:
        """That the shards which no read has reached are at their commits too."""
        positions = enumerate(self._survey.positions)
        self._ask(len, {number: () for number, position in positions if position in self._unasked})

    def each(self, read: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self._ask(read, dict.fromkeys(range(self._count), arguments))

    def scatter(self, read: Callable[..., Result], *arguments: Any) -> list[Result]:
        """`read(snapshot, numbering, *arguments)` of each shard that has rows."""
        return self._ask(read, {each: (Numbering(each, self._count), *arguments) for each in self._filled})

    def by_id(self, read: Callable[..., Sequence[Result]], ids: Ids, *arguments: Any) -> list[Result]:
        values: list[Any] = [None] * len(ids)
        for places, answer in self._by_owner(read, ids, *arguments):
            for place, value in zip(places.tolist(), answer, strict=True):
                values[place] = value
        return values

    def ids_from(self, find: Callable[..., Ids], *arguments: Any) -> Ids:
        found = enumerate(self.each(find, *arguments))
        return np.sort(np.concatenate([Numbering(each, self._count).in_whole(ids) for each, ids in found]))

    def id_of(self, key: str) -> int | None:
        return next(iter(self.ids_of([key]).tolist()), None)

    def ids_of(self, keys: Iterable[str]) -> Ids:
        ids = self.ids_in_order(keys)
        return np.asarray(ids[ids >= 0])

    def ids_in_order(self, keys: Iterable[str]) -> Ids:
        found = enumerate(self.each(Snapshot.ids_in_order, list(keys)))
        # A shard's -1 stays below 0 in the whole.
        best = np.maximum.reduce([Numbering(each, self._count).in_whole(ids) for each, ids in found])
        return np.asarray(best.clip(min=-1))

    def exists(self, id_: int) -> bool:
        return 0 <= id_ < self.manifest.next_id and self.by_id(_exist, np.array([id_]))[0]

    def keys(self, ids: Ids) -> list[str]:
        if (places := (carried := self.carried).places_of(ids)) is not None:
            return [carried.keys[place] for place in places]
        return self.by_id(Snapshot.keys, ids)

    def values(self, name: str, ids: Ids) -> list[Value | None]:
        return self.by_id(_values, ids, name) if name in self.manifest.fields else [None] * len(ids)

    def files_of(self, ids: Ids) -> Ids:
        return self._extents(ids)[0] if self.manifest.parts else ids

    def rows_of(self, ids: Ids) -> Ids:
        if not self.manifest.parts:
            return ids
        files, counts = self._extents(ids)
        return np.repeat(files, counts) + runs(np.zeros_like(files), counts) * self._count

    def parts(self, ids: Ids) -> list[Part]:
        return self.by_id(Snapshot.parts, ids) if self.manifest.parts else [Part()] * len(ids)

    def has_text(self, name: str, text: str) -> bool:
        return self.keep_recent(("text", name, text), lambda: any(self.each(_has_text, name, text)))

    def texts(self, name: str) -> Iterator[tuple[int, str]]:
        return iter(self.keep(("texts", name), lambda: dict(chain(*self.each(_texts, name)))).items())

    def note(self, name: str) -> Any:
        return next((note for note in self.each(Snapshot.note, name) if note is not None), None)

    def attachment(self, id_: int) -> bytes | None:
        return self.by_id(_attachments, np.array([id_]))[0]

    def model(self, space: str) -> dict[str, NDArray[Any]]:
        return self._ask(
            Snapshot.model, {next(iter(self._filled), self._survey.positions.index(0)): [space]}
        )[0]

    def vectors(self, name: str, ids: Ids) -> tuple[Matrix, Mask]:
        carried = self.carried
        if carried.space == name and carried.vectors is not None and (rows := carried.places_of(ids)):
            return carried.vectors[rows], np.ones(len(ids), bool)
        vectors = np.zeros((len(ids), self.manifest.spaces[name].width or 0), np.float32)
        found = np.zeros(len(ids), bool)
        for places, answer in self._by_owner(_vectors, ids, name):
            vectors[places], found[places] = answer
        return vectors, found

    def records(self, space: str, ids: Ids) -> list[Record]:
        return self.by_id(_records, ids, space)

    def list_sizes(self, name: str) -> Ids:
        def added_up() -> Ids:
            sizes = self._ask(Snapshot.list_sizes, dict.fromkeys(self._filled, (name,)))
            return sum(sizes, np.zeros(WORDS, np.int64))

        return self.keep(("list sizes", name), added_up)

    def _segments(self, name: str) -> NoReturn:
        raise InvalidInputError(ONE_INDEX_ONLY)

    @property
    def _filled(self) -> list[int]:
        """The shards that have rows. The others may lack the spaces too."""
        summaries = self._survey.summaries
        return [each for each, at in enumerate(self._survey.positions) if summaries[at].manifest.count]

    def _extents(self, ids: Ids) -> tuple[Ids, Ids]:
        """Each row's file, and how many rows that has."""
        offsets, counts = np.array(self.by_id(_extents, ids), np.int64).reshape(-1, 2).T
        return ids - offsets * self._count, counts

    def _by_owner(self, read: Callable[..., Result], ids: Ids, *arguments: Any) -> list[tuple[Ids, Result]]:
        """For each shard that has some of these ids: where they stand among them, and its answer."""
        own, owners = np.divmod(ids, self._count)
        places = {each: np.flatnonzero(owners == each) for each in sorted(set(owners.tolist()))}
        answers = self._ask(read, {each: (own[at], *arguments) for each, at in places.items()})
        return list(zip(places.values(), answers, strict=True))

    def _ask(self, read: Callable[..., Result], arguments: Mapping[int, Sequence[Any]]) -> list[Result]:
        """`arguments` go by shard number."""
        calls = {}
        for number, own in arguments.items():
            position = self._survey.positions[number]
            calls[position] = Call(self._lease, self._survey.summaries[position].commit, read, own)
        unasked, self._unasked = self._unasked - calls.keys(), set()  # after a failure, none is worth asking
        answers = self._transport.call(calls) if calls else []
        self._unasked = unasked
        return answers


def _exist(snapshot: Snapshot, ids: Ids) -> list[bool]:
    return list(map(snapshot.exists, ids.tolist()))


def _values(snapshot: Snapshot, ids: Ids, name: str) -> list[Value | None]:
    return snapshot.values(name, ids)


def _extents(snapshot: Snapshot, ids: Ids) -> list[tuple[int, int]]:
    """How far each row is from its file's first, and how many rows that file has."""
    stored, found = snapshot.part_column().get(ids)
    offsets, counts = np.where(found, ids - stored["file"], 0), np.where(found, stored["count"], 1)
    return list(zip(offsets.tolist(), counts.tolist(), strict=True))


def _has_text(snapshot: Snapshot, name: str, text: str) -> bool:
    return name in snapshot.manifest.fields and snapshot.has_text(name, text)


def _texts(snapshot: Snapshot, name: str) -> list[tuple[int, str]]:
    return list(snapshot.texts(name)) if name in snapshot.manifest.fields else []


def _attachments(snapshot: Snapshot, ids: Ids) -> list[bytes | None]:
    return list(map(snapshot.attachment, ids.tolist()))


def _vectors(snapshot: Snapshot, ids: Ids, name: str) -> tuple[Matrix, Mask]:
    return snapshot.vectors(name, ids)


def _records(snapshot: Snapshot, ids: Ids, space: str) -> list[Record]:
    return snapshot.records(space, ids)
