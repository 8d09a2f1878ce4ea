"""Bringing an index's images up to date: fitting models, and extracting the vectors that are missing.

A refit fills a second space beside the one in use, and takes its place only when it is complete.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from lookalike.build.extract.loading import CHANGED, Entry, Known
from lookalike.build.extract.reader import Reader
from lookalike.build.fit.indexed import first_absent, in_reading_order, indexed_entries
from lookalike.build.fit.kept import keep_pictures, wants_pictures
from lookalike.build.fit.sample import CollectionSample, NoPicturesError, Population
from lookalike.build.ingest.places import mark_changed
from lookalike.build.report import Failure
from lookalike.build.session import Session
from lookalike.catalog.folders import FolderSet, known_folders
from lookalike.catalog.settings import FROZEN, SAMPLE_SIZE, Fit, fit_of, staged_space, with_stored_model
from lookalike.errors import MethodError, OfflineError
from lookalike.features.feature import Feature, LearnedFeature, Model
from lookalike.render.text import counted
from lookalike.runtime.progress import progress_bar
from lookalike.runtime.spool import Spool
from lookalike_indexes import Ids, Mask
from lookalike_indexes.store.models import fingerprint
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction

_CHUNK = 256  # rows at a time, with their kept pictures


class Refresh:
    def __init__(self, session: Session, queue: Spool[Entry], outdated: Mask) -> None:
        """`queue` is about to be added, and will replace the `outdated` rows."""
        self._session = session
        self._queue = queue
        with session.writer.reading() as tables:
            self._manifest = tables.manifest
            self._current = tables.live_bits().mask(len(outdated)) & ~outdated
        self._staged: dict[str, Feature] = {}

    def run(self, *, retrain: bool = False) -> None:
        features, next_id = self._session.features, self._manifest.next_id + len(self._queue)
        if retrain and any(FROZEN in space.details for space in self._manifest.spaces.values()):
            raise MethodError(
                "cannot retrain: the models are frozen, so that the vectors compare with other shards'. "
                "Fit new ones in another index, and build the shards again with --models-from"
            )
        new = [feature for key, feature in features.items() if key not in self._manifest.spaces]
        due = [
            feature
            for key, feature in features.items()
            if (fit := fit_of(self._manifest, key))
            and (retrain or fit.coverage(self._current, len(self._queue)).wants_refit)
        ]
        if due and (absent := self._first_absent()):
            self._postpone(absent, retrain)
            due = []
        for feature in new + due:
            self._create_space(feature, next_id)
        with self._session.writer.reading() as tables:
            self._session.keep_files = wants_pictures(tables.manifest, len(self._queue))
        missed = self._fill()
        if self._staged:
            self._switch(missed, retrain)

    def _first_absent(self) -> str | None:
        return first_absent(
            self._entries(np.flatnonzero(self._current)), FolderSet(known_folders(self._manifest))
        )

    def _ids(self, rows: Mask) -> Ids:
        with self._session.writer.reading() as tables:
            return in_reading_order(tables, np.flatnonzero(rows))

    def _postpone(self, cause: str, retrain: bool) -> None:
        if retrain:
            raise OfflineError(f"cannot retrain: {cause}")
        self._session.refit_postponed = True
        self._session.report.notes.append(f"results are poorer until the models can be refitted: {cause}")

    def _create_space(self, feature: Feature, next_id: int) -> None:
        name, details = feature.key, dict[str, Any]()
        model: Model = {}
        if isinstance(feature, LearnedFeature):
            ids = self._ids(self._current)
            model, known = self._fit(feature)
            if not model:
                return
            self._session.fitted.add(feature.key)
            details = {"fit": dataclasses.asdict(Fit(len(ids) + len(self._queue), next_id))}
            if self._manifest.shard:
                details = {FROZEN: True}
                self._session.report.note_once(
                    "this shard has fitted models of its own. Build the others with --models-from this index"
                )
            if name in self._manifest.spaces:
                name = staged_space(name, fingerprint(model))
                self._staged[name] = feature
            self._session.known[name] = known
        with self._session.writer.transaction() as transaction:
            begin_space(transaction, name, feature, model, details)

    @cached_property
    def _population(self) -> Population:
        ids = np.flatnonzero(self._current)

        def entry_at(position: int) -> Entry:
            if position >= len(ids):
                return self._queue[position - len(ids)]
            return next(self._entries(ids[position : position + 1]))

        return Population(self._session.reader, len(ids) + len(self._queue), entry_at)

    def _fit(self, feature: LearnedFeature) -> tuple[Model, Known]:
        """The model, or nothing if there is no image to fit it on."""
        if not (self._current.any() or len(self._queue)):
            return {}, {}
        try:
            return fit_model(feature, self._population, self._session.reader, self._session.progress)
        except NoPicturesError as error:
            name = type(feature).__name__
            self._session.unfitted[feature.key] = f"no image could be used to fit {name} ({error})"
            return {}, {}

    def _fill(self) -> Failure | None:
        """Extract what rows lack, decoding each once. Returns an image that a refit missed, if any."""
        with self._session.writer.reading() as tables:
            spaces = {**self._session.features, **self._staged}
            spaces = {name: feature for name, feature in spaces.items() if name in tables.manifest.spaces}
            lacking = {name: tables.lacking(name) & self._current for name in spaces}
            bound = {
                name: with_stored_model(tables, spaces[name], name)
                for name, mask in lacking.items()
                if mask.any()
            }
        missed = None
        while bound := {name: feature for name, feature in bound.items() if lacking[name].any()}:
            first = int(lacking[next(iter(bound))].argmax())
            together = {name: feature for name, feature in bound.items() if lacking[name][first]}
            alike = np.logical_and.reduce([lacking[name] == (name in together) for name in bound])
            failure = self._extract(self._ids(alike), together)
            missed = missed or (failure if together.keys() & self._staged else None)
            for name in together:
                lacking[name] &= ~alike
        return missed

    def _extract(self, ids: Ids, features: Mapping[str, Feature]) -> Failure | None:
        report, failure, absent = self._session.report, None, 0
        for batch in self._session.extract("Extracting", self._entries(ids), len(ids), features):
            with self._session.writer.transaction() as transaction:
                done = np.array([entry.id for entry in batch.entries], np.int64)
                batch.put_features(transaction, done)
                keep_pictures(transaction, done, batch.entries, batch.kept)
                changed = [entry.id for entry, skipped in batch.skipped if skipped == CHANGED]
                mark_changed(transaction, np.array(changed, np.int64))
            report.extracted += len(done)
            for entry, skipped in batch.skipped:
                failure = Failure(entry.key, skipped.reason)
                if skipped.is_absent and entry.is_file:
                    absent += 1
                else:
                    report.failed.append(failure)
        if absent:
            report.notes.append(
                f"the features of {counted(absent, 'offline image')} will be added by a later build"
            )
        return failure

    def _switch(self, missed: Failure | None, retrain: bool) -> None:
        if missed:
            self._postpone(f"{missed.key}: {missed.reason}", retrain)
            return
        with self._session.writer.transaction() as transaction:
            for name, feature in self._staged.items():
                transaction.rename_space(name, feature.key)
                self._session.known[feature.key] = self._session.known.pop(name)

    def _entries(self, ids: Ids) -> Iterator[Entry]:
        for start in range(0, len(ids), _CHUNK):
            with self._session.writer.reading() as tables:
                entries = indexed_entries(tables, ids[start : start + _CHUNK])
            yield from entries


def fit_model(
    feature: LearnedFeature, population: Population, reader: Reader, progress: bool
) -> tuple[Model, Known]:
    total, name = len(population), type(feature).__name__
    shuffled = np.random.default_rng(feature.seed).choice(total, min(total, 2 * SAMPLE_SIZE), replace=False)
    bar = partial(progress_bar, f"Fitting {name}", shown=progress)
    sample = CollectionSample(reader, shuffled.tolist(), population.__getitem__, bar, SAMPLE_SIZE)
    model = feature.fit(sample)
    if not model:
        raise MethodError(f"{name}.fit must return at least one array")
    return dict(model), sample.offered


def begin_space(
    transaction: Transaction, name: str, feature: Feature, model: Model, details: dict[str, Any]
) -> None:
    """A feature's first space, or that of a refit, in the place of any that was abandoned."""
    for abandoned in list(transaction.manifest.spaces):
        if abandoned.startswith(staged_space(feature.key)) and abandoned != name:
            transaction.drop_space(abandoned)
    if name in transaction.manifest.spaces:  # an interrupted refit of the same model goes on
        transaction.manifest.spaces[name].details = details
    else:
        transaction.create_space(name, feature.metric, model, feature.kind, **details)


