"""What the searches for duplicates return."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["identical", "copy", "variant"]
MarkKind: TypeAlias = Literal["distinct", "keep", "apart"]


@dataclass(frozen=True)
class Member:
    key: str
    width: int
    height: int
    size: int  # in bytes
    frees: int  # bytes, if it is deleted: none for a first file, a variant, a link or an image without a file
    identical: bool  # it has the bytes of its group's first file
    link: bool  # a symbolic or hard link
    richer: bool = False  # it is a variant, so it may hold something that the first file lacks
    reason: str | None = None  # why a variant is no copy of the first file


@dataclass(frozen=True)
class Group:
    """The file to keep, then its spare copies. Or variants, the sharpest first, of which none is spare."""

    members: tuple[Member, ...]

    @property
    def kind(self) -> Kind:
        if any(member.richer for member in self.members):
            return "variant"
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
class Mark:
    id: str
    kind: MarkKind  # no duplicates of each other; the one to keep of identical files; in no group
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Moved:
    key: str  # its own path
    aside: str  # its path while it is set aside
    kept: str  # the file that made it spare
    size: int


@dataclass(frozen=True)
class Left:
    """A file that stays where it is, or that came back without something."""

    key: str
    reason: str
    failed: bool  # False if it stays by a rule, as a link does


@dataclass(frozen=True)
class Moves:
    """What setting aside, or restoring, has done."""

    moved: tuple[Moved, ...]  # with their sidecars
    left: tuple[Left, ...]
    unchecked: tuple[Unchecked, ...] = ()  # by the search for duplicates

    @property
    def has_failures(self) -> bool:
        return any(each.failed for each in self.left)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.moved)


@dataclass(frozen=True)
class Original:
    rank: int
    key: str
    distance: float  # 0 for the same bytes; it grows with what was cut off, added or altered
    width: int
    height: int
    identical: bool
    same_file: bool  # it is the very file that was asked about, not a second one
    kind: Kind  # of the picture that was asked about. Unless it is a variant, this image can take its place
    reason: str | None  # why it is a variant
    time: float | None = None  # the moment of a video that shows the picture, in seconds
    page: int | None = None  # or the page of a document or an animation


@dataclass(frozen=True)
class Originals:
    """The indexed images that show the same shot as one picture: copies first, and then the closest."""

    matches: tuple[Original, ...]
    unchecked: tuple[Unchecked, ...]

    @property
    def is_known(self) -> bool:
        """Whether the index has a file at least as good."""
        return any(match.kind != "variant" for match in self.matches)


@dataclass(frozen=True)
class FolderComparison:
    known: dict[str, Originals]  # by path: files of which the collection has one at least as good
    new: tuple[str, ...]
    variants: dict[str, Originals]  # those new files that show the same shot as an indexed one
    unchecked: tuple[Unchecked, ...]  # files that are unreadable, or whose only candidates are offline
