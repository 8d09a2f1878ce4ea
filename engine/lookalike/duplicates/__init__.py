"""Copies of an image, and groups of copies in a collection. Nothing here deletes or changes a file."""

from lookalike.duplicates.results import (
    Duplicates,
    FolderComparison,
    Group,
    Member,
    Original,
    Originals,
    Unchecked,
)

__all__ = ["Duplicates", "FolderComparison", "Group", "Member", "Original", "Originals", "Unchecked"]
