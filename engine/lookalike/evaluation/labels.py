"""The class of each image: from its folder, a label file or a mapping."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from lookalike.catalog.names import KeyFinder, folded
from lookalike.errors import InvalidInputError
from lookalike.evaluation.label_file import Entry, read_label_file
from lookalike.sources.keys import container_around, without_credentials

LabelSource: TypeAlias = str | os.PathLike[str] | Mapping[Any, object]  # "folder", a file, or labels by key


class Labels(NamedTuple):
    by_key: dict[str, str]
    source: str
    notes: tuple[str, ...] = ()


def read_labels(source: LabelSource, keys: Sequence[str]) -> Labels:
    if isinstance(source, Mapping):
        entries = (Entry("labels", str(key), _written(label)) for key, label in source.items())
        return _match(entries, KeyFinder(keys, Path()), "a mapping")
    if source == "folder":
        folders = ((key, _folder_name(key)) for key in keys)
        return Labels({key: folder for key, folder in folders if folder}, "folder names")
    path = Path(source)
    finder = KeyFinder(keys, path.parent)
    return _match(read_label_file(path, finder), finder, path.name)


def _folder_name(key: str) -> str:
    """At the top of a container, that is the container's own name."""
    folder = os.path.dirname(key)
    return os.path.basename(container_around(folder) or folder)


def _written(label: object) -> str:
    """pandas gives NaN for an empty cell."""
    return "" if label is None or (isinstance(label, float) and math.isnan(label)) else str(label)


def _match(entries: Iterable[Entry], finder: KeyFinder, source: str) -> Labels:
    by_key: dict[str, str] = {}
    spellings: dict[str, str] = {}
    notes: dict[str, str] = {}
    not_indexed = []
    for place, given, written in entries:
        name = without_credentials(given)
        if not (written := " ".join(written.split())):
            continue
        if (key := _key_of(place, given, finder)) is None:
            not_indexed.append(name)
            continue
        label = spellings.setdefault(_meaning(written), written)
        if label != written:
            notes.setdefault("merged", f"spellings merged, such as {written!r} and {label!r}")
        if by_key.setdefault(key, label) != label:
            raise InvalidInputError(
                f"{place}: {name!r} is both {by_key[key]!r} and {label!r}. Keep one label"
            )
    if not by_key:
        raise InvalidInputError(f"no indexed image has a label in {source}")
    if not_indexed:
        notes["missing"] = f"{len(not_indexed):,} labelled but not indexed, such as {not_indexed[0]!r}"
    return Labels(by_key, source, tuple(notes.values()))


@lru_cache(maxsize=4096)
def _meaning(label: str) -> str:
    """Equal for "Cat" and "cat.", for "7" and a spreadsheet's "7.0", and for either kind of apostrophe."""
    plain = unicodedata.normalize("NFKC", folded(label)).replace("\u2019", "'")
    return re.sub(r"\.$|(?<=\d)[.,]0$", "", plain)


def _key_of(place: str, name: str, finder: KeyFinder) -> str | None:
    """None for a file that may exist but is not indexed. Any other unknown name is likely a mistake."""
    keys = finder.find(name)
    if not keys and not finder.may_exist(name):
        advice = "Correct or remove it" if name.isprintable() else "Save the file as CSV UTF-8"
        raise InvalidInputError(f"{place}: {name!r} is neither in the index nor a file. {advice}")
    return finder.one_of(keys, place, name) if keys else None
