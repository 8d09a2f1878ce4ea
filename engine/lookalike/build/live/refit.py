"""Fitting models while writes go on. Only commits take the lock, so any row may go between two steps."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from lookalike.build.extract.loading import Entry, Extraction, Skipped
from lookalike.build.extract.reader import Reader
from lookalike.build.fit.fitting import begin_space, fit_model, true_fit
from lookalike.build.fit.indexed import first_absent, in_reading_order, indexed_entries
from lookalike.build.fit.sample import NoPicturesError, Population
from lookalike.build.session import Extracted, one_by_one
from lookalike.catalog.folders import FolderSet, known_folders
from lookalike.catalog.settings import Fit, fit_of, kept_features, staged_space
from lookalike.errors import MethodError, OfflineError
from lookalike.features.feature import Feature, LearnedFeature, Model, wants_detail
from lookalike.runtime.workers import Workers
from lookalike_indexes import Ids
from lookalike_indexes.database import Database
from lookalike_indexes.store.models import fingerprint

_CHUNK = 128  # rows for a commit, with their kept pictures
_REMOVED = Entry("", content=Skipped("has been removed"))


def create_first_spaces(database: Database, workers: Workers, uploads: Sequence[Entry]) -> None:
    """For the features that have none yet, with models of these uploads and of what the index holds."""
    with database.snapshot() as snapshot:
        manifest, ids = snapshot.manifest, np.flatnonzero(snapshot.live)
    details = {"fit": dataclasses.asdict(Fit(len(ids) + len(uploads), manifest.next_id + len(uploads)))}
    for key, feature in kept_features(manifest).items():
        if key not in manifest.spaces:
            model = (
                _fit(database, workers, feature, ids, uploads) if isinstance(feature, LearnedFeature) else {}
            )
            with database.writer() as writer, writer.transaction() as transaction:
                if key in kept_features(transaction.manifest).keys() - transaction.manifest.spaces.keys():
                    begin_space(transaction, key, feature, model, details if model else {})


def features_due(database: Database, *, at_rest: bool) -> list[LearnedFeature]:
    """While writes keep coming, a refit waits until it is badly needed: each reads all images twice."""
    with database.snapshot() as snapshot:
        return [
            feature
            for key, feature in kept_features(snapshot.manifest).items()
            if isinstance(feature, LearnedFeature) and (fit := fit_of(snapshot.manifest, key))
            if (coverage := fit.coverage(snapshot.live, 0)).wants_refit and (at_rest or coverage.is_outgrown)
        ]


def refit(database: Database, workers: Workers, feature: LearnedFeature) -> None:
    """Fill a second space, and switch once no row lacks it. It gives way to a build that does the same."""
    with database.writer() as writer, writer.reading() as tables:  # not while another process is building
        manifest, ids = tables.manifest, tables.live_bits().ids()
        if feature.key not in manifest.spaces or not len(ids):
            return
        details = {"fit": dataclasses.asdict(true_fit(tables, len(ids)))}
    entries = (entry for chunk in _entries(database, ids) for entry in chunk)
    if absent := first_absent(entries, FolderSet(known_folders(manifest))):
        raise OfflineError(absent)
    model = _fit(database, workers, feature, ids)
    name = staged_space(feature.key, fingerprint(model))
    with database.writer() as writer, writer.transaction() as transaction:
        in_use = transaction.manifest.spaces.get(feature.key)
        if in_use is None or in_use.number != manifest.spaces[feature.key].number:
            return
        begin_space(transaction, name, feature, model, details)
    while len(lacking := _switch_if_complete(database, name, feature.key)):
        _backfill(database, workers, name, feature.with_model(model), lacking)
        database.merge()
    with database.writer():  # it removes the old space's segments
        pass


def _fit(
    database: Database, workers: Workers, feature: LearnedFeature, ids: Ids, uploads: Sequence[Entry] = ()
) -> Model:
    def entry_at(position: int) -> Entry:
        if position >= len(ids):
            return uploads[position - len(ids)]
        return [*next(_entries(database, ids[position : position + 1])), _REMOVED][0]

    with closing(_reader(database, workers)) as reader:
        try:
            population = Population(reader, len(ids) + len(uploads), entry_at)
            return fit_model(feature, population, reader, progress=False)[0]
        except NoPicturesError as error:
            raise MethodError(f"no image could be used to fit {type(feature).__name__} ({error})") from None


def _switch_if_complete(database: Database, name: str, key: str) -> Ids:
    """Returns the rows that still lack the staged space. None do if it is gone."""
    with database.writer() as writer, writer.transaction() as transaction:
        if name not in transaction.manifest.spaces:
            return np.zeros(0, np.int64)
        if not len(lacking := np.flatnonzero(transaction.lacking(name))):
            transaction.rename_space(name, key)
        return in_reading_order(transaction, lacking)


def _backfill(database: Database, workers: Workers, name: str, feature: Feature, ids: Ids) -> None:
    with closing(_reader(database, workers)) as reader:
        for entries in _entries(database, ids):
            found = reader.read(entries, len(entries), Extraction({name: feature}))
            outcomes = [each for batch, outcome in found for each in one_by_one(batch, outcome)]
            with database.writer() as writer, writer.transaction() as transaction:
                if name not in transaction.manifest.spaces:
                    return
                batch, lacking = Extracted(), transaction.lacking(name)
                for entry, outcome in outcomes:
                    if lacking[entry.id]:
                        batch.extend([entry], outcome)
                batch.put_features(transaction, np.array([entry.id for entry in batch.entries], np.int64))
            for entry, skipped in batch.skipped:
                raise OfflineError(f"{entry.key}: {skipped.reason}")


def _entries(database: Database, ids: Ids) -> Iterator[list[Entry]]:
    """In chunks, of those rows that still exist."""
    for start in range(0, len(ids), _CHUNK):
        with database.snapshot() as snapshot:
            chunk = ids[start : start + _CHUNK]
            entries = indexed_entries(snapshot, chunk[snapshot.live[chunk]])
        with database.snapshot() as snapshot:  # a removal erases a picture even under an open snapshot
            entries = [entry for entry in entries if snapshot.live[entry.id]]
        yield entries


def _reader(database: Database, workers: Workers) -> Reader:
    with database.snapshot() as snapshot:
        return Reader(
            workers, database.folder, detail=wants_detail(kept_features(snapshot.manifest).values())
        )
