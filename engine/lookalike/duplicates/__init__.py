"""Copies of an image, and groups of copies in a collection. Nothing here deletes or changes a file.

Landmarks give `candidates`, pixels and files give `evidence`, `relations` decides, and `groups` gathers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lookalike.duplicates.results import (
    Duplicates,
    FolderComparison,
    Group,
    Member,
    Original,
    Originals,
    Unchecked,
)

if TYPE_CHECKING:
    from lookalike.duplicates.candidates.catalog import is_prepared
    from lookalike.duplicates.folders import compare_folder
    from lookalike.duplicates.groups.finding import find_groups
    from lookalike.duplicates.marks import mark_distinct, unmark
    from lookalike.duplicates.originals import find_originals

__all__ = [
    "Duplicates",
    "FolderComparison",
    "Group",
    "Member",
    "Original",
    "Originals",
    "Unchecked",
    "compare_folder",
    "find_groups",
    "find_originals",
    "is_prepared",
    "mark_distinct",
    "unmark",
]

# Workers import this package to verify pairs, and must not load the database with it.
_HOMES = {
    "compare_folder": "folders",
    "find_groups": "groups.finding",
    "find_originals": "originals",
    "is_prepared": "candidates.catalog",
    "mark_distinct": "marks",
    "unmark": "marks",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
