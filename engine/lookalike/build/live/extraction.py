"""Extracting uploads in a worker that stays warm, with the models of the latest commit."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from lookalike.build.extract.loading import Entry, Extraction, Outcome, Skipped, Task, batches
from lookalike.build.extract.reader import Reader
from lookalike.build.live.refit import create_first_spaces
from lookalike.build.live.writes import Upload, space_numbers
from lookalike.build.session import one_by_one
from lookalike.catalog.settings import kept_features, with_stored_model
from lookalike.errors import ImageError, NotAnImageError
from lookalike.features.feature import Feature, wants_detail
from lookalike.runtime.workers import Job, Lost, Workers
from lookalike.sources.sifting import starts_like_an_image
from lookalike.sources.source import SourceKind
from lookalike_indexes.database import Database


class Extractor:
    """For one thread. Its worker is its own, so an upload that crashes or hangs it stops no other."""

    def __init__(self, database: Database, workers: Workers, first_fit: threading.Lock) -> None:
        self.workers = workers
        self._database, self._first_fit = database, first_fit
        self._numbers: dict[str, str] | None = None
        self._task = Task(Extraction({}))
        self._job: Job[Entry, Outcome] = Job(workers, self._task, lambda _: 1)
        self._is_fitted = False

    def warm_up(self) -> None:
        self._follow_models()
        list(self._job.results([[]]))

    def extract(self, uploads: Sequence[Upload]) -> dict[Upload, ImageError]:
        """Give each its outcome. Returns those that cannot be used."""
        self._follow_models()
        failed = self._run(uploads)
        if not self._is_fitted and (sound := [upload for upload in uploads if upload not in failed]):
            with self._first_fit:
                create_first_spaces(self._database, self.workers, [upload.entry for upload in sound])
            self._follow_models()
            failed |= self._run(sound)
        return failed

    def _follow_models(self) -> None:
        """A refit's space counts too, or its backfill might never catch up."""
        with self._database.snapshot() as snapshot:
            if (numbers := space_numbers(snapshot.manifest)) == self._numbers and self._is_fitted:
                return
            features = kept_features(snapshot.manifest)
            bound = {
                number: with_stored_model(snapshot, features[key], name)
                for name, number in numbers.items()
                if (key := name.partition("+")[0]) in features
            }
        for feature in features.values():
            feature.prepare()
        self._task = Task(Extraction(bound), keep=[SourceKind.KEPT], detail=wants_detail(features.values()))
        self._job = Job(self.workers, self._task, lambda _: 1)
        self._numbers, self._is_fitted = numbers, features.keys() <= numbers.keys()

    def _run(self, uploads: Sequence[Upload]) -> dict[Upload, ImageError]:
        by_key, failed = {upload.entry.key: upload for upload in uploads}, {}
        for entry, outcome in self._outcomes(upload.entry for upload in uploads):
            if isinstance(skipped := outcome.facts[0], Skipped):
                failed[by_key[entry.key]] = _refusal(entry, skipped)
            else:
                by_key[entry.key].outcome = outcome
        return failed

    def _outcomes(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, Outcome]]:
        long = []
        for batch, outcome in self._job.results(batches(entries, Feature.batch_size)):
            if isinstance(outcome, Lost):
                outcome = Outcome([Skipped(outcome.reason)], None, {}, {})
            long += [entry for entry in batch if entry.key in outcome.long]
            yield from one_by_one([entry for entry in batch if entry.key not in outcome.long], outcome)
        if long:
            with closing(Reader(self.workers, self._database.folder, detail=self._task.detail)) as reader:
                for batch, outcome in reader.read(long, len(long), self._task.function, keep=self._task.keep):
                    yield from one_by_one(batch, outcome)


def _refusal(entry: Entry, skipped: Skipped) -> ImageError:
    is_image = isinstance(entry.content, bytes) and starts_like_an_image(entry.content)
    return (ImageError if is_image else NotAnImageError)(f"cannot add '{entry.key}': {skipped.reason}")
