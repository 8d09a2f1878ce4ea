"""From format 1 to format 2. Readers take both, so the first writer does this, and a later one resumes it."""

from itertools import islice

from lookalike_indexes.store import layout, models
from lookalike_indexes.store.manifest import FORMAT_VERSION
from lookalike_indexes.writer import Writer

_MOVED_A_COMMIT = 256


def upgrade(writer: Writer) -> None:
    with writer.reading() as tables:
        manifest = tables.manifest
    if manifest.format < FORMAT_VERSION:
        _declare_format(writer)
    elif not manifest.upgrading:
        return
    while _move_inline_attachments(writer):
        pass
    with writer.reading() as tables:
        had_attachments = bool(tables.packs.usage())
    if had_attachments:
        writer.rebuild_store()
    with writer.transaction() as transaction:
        transaction.manifest.upgrading = False


def _declare_format(writer: Writer) -> None:
    """First of all, so that an older release never meets what it would take for damage."""
    with writer.transaction() as transaction:
        transaction.manifest.format, transaction.manifest.upgrading = FORMAT_VERSION, True
        for name, space in transaction.manifest.spaces.items():
            space.fingerprint = models.fingerprint(transaction.model(name))


def _move_inline_attachments(writer: Writer) -> bool:
    """Some of those that format 1 kept in the store, where they cannot be erased. False if none was left."""
    with writer.transaction() as transaction:
        some = list(islice(layout.entries(transaction.txn, layout.INLINE), _MOVED_A_COMMIT))
        for key, raw in some:
            # Under its old checksum, so that a damaged one costs only its row, and is still noticed.
            content, checksum = raw[: -layout.CHECKSUM_BYTES], int.from_bytes(raw[-layout.CHECKSUM_BYTES :])
            transaction.packs.append_checked(layout.number_of(key), content, checksum)
            transaction.txn.delete(key)
    return bool(some)
