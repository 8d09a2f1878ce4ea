"""Reading images and relating them to each other, here or in the workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.moments import Place, relate_files, relate_to_part
from lookalike.duplicates.relations import Relation, relate, relate_in_perspective
from lookalike.errors import ImageError, MissingExtraError
from lookalike.images.encoded import Encoded
from lookalike.images.formats import format_of, kind_of
from lookalike.sources.content import Content, UnreachableError, digest_of
from lookalike.sources.source import cause_of

if TYPE_CHECKING:
    from lookalike.runtime.workers import Workers

Result = TypeVar("Result")

_PAIRS_PER_BATCH = 16


class Candidate(NamedTuple):
    content: Content
    places: Sequence[Place] = ()  # in a file of several pictures. Without any, its first is meant
    needed: int = 0  # of the places, where the subject is a video or a document too
    in_perspective: bool = False


class Comparison(NamedTuple):
    subject: Content
    others: Sequence[Candidate]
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


def loaded(content: Encoded, digest: bytes | None) -> LoadedImage | Encoded:
    """Of an image without a file, the index may have only a picture, which has another digest.

    A video or a document stays as it is, until it is known which of its pictures are wanted.
    """
    if isinstance(content, bytes) and kind_of(format_of(content)) == "image":
        return LoadedImage(content, is_stand_in=digest_of(content) != digest)
    return content


def compare_with(subject: LoadedImage | Encoded, others: Iterable[Candidate], patience: int) -> list[Finding]:
    findings: list[Finding] = []
    for other in others:
        findings.append(finding := attempt(_related, subject, other))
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
    for _, result in workers.map(_compare, _batches(comparisons), _effort):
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


def _effort(comparisons: list[Comparison]) -> float:
    """Each place in a video takes a few seeks, which in a large one take seconds."""
    return sum(len(other.places) for each in comparisons for other in each.others) / 2


def _compare(comparisons: list[Comparison]) -> list[Findings]:
    findings: list[Findings] = []
    for content, others, patience in comparisons:
        subject = attempt(_load, content)
        findings.append(subject if isinstance(subject, str) else compare_with(subject, others, patience))
    return findings


def _related(subject: LoadedImage | Encoded, other: Candidate) -> Relation | None:
    if not isinstance(subject, LoadedImage):
        return relate_files(subject, other.content.read(), other.places, other.needed)
    if other.places:
        return relate_to_part(subject, other.content.read(), other.places)
    if not isinstance(image := _load(other.content), LoadedImage):
        return None
    return (relate_in_perspective if other.in_perspective else relate)(subject, image)


def _load(content: Content) -> LoadedImage | Encoded:
    return loaded(content.read(), content.digest)


def attempt(work: Callable[..., Result], *arguments: Any) -> Result | str:
    try:
        return work(*arguments)
    except UnreachableError as error:
        return error.cause
    except OSError as error:
        return f"cannot be read: {cause_of(error)}"
    except (ImageError, MissingExtraError) as error:
        return f"cannot be decoded: {error}"
    except MemoryError:
        return "is too large to compare in the memory that is free"
