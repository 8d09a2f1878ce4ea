"""Reading images and relating them to each other, here or in the workers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.relations import Relation, relate
from lookalike.errors import ImageError, MissingExtraError
from lookalike.sources.content import Content, UnreachableError, digest_of

if TYPE_CHECKING:
    from lookalike.runtime.workers import Workers

_PAIRS_PER_BATCH = 16


class Comparison(NamedTuple):
    subject: Content
    others: Sequence[Content]
    patience: int  # stop after this many that are no copies


Finding: TypeAlias = Relation | str | None  # a text says why the other image cannot be read
Findings: TypeAlias = list[Finding] | str  # one for each that was tried, or why the subject cannot be read


def absence_of(content: Content) -> str | None:
    """Why the content is not where the index has it."""
    try:
        content.read()
    except UnreachableError as error:
        return error.cause
    return None


def loaded(content: bytes, digest: bytes | None) -> LoadedImage:
    """Of an image without a file, the index may have only a picture, which has another digest."""
    return LoadedImage(content, is_stand_in=digest_of(content) != digest)


def compare_with(subject: LoadedImage, others: Iterable[Content], patience: int) -> list[Finding]:
    findings: list[Finding] = []
    for content in others:
        other = _load(content)
        findings.append(finding := other if isinstance(other, str) else _related(subject, other))
        patience -= finding is None or (isinstance(finding, Relation) and not finding.has_copy)
        if not patience:
            break
    return findings


def compare_all(comparisons: Iterable[Comparison], pairs: int, workers: Workers) -> Iterator[Findings]:
    """In order. `pairs` is how many there are in all: a few are done before a worker could start."""
    from lookalike.runtime.workers import Lost

    if pairs <= _PAIRS_PER_BATCH:
        yield from _compare(list(comparisons))
        return
    for _, result in workers.map(_compare, _batches(comparisons)):
        yield from [f"could not be compared: {result.reason}"] if isinstance(result, Lost) else result


def _batches(comparisons: Iterable[Comparison]) -> Iterator[list[Comparison]]:
    batch: list[Comparison] = []
    for comparison in comparisons:
        batch.append(comparison)
        if sum(len(each.others) for each in batch) >= _PAIRS_PER_BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


def _compare(comparisons: list[Comparison]) -> list[Findings]:
    findings: list[Findings] = []
    for content, others, patience in comparisons:
        subject = _load(content)
        findings.append(subject if isinstance(subject, str) else compare_with(subject, others, patience))
    return findings


def _related(subject: LoadedImage, other: LoadedImage) -> Finding:
    try:
        return relate(subject, other)
    except MemoryError:
        return "is too large to compare in the memory that is free"


def _load(content: Content) -> LoadedImage | str:
    try:
        return loaded(content.read(), content.digest)
    except UnreachableError as error:
        return error.cause
    except (ImageError, MissingExtraError) as error:
        return f"cannot be decoded: {error}"
