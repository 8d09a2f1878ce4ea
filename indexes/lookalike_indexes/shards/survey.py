"""What some shards hold at one commit each, and whether that makes one whole."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.manifest import Manifest, SpaceInfo

_NAMED = 8  # of the shards that are missing


class Summary(NamedTuple):
    commit: Hashable
    manifest: Manifest
    identities: dict[str, str]  # by space


def summary_of(snapshot: Snapshot, known: Hashable | None) -> Summary | None:
    """None if the commit is the known one."""
    if snapshot.commit == known:
        return None
    spaces = snapshot.manifest.spaces
    return Summary(snapshot.commit, snapshot.manifest, {name: snapshot.identity(name) for name in spaces})


def positions_by_number(names: Sequence[str], manifests: Sequence[Manifest]) -> list[int]:
    """Shards that were built as I of N go by I, and must all be there. Other indexes go by their order."""
    places = [manifest.shard for manifest in manifests]
    if not any(places):
        return list(range(len(places)))
    first, count = next((name, place[1]) for name, place in zip(names, places, strict=True) if place)
    positions: dict[int, int] = {}
    for position, (name, place) in enumerate(zip(names, places, strict=True)):
        if not place or place[1] != count:
            what = f"one of {place[1]}" if place else "a whole index"
            raise InvalidInputError(f"{first} is one of {count} shards, but {name} is {what}")
        if (earlier := positions.setdefault(place[0], position)) != position:
            raise InvalidInputError(f"{names[earlier]} and {name} are both shard {place[0]}/{count}")
    if missing := [f"{number}/{count}" for number in range(count) if number not in positions]:
        more = f" and {len(missing) - _NAMED:,} more" if len(missing) > _NAMED else ""
        listed = ", ".join(missing[:_NAMED]) + more
        raise InvalidInputError(f"a search needs every shard, and these are missing: {listed}")
    return [positions[number] for number in range(count)]


def merged(summaries: Sequence[Summary]) -> Manifest:
    """The manifest of the whole, but for its settings. It has the spaces in which all shards agree."""
    manifests = [summary.manifest for summary in summaries]
    whole = Manifest(
        format=min(each.format for each in manifests),
        count=sum(each.count for each in manifests),
        parts=sum(each.parts for each in manifests),
        next_id=len(manifests) * max(each.next_id for each in manifests),
    )
    for manifest in manifests:
        whole.fields |= {name: info for name, info in manifest.fields.items() if name not in whole.fields}
    filled = [summary for summary in summaries if summary.manifest.count] or summaries[:1]
    versions = Counter(version for summary in filled for version in versions_of(summary).items())
    for space, _ in (version for version, count in versions.items() if count == len(filled)):
        whole.spaces[space] = _joined([summary.manifest.spaces[space] for summary in filled])
    return whole


def versions_of(summary: Summary) -> dict[str, tuple[str, int | None]]:
    """By space: what must be equal for two shards' vectors to compare."""
    spaces = summary.manifest.spaces
    return {space: (identity, spaces[space].width) for space, identity in summary.identities.items()}


def _joined(spaces: Sequence[SpaceInfo]) -> SpaceInfo:
    return replace(spaces[0], segments=[segment for space in spaces for segment in space.segments])
