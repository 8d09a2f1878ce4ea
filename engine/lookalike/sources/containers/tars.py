"""Tar files, plain or compressed, and WebDataset shards."""

import tarfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from lookalike.errors import ImageError
from lookalike.images.formats import HEAD_BYTES, has_known_suffix
from lookalike.runtime.spool import Spool
from lookalike.sources.containers import webdataset
from lookalike.sources.containers.container import (
    MAX_RATIO,
    Container,
    ContainerError,
    is_past_ratio,
    plain_name,
    refusal,
)
from lookalike.sources.containers.cursors import borrowed
from lookalike.sources.containers.unpacking import Unpacked
from lookalike.sources.keys import is_container, member_key
from lookalike.sources.sifting import is_wanted, starts_like_an_image
from lookalike.sources.source import Fetched, Listed, Member

_LONGEST_HEADER = 4 << 20


class Tar(Container):
    def _members(self, file: Listed) -> Iterator[Listed]:
        """A sidecar may come anywhere, and a later member replaces one of its name, so all is seen first."""
        positions: dict[str, int] = {}
        failure = None
        with closing(Spool[Listed](Path(gettempdir()))) as found:
            try:
                for name, entry in self._images_and_sidecars(file):
                    positions[webdataset.with_plain_suffix(name)] = len(found)
                    found.append(entry)
            except Exception as error:
                failure = error
            for position, entry in enumerate(found):
                name = webdataset.with_plain_suffix(entry.key.removeprefix(member_key(self.key, "")))
                if positions[name] == position and (entry.member or entry.problem):
                    fields: dict[str, Any] = {}
                    for sidecar in filter(positions.__contains__, webdataset.sidecar_names(name)):
                        fields |= found[positions[sidecar]].fields
                    yield entry._replace(fields=fields)
        if failure:
            raise failure

    def _contents(self, members: Sequence[tuple[Member, int]]) -> Iterator[Fetched]:
        if all(member.length for member, _ in members):
            contents = self.files.read_spans(self.key, [(member.offset, size) for member, size in members])
        else:
            contents = self._unpacked(members)
        for (_, size), content in zip(members, contents, strict=True):
            yield content if len(content) == size else ImageError("the container ends before it does")

    def _unpacked(self, members: Sequence[tuple[Member, int]]) -> Iterator[bytes]:
        with borrowed(self.files, self.key, Unpacked) as tar:
            for member, size in members:
                tar.stream.seek(member.offset)
                yield tar.stream.read(size)

    def _images_and_sidecars(self, file: Listed) -> Iterator[tuple[str, Listed]]:
        with closing(Unpacked(self.files.open(self.key))) as tar:
            for info in _headers(tar, file.size):
                # A link names another path, and so is never followed.
                if not info.isreg() or info.issparse() or not (name := plain_name(info.name)):
                    continue
                entry = file._replace(key=member_key(self.key, name), size=info.size)
                if webdataset.is_sidecar(name):
                    if is_wanted(name.rpartition(".")[0]) and info.size <= webdataset.MAX_BYTES:
                        yield name, _with_fields(entry, name, tar.stream.read(info.size))
                elif is_wanted(name) and (
                    has_known_suffix(name)
                    or is_container(name)
                    or starts_like_an_image(tar.stream.read(min(info.size, HEAD_BYTES)))
                ):
                    member = Member(self.key, info.offset_data, 0 if tar.is_compressed else max(1, info.size))
                    yield name, entry._replace(member=member, problem=refusal(name, info.size, info.size))


def _with_fields(sidecar: Listed, name: str, content: bytes) -> Listed:
    try:
        return sidecar._replace(fields=webdataset.fields_in(name, content))
    except ValueError as error:
        return sidecar._replace(problem=f"its metadata is left out: {error}")


def _headers(tar: Unpacked, packed: int) -> Iterator[tarfile.TarInfo]:
    """Each one leaves the stream at the start of its member."""
    stream: Any = _Headers(tar, packed)
    archive: Any = tarfile.TarFile(fileobj=stream)
    while info := archive.next():
        archive.members.clear()  # it would keep them all
        stream.check(archive.offset)
        yield info
    # `tarfile` takes a damaged or missing header for the end.
    if stream.last_read != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it is cut short, or a header is broken")
    while tar.is_compressed and stream.read(_LONGEST_HEADER):  # the checksum comes last
        stream.check(stream.tell())


class _Headers:
    """The stream as `tarfile` sees it, which would believe any size that a header states."""

    def __init__(self, tar: Unpacked, packed: int) -> None:
        self._tar, self._packed = tar, packed
        self.seek, self.tell = tar.stream.seek, tar.stream.tell
        self.last_read = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LONGEST_HEADER:
            raise tarfile.ReadError("a header is too long")
        self.last_read = self._tar.stream.read(size)
        return self.last_read

    def check(self, position: int) -> None:
        if self._tar.is_compressed and is_past_ratio(position, self._packed):
            raise ContainerError(f"the container unpacks to more than {MAX_RATIO} times its size")
