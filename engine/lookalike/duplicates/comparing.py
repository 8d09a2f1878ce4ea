"""Reading images and verifying them against each other, here or in the workers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from lookalike.duplicates.specimen import Specimen
from lookalike.duplicates.verify import Verdict, verify
from lookalike.errors import ImageError, MissingExtraError
from lookalike.images.decode import read_image_file
from lookalike.items import digest_of

if TYPE_CHECKING:
    from lookalike.build.workers import Workers

_PAIRS_PER_BATCH = 16


class Content(NamedTuple):
    source: str | bytes  # a path, or the stored picture of an image without a file
    digest: bytes | None  # what the file must still hold


class Comparison(NamedTuple):
    subject: Content
    others: Sequence[Content]
    patience: int  # stop after this many that are no copies


# For each of the others that was tried, a verdict or why it cannot be read. Or why the subject cannot.
Findings: TypeAlias = list[Verdict | str] | str


def absence_of(content: Content) -> str | None:
    """Why the content is not where the index has it."""
    found = _read(content)
    return found if isinstance(found, str) else None


def compare_with(subject: Specimen, others: Iterable[Content], patience: int) -> list[Verdict | str]:
    findings: list[Verdict | str] = []
    for content in others:
        other = _specimen(content)
        findings.append(finding := other if isinstance(other, str) else verify(subject, other))
        patience -= isinstance(finding, Verdict) and not finding.is_copy
        if not patience:
            break
    return findings


def compare_all(comparisons: Iterable[Comparison], pairs: int, workers: Workers) -> Iterator[Findings]:
    """In order. `pairs` is how many there are in all: a few are done before a worker could start."""
    from lookalike.build.workers import Lost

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
        subject = _specimen(content)
        findings.append(subject if isinstance(subject, str) else compare_with(subject, others, patience))
    return findings


def _specimen(content: Content) -> Specimen | str:
    found = _read(content)
    try:
        return found if isinstance(found, str) else Specimen(found)
    except (ImageError, MissingExtraError) as error:
        return f"cannot be decoded: {error}"


def _read(content: Content) -> bytes | str:
    if isinstance(content.source, bytes):
        return content.source
    try:
        found = read_image_file(content.source)
    except FileNotFoundError:
        return "is offline or missing"
    except OSError as error:
        return f"cannot be read: {error.strerror or error}"
    except ImageError:
        found = b""
    return found if digest_of(found) == content.digest else "has changed. Run: lookalike index"
