"""The indexed originals of one picture, or of each file in a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from lookalike.duplicates.catalog import Catalog, prepare, problem_with
from lookalike.duplicates.comparing import Content, compare_with
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.results import Original, Originals, Unchecked
from lookalike.duplicates.shortlist import shortlist
from lookalike.duplicates.specimen import Specimen
from lookalike.duplicates.verify import Verdict
from lookalike.errors import ImageError
from lookalike.features.landmarks import Sketches
from lookalike.folders import path_key
from lookalike.images.decode import ImageSource, read_image_file
from lookalike.items import Item, digest_of, find_id
from lookalike.text import counted

if TYPE_CHECKING:
    from lookalike.collection import Collection
    from lookalike.view import View

PATIENCE = 32  # candidates that may turn out to be no copies, before the rest are given up
MOST_CANDIDATES = 256


def find_originals(
    collection: Collection,
    image: ImageSource,
    *,
    extract: bool = True,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Originals:
    """The indexed images that are a copy of this one, or that it is a copy of.

    image: a path, bytes, a PIL image, an RGB array, or the key of an image that was added from memory.
    extract: False never takes the writer's lock, and raises MethodError unless `is_prepared`.
    """
    with collection.reading() as view:
        subject, digest, path = _load(view, image)
    prepare(collection, extract=extract, workers=workers, executor=executor, progress=progress)
    with collection.reading() as view:
        catalog = Catalog(view)
        (inquiry,) = inquiries(catalog, Marks(view.folder), subject.sketch, [digest])
        found = inquiry.conclude(compare_with(subject, inquiry.contents(catalog), PATIENCE), path)
        return Originals(
            found.matches, tuple(dict.fromkeys((*found.unchecked, *catalog.without_landmarks())))
        )


@dataclass
class Inquiry:
    """What the index holds that may be one picture's original."""

    identical: list[Item] = field(default_factory=list)
    candidates: list[list[Item]] = field(default_factory=list)  # the images of each content, likeliest first
    unchecked: list[Unchecked] = field(default_factory=list)

    def contents(self, catalog: Catalog) -> Iterator[Content]:
        return (catalog.content(items[0]) for items in self.candidates)

    def readable(self, items: list[Item]) -> list[Item]:
        problems = [problem_with(item) for item in items]
        self.unchecked += [Unchecked(item.key, why) for item, why in zip(items, problems, strict=True) if why]
        return [item for item, problem in zip(items, problems, strict=True) if not problem]

    def conclude(self, findings: list[Verdict | str], path: str | None) -> Originals:
        found, unchecked = [(0.0, item) for item in self.identical], list(self.unchecked)
        for items, finding in zip(self.candidates, findings, strict=False):
            if isinstance(finding, str):
                unchecked += [Unchecked(item.key, finding) for item in items]
            elif finding.is_copy:
                found += [(finding.distance, item) for item in items]
        if untried := self.candidates[len(findings) :]:
            why = f"is the likeliest of {counted(len(untried), 'look-alike')} that were not compared"
            unchecked.append(Unchecked(untried[0][0].key, why))
        found.sort(key=lambda match: match[0])
        real_path = path and os.path.realpath(path)
        matches = [
            Original(
                rank,
                item.key,
                distance,
                item.width or 0,
                item.height or 0,
                identical=distance == 0,
                same_file=distance == 0 and os.path.realpath(item.key) == real_path,
            )
            for rank, (distance, item) in enumerate(found, 1)
        ]
        return Originals(tuple(matches), tuple(unchecked))


def inquiries(catalog: Catalog, marks: Marks, queries: Sketches, digests: list[bytes]) -> list[Inquiry]:
    listed = shortlist(queries, catalog.codebook().matches(queries), catalog.sketches, 1)
    top = listed.place < MOST_CANDIDATES
    askers, candidates = listed.query[top].tolist(), catalog.digests[listed.id[top]].tolist()
    items = catalog.items(sorted({*candidates, *filter(None, digests)}))
    opened = [Inquiry() for _ in digests]
    for inquiry, digest in zip(opened, digests, strict=True):
        inquiry.identical = inquiry.readable(items.get(digest, []))
    for asker, other in zip(askers, candidates, strict=True):
        is_open = other != digests[asker] and not marks.on(other) & marks.on(digests[asker])
        if is_open and (readable := opened[asker].readable(items[other])):
            opened[asker].candidates.append(readable)
    return opened


def _load(view: View, image: ImageSource) -> tuple[Specimen, bytes, str | None]:
    """The picture, its digest if it has one, and its path."""
    if not isinstance(image, str | os.PathLike):
        return Specimen(image), digest_of(image) if isinstance(image, bytes) else b"", None
    id_ = find_id(view.snapshot, image)
    if id_ is not None and (item := view.items(np.array([id_]))[0]).folder is None:
        return Specimen(view.source(item)), item.digest or b"", None
    path = path_key(image)
    try:
        content = read_image_file(path)
        return Specimen(content), digest_of(content), path
    except OSError as error:
        raise ImageError(f"cannot read {os.fspath(image)}: {error.strerror}") from error
    except ImageError as error:
        raise type(error)(f"{os.fspath(image)}: {error}") from error
