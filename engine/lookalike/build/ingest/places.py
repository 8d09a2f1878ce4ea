"""The fields that say where a row's bytes are."""

from collections.abc import Sequence

from lookalike.build.extract.loading import Entry
from lookalike.catalog.items import CTIME, DIRECTORY, MEMBER_FIELDS, VERSION
from lookalike.sources.keys import folder_of, inside
from lookalike.sources.source import Member
from lookalike_indexes import Ids
from lookalike_indexes.store.transaction import Transaction


def put_places(transaction: Transaction, ids: Ids, entries: Sequence[Entry]) -> None:
    transaction.put_values("folder", ids, [_folder_of(one) if one.is_file else None for one in entries])
    transaction.put_values("mtime", ids, [one.mtime for one in entries])
    transaction.put_values("inode", ids, [one.inode or None for one in entries])
    transaction.put_values(CTIME, ids, [one.ctime or None for one in entries])
    transaction.put_values(DIRECTORY, ids, [one.directory or None for one in entries])
    transaction.put_values(VERSION, ids, [one.version or None for one in entries])
    _put_members(transaction, ids, [one.member for one in entries])


def mark_changed(transaction: Transaction, ids: Ids) -> None:
    """Whatever their size, time and version, the next rescan must look at these rows' files."""
    transaction.put_values("mtime", ids, [0.0] * len(ids))
    transaction.put_values(VERSION, ids, [None] * len(ids))


def _put_members(transaction: Transaction, ids: Ids, members: Sequence[Member | None]) -> None:
    for position, name in enumerate(MEMBER_FIELDS):
        transaction.put_values(name, ids, [member and member[position] for member in members])


def _folder_of(entry: Entry) -> str:
    if entry.member is None:
        return folder_of(entry.key)
    top = inside(entry.member.container)
    below = entry.path.removeprefix(top).rpartition("/")[0]
    return f"{top}{below}/"
