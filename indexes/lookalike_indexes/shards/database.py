"""Shards as one database that can be read."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeAlias

from lookalike_indexes.query.snapshot import State
from lookalike_indexes.shards.shard import Call, Transport
from lookalike_indexes.shards.snapshot import ShardedSnapshot, Survey
from lookalike_indexes.shards.survey import Summary, merged, positions_by_number, summary_of

# From the shards' names and summaries to the settings of the whole. It may refuse them.
Reconcile: TypeAlias = Callable[[Sequence[str], Sequence[Summary]], dict[str, Any]]


class ShardedDatabase:
    """Any number of threads may read. Each shard may be written meanwhile, as a database of its own."""

    def __init__(self, transport: Transport, reconcile: Reconcile) -> None:
        self.transport = transport
        self._reconcile = reconcile
        self._leases = count()
        self._survey: Survey | None = None

    def snapshot(self) -> ShardedSnapshot:
        """The latest commit of each shard. They are checked against each other whenever one has changed."""
        lease, known = next(self._leases), self._survey
        commits = [each.commit for each in known.summaries] if known else [None] * len(self.transport.names)
        try:
            news = self.transport.call(
                {position: Call(lease, None, summary_of, [commit]) for position, commit in enumerate(commits)}
            )
            if known is None or any(news):
                olds = known.summaries if known else news
                known = self._survey = self._surveyed(
                    [new or old for new, old in zip(news, olds, strict=True)]
                )
        except BaseException:
            self.transport.release(lease)
            raise
        return ShardedSnapshot(self.transport, lease, known)

    def as_last_seen(self) -> ShardedSnapshot:
        """Without a round trip. If a shard has changed, a read of it or `confirm` raises `OutdatedError`."""
        assert self._survey, "`snapshot` comes first"
        return ShardedSnapshot(self.transport, next(self._leases), self._survey)

    def _surveyed(self, summaries: list[Summary]) -> Survey:
        names = self.transport.names
        positions = positions_by_number(names, [summary.manifest for summary in summaries])
        manifest = merged(summaries)
        manifest.settings = self._reconcile(names, summaries)
        return Survey(summaries, positions, State(tuple(each.commit for each in summaries), manifest, {}))
