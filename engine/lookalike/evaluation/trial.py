"""One method, put to every query."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lookalike.catalog.models import Models
from lookalike.evaluation.metrics import Curve, Outcome, Tally
from lookalike.evaluation.results import Evaluation, Protocol
from lookalike.evaluation.truth import Truth
from lookalike.methods.method import Method, Query
from lookalike.search.pool import pool_of, rank
from lookalike.search.queries import stored_queries
from lookalike_indexes.arrays import Ids, Mask
from lookalike_indexes.query.candidates import Candidates
from lookalike_indexes.query.snapshot import Snapshot

_BATCH = 256  # queries whose vectors are in memory at once


@dataclass(frozen=True)
class Trial:
    snapshot: Snapshot
    models: Models
    truth: Truth
    protocol: Protocol
    ks: Sequence[int]
    queries: Ids

    def run(self, method: Method, advance: Callable[[int], object]) -> Evaluation:
        overall, curve = Tally(self.ks, self.protocol.depth), Curve(self.protocol.depth)
        classes: dict[str, Tally] = defaultdict(lambda: Tally(self.ks, self.protocol.depth))
        pool = pool_of(self.snapshot)
        for start in range(0, len(self.queries), _BATCH):
            ids = self.queries[start : start + _BATCH]
            queries = stored_queries(self.snapshot, self.models, method, ids)
            for id_, query in zip(ids.tolist(), queries, strict=True):
                # Dropping the query from the results would be too late: it could have been the anchor.
                others = pool if self.protocol.count_query else pool.without([id_])
                outcome = self._ask(method, id_, query, others)
                overall.add(outcome)
                curve.add(outcome)
                classes[self.truth.label(id_)].add(outcome)
                advance(1)
        return Evaluation(
            **vars(overall.scores()),
            method=self.models.label(method),
            protocol=self.protocol,
            per_class={label: classes[label].scores() for label in sorted(classes)},
            curve=curve.points(),
        )

    def _ask(self, method: Method, id_: int, query: Query, pool: Candidates) -> Outcome:
        limit = self.protocol.max_distance

        def search(k: int | None) -> Mask:
            return self.truth.correct(id_, rank(method, query, pool, k, limit).files)

        lengths = {*self.ks, self.protocol.depth}
        deepest = rank(method, query, pool, max(lengths), limit)
        longest = self.truth.correct(id_, deepest.files)
        # Otherwise a stage may grow with k, and the head of a deep search is not what a user would get.
        only_sorts = deepest.is_plain and self.snapshot.estimated_recall(method.features[-1].key) is None
        results = {k: longest[:k] if only_sorts or k == max(lengths) else search(k) for k in lengths}
        return Outcome(
            relevant=self.truth.relevant(id_),
            top={k: results[k] for k in self.ks},
            deep=results[self.protocol.depth],
            within=None if limit is None else search(None),
        )
