"""The containers that an index follows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from lookalike_indexes.store.tables import Tables
    from lookalike_indexes.store.transaction import Transaction

# They are notes, since there can be too many for the manifest. No path or URL starts like this.
_NOTE = "container at:"


class KnownContainer(NamedTuple):
    is_named: bool = False  # by the user, and not only met in a folder
    image_column: str | None = None
    key_column: str | None = None
    exclude: Sequence[str] = ()
    # As of its last listing:
    size: int = 0
    file_version: int | None = 0  # None after `relocate`, when a file of the same size is taken for it
    version: int = 0  # that its members' rows have
    columns_token: int = 0  # stands for the columns that were read
    exclusions_token: int = 0  # stands for the exclusions that applied
    members: int = -1  # how many it has that are not excluded, sound or not
    problem: str | None = None


def known_containers(tables: Tables) -> dict[str, KnownContainer]:
    return {name.removeprefix(_NOTE): KnownContainer(*stored) for name, stored in tables.notes(_NOTE)}


def is_known_container(tables: Tables, key: str) -> bool:
    return tables.note(_NOTE + key) is not None


def put_container(transaction: Transaction, key: str, record: KnownContainer | None) -> None:
    transaction.put_note(_NOTE + key, record)
