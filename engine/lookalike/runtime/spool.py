"""A list that overflows to disk, so that a build's memory does not grow with its queue."""

import pickle
from array import array
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

Value = TypeVar("Value")
_IN_MEMORY = 8 << 20


class Spool(Generic[Value]):
    """The file has no name, so it goes with the process and nothing else can write to it."""

    def __init__(self, folder: Path) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        self._ends = array("q", [0])

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, position: int) -> Value:
        self._file.seek(self._ends[position])
        value: Value = pickle.loads(self._file.read(self._ends[position + 1] - self._ends[position]))
        return value

    def __iter__(self) -> Iterator[Value]:
        return map(self.__getitem__, range(len(self)))

    @property
    def size(self) -> int:
        return self._ends[-1]

    def append(self, value: Value) -> None:
        self._file.seek(self.size)
        self._ends.append(self.size + self._file.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL)))

    def close(self) -> None:
        self._file.close()
