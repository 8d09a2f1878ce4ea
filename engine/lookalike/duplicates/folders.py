"""Which files of a folder a collection already has, and which are new."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lookalike.build.extract.loading import Entry, Extraction, Skipped
from lookalike.catalog.models import Models
from lookalike.duplicates.candidates.catalog import Catalog
from lookalike.duplicates.comparing import Comparison, attempt, compare_all
from lookalike.duplicates.evidence.loaded import DENSE
from lookalike.duplicates.files import Surroundings
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.originals.lookup import PATIENCE, Lookup, lookups
from lookalike.duplicates.originals.perspective import find_in_perspective
from lookalike.duplicates.originals.series import originals_of_series
from lookalike.duplicates.originals.subject import load_subject
from lookalike.duplicates.results import FolderComparison, Originals, Unchecked
from lookalike.features.landmarks.codes import LandmarkRows
from lookalike.runtime.progress import progress_bar
from lookalike.sources.content import Content
from lookalike.sources.local.placeholders import ONLINE_ONLY
from lookalike.sources.local.scan import Walk
from lookalike_indexes.query.snapshot import Snapshot

if TYPE_CHECKING:
    from lookalike.runtime.workers import Workers


def compare_folder(
    snapshot: Snapshot,
    root: str,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> FolderComparison:
    """Sort the files at any depth below a folder. None of them is added to the collection."""
    from lookalike.runtime.workers import Workers

    processes, walk = Workers(workers, executor), Walk(root)
    entries = [Entry(*found) for found in walk.files() if found[0] not in walk.placeholders]
    unchecked = [Unchecked(path, f"cannot be read: {cause}") for path, cause in walk.unreadable.items()]
    unchecked += [Unchecked(path, "is a program's library, a snapshot or a bin") for path in walk.foreign]
    unchecked += [Unchecked(path, f"cannot be read: {ONLINE_ONLY}") for path in walk.online_only]
    known, new, variants = {}, [], {}
    catalog = Catalog(snapshot)
    for path, found in _examine(catalog, entries, processes, progress):
        if isinstance(found, str):
            unchecked.append(Unchecked(path, found))
        elif found.is_known:
            known[path] = found
        elif found.unchecked:
            doubt = found.unchecked[0]
            unchecked.append(Unchecked(path, f"may be a copy of {doubt.key}, which {doubt.reason}"))
        else:
            new.append(path)
            if found.matches:
                variants[path] = found
    unchecked += catalog.without_landmarks()
    return FolderComparison(
        dict(sorted(known.items())), tuple(sorted(new)), dict(sorted(variants.items())), tuple(unchecked)
    )


def with_originals_in_perspective(
    snapshot: Snapshot, models: Models, found: FolderComparison, progress: bool
) -> FolderComparison:
    """Local features get a second look at the new files for which landmarks found nothing."""

    def originals_of(path: str) -> Originals:
        return find_in_perspective(snapshot, models, load_subject(snapshot, path), Originals((), ()))

    variants, unchecked = dict(found.variants), list(found.unchecked)
    unmatched = [path for path in found.new if path not in variants]
    with progress_bar("Looking for other views", len(unmatched), progress) as advance:
        for path in unmatched:
            if isinstance(originals := attempt(originals_of, path), str):
                unchecked.append(Unchecked(path, originals))
            elif originals.matches:
                variants[path] = originals
            advance(1)
    return replace(found, variants=dict(sorted(variants.items())), unchecked=tuple(unchecked))


def _examine(
    catalog: Catalog, entries: list[Entry], workers: Workers, progress: bool
) -> Iterator[tuple[str, Originals | str]]:
    """Each file's originals, or why it cannot be read."""
    doubtful: list[tuple[str, bytes, Lookup]] = []
    surroundings = Surroundings()
    with progress_bar("Shortlisting", len(entries), progress) as advance:
        for path, digest, lookup in _shortlisted(catalog, entries, workers, surroundings):
            advance(1)
            if not isinstance(lookup, Lookup):
                yield path, lookup
                continue
            by_bytes = replace(lookup, candidates=[]).conclude([], path, surroundings)
            if lookup.candidates and not by_bytes.is_known:
                doubtful.append((path, digest, lookup))
            else:
                yield path, by_bytes
    comparisons = (
        Comparison(Content(path, digest), list(lookup.contents(catalog)), PATIENCE)
        for path, digest, lookup in doubtful
    )
    results = compare_all(comparisons, sum(len(lookup.candidates) for *_, lookup in doubtful), workers)
    with progress_bar("Comparing", len(doubtful), progress) as advance:
        for (path, _, lookup), findings in zip(doubtful, results, strict=True):
            advance(1)
            yield (
                path,
                findings if isinstance(findings, str) else lookup.conclude(findings, path, surroundings),
            )


def _shortlisted(
    catalog: Catalog, entries: list[Entry], workers: Workers, surroundings: Surroundings
) -> Iterator[tuple[str, bytes, Lookup | Originals | str]]:
    """A video or a document is compared at once."""
    from lookalike.build.extract.reader import Reader

    marks = Marks(catalog.folder)
    with closing(Reader(workers, Path(tempfile.gettempdir()))) as reader:
        for batch, outcome in reader.read_covers(entries, len(entries), Extraction({DENSE.key: DENSE})):
            paths, digests, records = [], [], []
            extracted = iter(outcome.result[DENSE.key] if outcome.result else ())
            for entry, facts in zip(batch, outcome.facts, strict=True):
                if isinstance(facts, Skipped):
                    yield entry.key, b"", facts.reason
                    continue
                record = next(extracted)
                if facts.get("kind"):
                    content = Content(entry.key, facts["digest"], size=entry.size, mtime=entry.mtime)
                    yield entry.key, b"", attempt(_of_series, catalog, marks, surroundings, content)
                else:
                    records.append(record)
                    paths.append(entry.key)
                    digests.append(facts["digest"])
            if paths:
                opened = lookups(catalog, marks, LandmarkRows.of(records, DENSE), digests)
                yield from zip(paths, digests, opened, strict=True)


def _of_series(catalog: Catalog, marks: Marks, surroundings: Surroundings, file: Content) -> Originals:
    return originals_of_series(catalog, marks, surroundings, file.read(), file.digest or b"", file.key)
