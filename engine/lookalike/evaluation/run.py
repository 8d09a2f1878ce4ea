"""Every labelled image queries the others, with the vectors that the index already holds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np

from lookalike.catalog.items import member_rows
from lookalike.catalog.models import Models
from lookalike.errors import InvalidInputError, MethodError
from lookalike.evaluation.labels import LabelSource, read_labels
from lookalike.evaluation.results import Evaluation, Protocol
from lookalike.evaluation.trial import Trial
from lookalike.evaluation.truth import Truth
from lookalike.methods.method import Method
from lookalike.render.text import counted
from lookalike.runtime.progress import progress_bar
from lookalike.search.pool import pool_of
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot

DEFAULT_K = (10, 20)
# Both are bounded, so that the cost grows in step with the collection, not with its square.
DEFAULT_DEPTH = 1_000
DEFAULT_SAMPLE = 10_000


def evaluate(
    snapshot: Snapshot,
    models: Models,
    methods: Sequence[str | Method] | str | Method | None = None,
    labels: LabelSource = "folder",
    k: Iterable[int] | int = DEFAULT_K,
    max_distance: float | None = None,
    count_query: bool = False,
    *,
    depth: int = DEFAULT_DEPTH,
    sample: int | None = DEFAULT_SAMPLE,
    seed: int = 0,
    progress: bool = False,
) -> list[Evaluation]:
    """Score some of a collection's methods, or all of them, on the same queries and the same snapshot.

    `labels` is "folder", the path of a CSV file, or a mapping from keys to labels. `depth` is how far down
    mAP looks. At most `sample` images are queries. The results are means, from 0 to 1.
    """
    ks = sorted({_whole("k", value, 1) for value in (k if isinstance(k, Iterable) else [k])})
    depth, seed = _whole("depth", depth, 1), _whole("seed", seed, 0)
    sample = None if sample is None else _whole("sample", sample, 1)
    if max_distance is not None and not 0 <= max_distance < np.inf:
        raise InvalidInputError(f"max_distance must be a finite number of at least 0, not {max_distance}")

    specs = [methods] if isinstance(methods, str | Method) else methods
    chosen = list(dict.fromkeys(map(models.method, specs))) if specs else list(models.methods)
    for method in chosen:
        if len(snapshot) and (lacking := models.count_lacking(method)):
            raise MethodError(
                f"'{models.label(method)}' has not seen {counted(lacking, 'image')} yet, "
                "so its scores would not compare. Finish the build with: lookalike index"
            )
    ids = pool_of(snapshot).ids
    named, positions = _one_of_each_folder(snapshot, ids) if labels == "folder" else (ids, slice(None))
    keys = snapshot.keys(named)
    found = read_labels(labels, keys)
    truth = Truth(ids, [found.by_key.get(key) for key in keys], positions, count_query)
    queries = eligible = truth.queries
    if sample is not None and sample < len(eligible):
        queries = np.sort(np.random.default_rng(seed).choice(eligible, sample, replace=False))
    protocol = Protocol(
        labels=found.source,
        images=len(ids),
        unlabelled=truth.unlabelled,
        classes=len(truth.classes),
        eligible=len(eligible),
        queries=len(queries),
        seed=seed,
        count_query=count_query,
        depth=min(depth, len(ids) - (not count_query)),
        max_distance=max_distance,
        notes=found.notes,
    )
    trial = Trial(snapshot, models, truth, protocol, ks, queries)
    with progress_bar("Evaluating", len(chosen) * len(queries), progress, "queries") as advance:
        return [trial.run(method, advance) for method in chosen]


def _one_of_each_folder(snapshot: Snapshot, ids: Ids) -> tuple[Ids, Ids]:
    """The images whose keys name every folder, and for each id the position of its own among them."""
    folders, are_files = snapshot.field("folder")
    are_files = are_files & ~member_rows(snapshot)  # a table's rows can have any keys
    groups = np.where(are_files[ids], folders[ids].view(np.int64), ids)
    _, firsts, positions = np.unique(groups, return_index=True, return_inverse=True)
    return ids[firsts], positions


def _whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InvalidInputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)
