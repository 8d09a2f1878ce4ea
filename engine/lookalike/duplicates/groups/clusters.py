"""Gathering contents around a leader. Each member was compared with that one, so clusters do not chain."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from lookalike.duplicates.marks import Marks
from lookalike.duplicates.records import Pair, Records


@dataclass
class Cluster:
    leader: bytes
    members: list[bytes] = field(default_factory=list)
    pending: list[bytes] = field(default_factory=list)  # held for it until they have been compared


def gather(
    contents: Sequence[bytes],
    pairs: Iterable[Pair],
    joins: Callable[[bytes, bytes], bool],
    records: Records,
    marks: Marks,
) -> list[Cluster]:
    """A cluster for every content that no earlier one claims, as far as the comparisons go.

    A leader tries those that it is paired with, then those of its members, so n copies take n comparisons.
    `joins` says whether a content belongs with a leader that it has been compared with.
    """
    places = {digest: place for place, digest in enumerate(contents)}
    neighbours = defaultdict(list)
    for first, second in sorted(pair for pair in pairs if pair[0] in places and pair[1] in places):
        neighbours[first].append(second)
        neighbours[second].append(first)

    clusters, taken = [], set()
    for leader in contents:
        if leader in taken:
            continue
        clusters.append(cluster := Cluster(leader))
        taken.add(leader)
        marked, reached = set(marks.on(leader)), list(neighbours[leader])
        for other in reached:
            if other in taken or marked & marks.on(other):
                continue
            if not records.is_compared(leader, other):
                taken.add(other)
                cluster.pending.append(other)
            elif joins(other, leader):
                taken.add(other)
                cluster.members.append(other)
                marked |= marks.on(other)
                reached += neighbours[other]
        cluster.members.sort(key=places.__getitem__)
    return clusters
