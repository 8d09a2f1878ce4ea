"""A shard's side of each stage of a search.

A set of candidates travels as a plan: steps from nothing to the shard's own members of that set. A shard
keeps no state between stages but its snapshot, on which filters' selectors are cached as usual.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lookalike_indexes.arrays import Ids, Matrix, Vector
from lookalike_indexes.distances import FARTHEST
from lookalike_indexes.query.candidates import NO_IDS, Candidates
from lookalike_indexes.query.groups import Groups
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.query.predicates import Condition, Predicate, matching
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.records import Matches
from lookalike_indexes.shards.shard import Numbering, issued

_CARRIED_VALUES = 32_768

Plan: TypeAlias = tuple[tuple[Callable[..., Candidates], Sequence[Any]], ...]


class Space(NamedTuple):
    """Stands in for a feature, whose class a shard's process need not have."""

    key: str


class Label(NamedTuple):
    """What a row's group goes by in every shard: a field's value, or else its file."""

    value: object
    file: int | None


class Found(NamedTuple):
    ids: Ids
    distances: Vector
    keys: Sequence[str] = ()  # these two if they were to be carried along
    vectors: Matrix | None = None


def run(snapshot: Snapshot, numbering: Numbering, plan: Plan, stage: Callable[..., Any], *rest: Any) -> Any:
    members = Candidates(snapshot, NO_IDS)
    for step, arguments in plan:
        members = step(members, numbering, *arguments)
    return stage(members, numbering, *rest)


# Steps of a plan


def pool(members: Candidates, _: Numbering, conditions: Sequence[Predicate], exact: bool) -> Candidates:
    return Pool.of(members.snapshot, conditions, exact=exact)


def listed(members: Candidates, numbering: Numbering, ids: Ids) -> Candidates:
    return Candidates(members.snapshot, numbering.in_shard(ids))


def among(members: Candidates, _: Numbering, space: Space, values: Sequence[float]) -> Candidates:
    return members.among(space, values)


def without(members: Candidates, numbering: Numbering, rows: Ids) -> Candidates:
    return members._without_rows(issued(members.snapshot, numbering.in_shard(rows)))


def in_groups(members: Candidates, numbering: Numbering, field: str | None, labels: set[Label]) -> Candidates:
    snapshot = members.snapshot
    files = numbering.in_shard(np.array([file for _, file in labels if file is not None], np.int64))
    if field is not None and field in snapshot.manifest.fields:
        values = tuple(value for value, file in labels if file is None)
        files = np.append(files, np.flatnonzero(matching(snapshot, [Condition(field, "in", values)])))
    return members._only(snapshot.rows_of(np.sort(files)))


# Stages


def ids(members: Candidates, numbering: Numbering) -> Ids:
    return numbering.in_whole(members.ids)


def sizes(members: Candidates, _: Numbering) -> tuple[int, int]:
    return len(members), members.row_count


def closest(
    members: Candidates,
    numbering: Numbering,
    name: str,
    query: Vector,
    k: int | None,
    radius: float,
    carry: bool,
) -> Found:
    return _found(members._listed(*members._closest(name, query, k, radius)), numbering, name, carry)


def closest_groups(
    members: Candidates,
    numbering: Numbering,
    field: str | None,
    name: str,
    query: Vector,
    k: int,
    carry: bool,
) -> tuple[Found, list[Label]]:
    """Each of the whole's `k` best groups is among the `k` best of the shard that has its best row."""
    snapshot = members.snapshot
    own_field = field if field in snapshot.manifest.fields else None
    if own_field is None and not snapshot.manifest.parts:
        found = members._listed(*members._closest(name, query, k, FARTHEST))
    else:
        found = members._closest_groups(Groups.of(snapshot, own_field), name, query, k)
    return _found(found, numbering, name, carry), labels(found, numbering, field)[1]


def labels(members: Candidates, numbering: Numbering, field: str | None) -> tuple[Ids, list[Label]]:
    files = numbering.in_whole(members.files).tolist()
    values = [None] * len(files) if field is None else members.snapshot.values(field, members.ids)
    found = [Label(value, file if value is None else None) for value, file in zip(values, files, strict=True)]
    return numbering.in_whole(members.ids), found


def matches(members: Candidates, numbering: Numbering, space: Space, *probes: Any) -> Matches:
    found = members.matches(space, *probes)
    return found._replace(id=numbering.in_whole(found.id))


def sample(members: Candidates, numbering: Numbering, space: Space, size: int) -> Ids:
    return numbering.in_whole(members.sample(space, size).ids)


def _found(rows: Candidates, numbering: Numbering, name: str, carry: bool) -> Found:
    snapshot, found = rows.snapshot, Found(numbering.in_whole(rows.ids), rows.distances)
    if not carry:
        return found
    is_small = len(rows) * (snapshot.manifest.spaces[name].width or 0) <= _CARRIED_VALUES
    return found._replace(
        keys=snapshot.keys(rows.ids), vectors=rows.vectors(Space(name)) if is_small else None
    )
