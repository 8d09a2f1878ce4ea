"""Several indexes, searched as one."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from lookalike.catalog.info import Info
from lookalike.catalog.items import PathLike
from lookalike.catalog.models import Fitted
from lookalike.errors import InvalidInputError, LookalikeError
from lookalike.reading import Reading
from lookalike.search.details import Details
from lookalike.searchable import Searchable
from lookalike.shards.agreement import agreed_settings, require_disjoint
from lookalike.shards.info import describe_shards
from lookalike.shards.reading import ShardedReading
from lookalike.sources.keys import path_key
from lookalike_indexes.shards.database import ShardedDatabase
from lookalike_indexes.shards.shard import InProcess, Transport


class Shards(Searchable):
    """Indexes with the same models, searched as one collection. Make it with `open`.

    Threads may share it. Only `hand_over` writes: each shard is built and edited as a `Collection` of its
    own, also meanwhile. Each search sees one commit of each shard.
    """

    def __init__(self, transport: Transport) -> None:
        self.paths = list(map(Path, transport.names))
        database = ShardedDatabase(transport, agreed_settings)
        self._opened: tuple[ShardedDatabase, Details] | None = database, Details(database)
        self._fitted: Fitted = {}

    @classmethod
    def open(cls, paths: PathLike | Iterable[PathLike], scheduler: str | None = None) -> Self:
        """In this process, or on those workers of a Dask scheduler that have the indexes at these paths."""
        names = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if not names or not all(isinstance(name, str | os.PathLike) for name in names):
            raise InvalidInputError("shards are opened from a list of one or more indexes' folders")
        folders = [Path(path_key(name)) for name in names]
        if repeated := next((each for at, each in enumerate(folders) if each in folders[:at]), None):
            raise InvalidInputError(f"{repeated} is named twice")
        if scheduler is None:
            shards = cls(InProcess(folders))
        else:
            from lookalike.shards.workers import OnWorkers

            shards = cls(OnWorkers(scheduler, [os.fspath(name) for name in names]))
        with ExitStack() as on_failure:
            on_failure.enter_context(shards)
            with shards._open()[0].snapshot() as snapshot:
                require_disjoint(snapshot)
            on_failure.pop_all()
        return shards

    def close(self) -> None:
        if opened := self._opened:
            opened[1].settle()
            opened[0].transport.close()
        self._opened = None
        self._fitted.clear()

    def __repr__(self) -> str:
        return f"Shards.open({list(map(str, self.paths))!r})"

    def info(self) -> Info:
        with self._open()[0].snapshot() as snapshot:
            return describe_shards(snapshot)

    def hand_over(self) -> int:
        """Give files that have moved to another shard their metadata. Returns how many got some."""
        from lookalike.shards.handover import hand_over

        with self._open()[0].snapshot() as snapshot:
            return hand_over(snapshot)

    def reading(self) -> Reading:
        database, details = self._open()
        return ShardedReading(database, self._fitted, details)

    def _open(self) -> tuple[ShardedDatabase, Details]:
        if self._opened is None:
            raise LookalikeError("the shards are closed")
        return self._opened