def true_fit(tables: Tables, images: int) -> Fit:
    """That of a model which has seen so many of the images that the index has now."""
    repeats = max(0, images - _count_contents(tables))
    return Fit(images, tables.manifest.next_id, repeats, _count_pictures(tables))


def discount_unread(session: Session) -> None:
    """A fit counts every row and the whole queue as seen. Take off what was unreadable or repeated."""
    with session.writer.reading() as tables:
        manifest, corrected = tables.manifest, {}
        for name in manifest.spaces:
            if (fit := fit_of(manifest, name)) and (name in session.fitted or fit.next_id > manifest.next_id):
                read = max(1, min(fit.images, len(tables) - int(tables.lacking(name).sum())))
                true = true_fit(tables, read)
                if true != fit:  # a file may have taken several ids
                    corrected[name] = {"fit": dataclasses.asdict(true)}
    for name, details in corrected.items():
        with session.writer.transaction() as transaction:
            transaction.manifest.spaces[name].details = details


def _count_pictures(tables: Tables) -> int:
    if not tables.manifest.parts:
        return 0
    return len(tables.rows_of(np.flatnonzero(tables.live_bits().mask(tables.manifest.next_id))))


def _count_contents(tables: Tables) -> int:
    digests, present = tables.whole_field("digest")
    halves = np.frombuffer(digests[present].tobytes(), np.uint64)[::2]  # as integers, they sort fast
    return len(np.unique(halves))
