"""What the steps of one build share: the writer, the workers and the report."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from lookalike.build.extract.loading import Entry, Extraction, Known, Outcome, Skipped, prepare_to_read
from lookalike.build.extract.reader import Reader
from lookalike.build.report import Report
from lookalike.catalog.settings import features_of, kept_features, methods_of, with_methods
from lookalike.errors import MethodError
from lookalike.features.feature import Feature, wants_detail
from lookalike.methods.method import Method
from lookalike.methods.registry import to_record
from lookalike.runtime.progress import progress_bar
from lookalike.runtime.spool import Spool
from lookalike.runtime.workers import Workers
from lookalike.sources.source import SourceKind
from lookalike_indexes import Ids, SpaceKind
from lookalike_indexes.store.parts import Part
from lookalike_indexes.store.transaction import Transaction
from lookalike_indexes.writer import Writer

# A commit waits for the disk, so several batches share one. These bound what a kill can cost.
COMMIT_ROWS = 2048
COMMIT_SECONDS = 1.0
_COMMIT_BYTES = 4 << 20  # of pictures to keep, which wait in memory until then


class BuildOptions(TypedDict, total=False):
    workers: int | None  # processes to start, or how many the executor has; by default one a core
    executor: Executor | None
    progress: bool


@dataclass
class Extracted:
    """One commit's worth of images."""

    entries: list[Entry] = field(default_factory=list)
    facts: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[tuple[Entry, Skipped]] = field(default_factory=list)
    kept: dict[str, bytes] = field(default_factory=dict)
    kept_bytes: int = 0
    parts: dict[str, Sequence[Part]] = field(default_factory=dict)  # by key, of the files that have any
    _results: list[dict[str, NDArray[Any]]] = field(default_factory=list)

    def extend(self, entries: list[Entry], outcome: Outcome) -> None:
        for entry, facts in zip(entries, outcome.facts, strict=True):
            if entry.content is not None or entry.kept is not None:
                entry = entry._replace(content=None, kept=None)
            if isinstance(facts, Skipped):
                self.skipped.append((entry, facts))
            else:
                self.entries.append(entry)
                self.facts.append(facts)
        self.kept |= outcome.kept
        self.kept_bytes += sum(map(len, outcome.kept.values()))
        self.parts |= outcome.parts
        self._results += [outcome.result] if outcome.result else []

    def put_features(self, transaction: Transaction, files: Ids) -> None:
        """Give the rows of these files, which are the entries', their vectors and records."""
        rows = transaction.rows_of(files)
        for space in self._results[0] if self._results else ():
            if len({result[space].shape[1:] for result in self._results}) > 1:
                raise MethodError(f"{space} gives vectors of different lengths. All must have the same")
            extracted = np.concatenate([result[space] for result in self._results])
            if transaction.manifest.spaces[space].kind is SpaceKind.VECTORS:
                transaction.put_vectors(space, rows, extracted)
            else:
                transaction.put_records(space, rows, list(extracted))


def one_by_one(entries: Sequence[Entry], outcome: Outcome) -> Iterator[tuple[Entry, Outcome]]:
    """Each entry of a batch with its own part of the outcome."""
    start = 0
    for entry, facts in zip(entries, outcome.facts, strict=True):
        if isinstance(facts, Skipped):
            yield entry, Outcome([facts], None, {}, {})
            continue
        kept = {entry.key: outcome.kept[entry.key]} if entry.key in outcome.kept else {}
        parts = {entry.key: outcome.parts[entry.key]} if entry.key in outcome.parts else {}
        rows = slice(start, start := start + max(1, len(parts.get(entry.key, ()))))
        result = {space: column[rows] for space, column in outcome.result.items()}
        yield entry, Outcome([facts], result, {}, kept, parts)


class Session:
    def __init__(self, writer: Writer, folder: Path, options: BuildOptions) -> None:
        if unknown := options.keys() - BuildOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
        self.writer = writer
        self.report = Report()
        self.progress = options.get("progress", True)
        self._folder = folder
        self._workers = Workers(options.get("workers"), options.get("executor"))
        self._count_is_chosen = options.get("workers") is not None
        self.keep_pictures = True  # whether the user allows any
        self.keep_files = False  # whether the index wants pictures of the files that are extracted
        self.fitted: set[str] = set()  # the features that got a new model
        self.known: dict[str, Known] = {}  # by space
        self.refit_postponed = False
        self.unfitted: dict[str, str] = {}  # why a feature has no model
        self._spools: list[Spool[Entry]] = []

    @cached_property
    def features(self) -> dict[str, Feature]:
        with self.writer.reading() as tables:
            return kept_features(tables.manifest)

    @cached_property
    def reader(self) -> Reader:
        """Made on first use, so that a rescan with nothing to do prepares no model and starts no worker."""
        for feature in self.features.values():
            feature.prepare()
            if (limit := feature.worker_limit()) and self._workers.local and not self._count_is_chosen:
                self._workers.count = min(self._workers.count, limit)
        return Reader(self._workers, self._folder, self.progress, wants_detail(self.features.values()))

    def start_workers(self, place: str) -> None:
        """They start, and import what reads this place, while it is still being listed."""
        for _ in range(self.reader.workers.count if self._workers.local else 0):
            self._workers.submit(prepare_to_read, place)

    def add_methods(self, specs: Iterable[str | Method]) -> None:
        """Call it once the rest of the input has been checked, and before `features`."""
        with self.writer.reading() as tables:
            present = methods_of(tables.manifest)
        if (wanted := with_methods(present, specs)) != present:
            features_of(wanted)  # refuses an absent method, whose record would be lost
            with self.writer.transaction() as transaction:
                transaction.manifest.settings["methods"] = [to_record(method) for method in wanted]

    def keep_feature(self, name: str) -> None:
        """From now on, keep up to date a feature that no method has. Call it before `features`."""
        with self.writer.transaction() as transaction:
            if name not in (kept := transaction.manifest.settings["features"]):
                kept.append(name)

    def spool(self) -> Spool[Entry]:
        self._spools.append(Spool(self._folder))
        return self._spools[-1]

    def extract(
        self, label: str, entries: Iterable[Entry], count: int, features: Mapping[str, Feature]
    ) -> Iterator[Extracted]:
        """Run features, by space, over the entries. The caller commits each result as it comes."""
        size = min((feature.batch_size for feature in features.values()), default=Feature.batch_size)
        keep = (list(SourceKind) if self.keep_files else [SourceKind.KEPT]) if self.keep_pictures else []
        pending, since = Extracted(), time.monotonic()
        with progress_bar(label, count, self.progress) as advance:
            for batch, outcome in self.reader.read(
                entries, count, Extraction(features, self.known), batch_size=size, keep=keep
            ):
                pending.extend(batch, outcome)
                advance(len(batch))
                is_full = len(pending.entries) >= COMMIT_ROWS or pending.kept_bytes >= _COMMIT_BYTES
                if is_full or time.monotonic() - since > COMMIT_SECONDS:
                    yield pending
                    self.writer.seal_if_crowded()
                    pending, since = Extracted(), time.monotonic()
        if pending.entries or pending.skipped:
            yield pending

    def close(self) -> None:
        for spool in self._spools:
            spool.close()
        if "reader" in vars(self):
            self.reader.close()
