"""What the searches for duplicates return."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Member:
    key: str
    width: int
    height: int
    size: int  # in bytes
    frees: int  # bytes, if it is deleted: none for the best file, a link, or an image without a file
    identical: bool  # it has the bytes of its group's best file
    link: bool  # a symbolic or hard link
    richer: bool  # it shows more than the best file: a wider view, colour, or what a caption covers there


@dataclass(frozen=True)
class Group:
    """The best file (the most pixels), then the files that were each verified against it."""

    members: tuple[Member, ...]

    @property
    def kind(self) -> Literal["identical", "copy"]:
        return "identical" if all(member.identical for member in self.members) else "copy"

    @property
    def keys(self) -> list[str]:
        return [member.key for member in self.members]

    @property
    def frees(self) -> int:
        return sum(member.frees for member in self.members)


@dataclass(frozen=True)
class Unchecked:
    """An image that may be a duplicate, and could not be compared."""

    key: str
    reason: str


@dataclass(frozen=True)
class Duplicates:
    groups: tuple[Group, ...]  # those that free the most come first
    unchecked: tuple[Unchecked, ...]

    @property
    def frees(self) -> int:
        return sum(group.frees for group in self.groups)


@dataclass(frozen=True)
class Original:
    rank: int
    key: str
    distance: float  # 0 for the same bytes; it grows with what was cut off, added or altered
    width: int
    height: int
    identical: bool
    same_file: bool  # it is the very file that was asked about, not a second one


@dataclass(frozen=True)
class Originals:
    """The indexed images that one picture is a copy of, closest first."""

    matches: tuple[Original, ...]
    unchecked: tuple[Unchecked, ...]


@dataclass(frozen=True)
class FolderComparison:
    known: dict[str, Originals]  # by path: files that the collection already has
    new: tuple[str, ...]
    unchecked: tuple[Unchecked, ...]  # files that are unreadable, or whose only candidates are offline
