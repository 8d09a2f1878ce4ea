"""Parquet tables with a column of image bytes, plain or as Hugging Face stores them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from itertools import accumulate, count
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from lookalike.errors import ImageError
from lookalike.sources.containers.container import (
    MAX_RATIO,
    ColumnError,
    Container,
    ContainerError,
    is_past_ratio,
    refusal,
)
from lookalike.sources.containers.cursors import borrowed
from lookalike.sources.keys import member_key
from lookalike.sources.sifting import starts_like_an_image
from lookalike.sources.source import Fetched, Listed, Member

# A row group can only be read from its start. Past this size, that is too much for each worker to repeat.
SMALL_GROUP_BYTES = 16 << 20
_IMAGES_AT_ONCE = 16
_ROWS_AT_ONCE = 1024
_BUFFER = 1 << 20
_BINARY = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_binary_view)
_TEXT = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view)
_LIST = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
_PLAIN = (
    *(*_TEXT, pa.types.is_boolean),
    *(
        pa.types.is_integer,
        pa.types.is_floating,
        pa.types.is_decimal,
        pa.types.is_date,
        pa.types.is_timestamp,
    ),
)


class Parquet(Container):
    def _members(self, file: Listed) -> Iterator[Listed]:
        """No image is read, so a size is the mean of its row group."""
        with closing(_Table(self.files.open(self.key))) as table:
            column, plain = self._image_column(table), table.columns(_is_plain)
            described = plain + table.columns(_is_list_of_text)
            if self.columns.key not in (None, *plain):
                raise ColumnError(
                    f"it has no column '{self.columns.key}' of text or numbers, only: {', '.join(plain)}"
                )
            for group, first in enumerate(table.starts[:-1]):
                packed, unpacked = table.sizes(group, column)
                if is_past_ratio(unpacked, packed):
                    raise ContainerError(f"the container unpacks to more than {MAX_RATIO} times its size")
                size = max(1, unpacked // max(1, table.starts[group + 1] - first))
                for row, fields in zip(count(first), table.records(group, described)):
                    member = Member(self.key, row, packed if unpacked <= SMALL_GROUP_BYTES else 0, column)
                    entry = file._replace(key=member_key(self.key, str(row)), size=size, member=member)
                    yield self._keyed(entry._replace(fields=fields, problem=refusal("", size, size)))

    def _contents(self, members: Sequence[tuple[Member, int]]) -> Iterator[Fetched]:
        with borrowed(self.files, self.key, _Table) as table:
            for member, _ in members:
                content = table.image(member.column or "", member.offset)
                if not content:
                    yield ImageError(
                        "the row holds no image bytes, and a path in a container is never opened"
                    )
                else:
                    yield ImageError(why) if (why := refusal("", len(content), len(content))) else content

    def _keyed(self, entry: Listed) -> Listed:
        if self.columns.key is None:
            return entry
        if (key := entry.fields[self.columns.key]) in (None, "") or key != key:
            return entry._replace(problem=f"its '{self.columns.key}' is empty")
        if isinstance(key, Decimal):  # 17.00 is the key 17
            key = int(key) if key == int(key) else float(key)
        # pandas stores whole numbers as floats once one of them is missing.
        return entry._replace(key=str(int(key) if isinstance(key, float) and key.is_integer() else key))

    def _image_column(self, table: "_Table") -> str:
        binary = table.columns(lambda kind: _is_binary(kind) or _is_image_record(kind))
        if self.columns.image is not None:
            if self.columns.image not in binary:
                others = f", only: {', '.join(binary)}" if binary else ""
                raise ColumnError(f"it has no column '{self.columns.image}' of bytes{others}")
            return self.columns.image
        if len(binary) > 1 and table.starts[-1]:
            binary = [name for name in binary if starts_like_an_image(table.image(name, 0) or b"")] or binary
        if len(binary) > 1:
            raise ColumnError(f"choose one of its columns with --image-column: {', '.join(binary)}")
        if not binary:
            raise ColumnError("it has no column of image bytes, and a path in a container is never opened")
        return binary[0]


class _Table:
    """An open file, and how far one of its columns has been read."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        try:
            self._file = pq.ParquetFile(stream, buffer_size=_BUFFER, pre_buffer=False)
        except BaseException:
            stream.close()
            raise
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        self.starts = list(accumulate((group.num_rows for group in groups), initial=0))
        self._reading: tuple[str, int] | None = None  # column, row group
        self._batches: Iterator[Any] = iter(())
        self._batch: Sequence[Any] = ()
        self._first = 0  # the batch's first row

    def close(self) -> None:
        self._batches = iter(())
        self._stream.close()

    def columns(self, is_of_kind: Any) -> list[str]:
        return [field.name for field in self._file.schema_arrow if is_of_kind(field.type)]

    def sizes(self, group: int, column: str) -> tuple[int, int]:
        """Of one column's part of a row group: in the file, and unpacked."""
        described = self._file.metadata.row_group(group)
        chunks = map(described.column, range(described.num_columns))
        own = next(chunk for chunk in chunks if chunk.path_in_schema in (column, f"{column}.bytes"))
        return own.total_compressed_size, own.total_uncompressed_size

    def records(self, group: int, columns: list[str]) -> Iterator[dict[str, Any]]:
        for batch in self._file.iter_batches(_ROWS_AT_ONCE, [group], columns, use_threads=False):
            values = {name: _values(batch[name]) for name in columns}
            yield from ({name: values[name][row] for name in columns} for row in range(batch.num_rows))

    def image(self, column: str, row: int) -> bytes | None:
        group = bisect_right(self.starts, row) - 1
        if self._reading != (column, group) or row < self._first:
            self._batches = self._file.iter_batches(_IMAGES_AT_ONCE, [group], [column], use_threads=False)
            self._reading, self._first, self._batch = (column, group), self.starts[group], ()
        while row >= self._first + len(self._batch):
            self._first += len(self._batch)
            self._batch = next(self._batches)[column]
            pa.default_memory_pool().release_unused()  # it would keep the buffers of earlier pages
        value = self._batch[row - self._first].as_py()
        content: bytes | None = value["bytes"] if isinstance(value, dict) else value
        return content


def _values(column: Any) -> list[Any]:
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":  # Python's times end at microseconds
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if pa.types.is_temporal(column.type):
        return list(map(_time, column))
    return list(column.to_pylist())


def _time(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):  # past the year 9999, as databases write "never"
        return None


def _is_binary(kind: Any) -> bool:
    return any(test(kind) for test in _BINARY)


def _is_image_record(kind: Any) -> bool:
    return pa.types.is_struct(kind) and any(
        field.name == "bytes" and _is_binary(field.type) for field in kind
    )


def _is_plain(kind: Any, tests: Sequence[Any] = _PLAIN) -> bool:
    return any(test(kind.value_type if pa.types.is_dictionary(kind) else kind) for test in tests)


def _is_list_of_text(kind: Any) -> bool:
    return _is_plain(kind, _LIST) and _is_plain(kind.value_type, _TEXT)
