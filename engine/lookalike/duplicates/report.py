"""What was found, in words: a heading for each group, and a caption for each image."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lookalike.duplicates.results import (
    Duplicates,
    FolderComparison,
    Group,
    Member,
    Original,
    Originals,
    Unchecked,
)
from lookalike.images.encoded import Encoded
from lookalike.render.report import Drawing, Row, Shown
from lookalike.render.text import byte_size, counted, place_in_file


@dataclass(frozen=True)
class Report:
    title: str
    rows: Sequence[tuple[str, Sequence[Shown]]]  # a heading, and its images
    unchecked: Sequence[Unchecked]

    @classmethod
    def of_groups(cls, found: Duplicates) -> Report:
        rows = [
            (
                _heading(group),
                [Shown(m.key, _caption(group, m)) for m in group.members],
            )
            for group in found.groups
        ]
        return cls(
            f"{counted(len(rows), 'group')}, {byte_size(found.frees)} could be freed", rows, found.unchecked
        )

    @classmethod
    def of_originals(cls, image: str, found: Originals) -> Report:
        return cls(counted(len(found.matches), "original"), [_row(image, found)], found.unchecked)

    @classmethod
    def of_folder(cls, found: FolderComparison) -> Report:
        rows = [_row(path, originals) for path, originals in (found.known | found.variants).items()]
        unmatched = [Shown(path, "new") for path in found.new if path not in found.variants]
        rows += [("new", unmatched)] if unmatched else []
        return cls(f"{len(found.known):,} already indexed, {len(found.new):,} new", rows, found.unchecked)

    def drawing(self, read: Callable[[str], Encoded | Path]) -> Drawing:
        """`read` gives the content of an image by its key, on any thread."""
        rows = [Row(heading, images, leads=heading != "new") for heading, images in self.rows]
        return Drawing(self.title, rows, [f"{each.key}: {each.reason}" for each in self.unchecked], read)


def describe(group: Group, member: Member) -> tuple[str, str, str]:
    """Its part in the group, its dimensions and its size."""
    if member is group.members[0]:
        part = "sharpest" if group.members[-1].richer else "best"
    else:
        part = (
            "variant"
            if member.richer
            else "link"
            if member.link
            else "identical"
            if member.identical
            else "copy"
        )
    return part, f"{member.width}x{member.height}", byte_size(member.size) if member.size else ""


def relation(original: Original) -> str:
    return "itself" if original.same_file else original.kind


def _caption(group: Group, member: Member) -> str:
    part, dimensions, size = describe(group, member)
    return " · ".join(filter(None, (part, dimensions, size if group.kind != "variant" else "")))


def _heading(group: Group) -> str:
    spare = "none spare" if group.kind == "variant" else f"{byte_size(group.frees)} to free"
    return f"{group.kind}: {counted(len(group.members), 'file')}, {spare}"


def _row(image: str, found: Originals) -> tuple[str, list[Shown]]:
    matches = [
        Shown(
            m.key,
            f"{relation(m)} · {place_in_file(m.time, m.page) or f'{m.width}x{m.height}'}",
            m.time,
            m.page,
        )
        for m in found.matches
    ]
    return os.path.basename(image), [Shown(image, "query"), *matches]
