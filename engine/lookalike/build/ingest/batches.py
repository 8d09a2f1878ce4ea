"""Adding queued images: each batch's rows, fields and vectors go in one commit."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.fit.kept import keep_pictures
from lookalike.build.history import vanished
from lookalike.build.history.inheritance import inherited
from lookalike.build.history.notes import Note, note_on
from lookalike.build.ingest.container_fields import put_container_fields
from lookalike.build.ingest.metadata import Metadata, metadata_columns, put_metadata
from lookalike.build.ingest.places import put_places
from lookalike.build.report import Report
from lookalike.build.session import Extracted, Session
from lookalike.catalog.fields import metadata_fields
from lookalike.catalog.items import BUILD, GIVEN, INTERNAL, read_items
from lookalike.catalog.settings import with_stored_model
from lookalike.errors import MethodError
from lookalike.runtime.spool import Spool
from lookalike_indexes import Ids
from lookalike_indexes.store.parts import Part
from lookalike_indexes.store.transaction import Transaction


def ingest(session: Session, queue: Spool[Entry], metadata: Metadata | None) -> None:
    if not len(queue):
        return
    with session.writer.reading() as tables:
        first_id = tables.manifest.next_id
        unfitted = session.features.keys() - tables.manifest.spaces.keys()
        features = {
            key: with_stored_model(tables, feature)
            for key, feature in session.features.items()
            if key not in unfitted
        }
    for batch in session.extract("Indexing", queue, len(queue), features):
        if unfitted and batch.entries:
            raise MethodError(f"cannot index anything: {session.unfitted[min(unfitted)]}")
        given = metadata_columns([entry.key for entry in batch.entries], metadata)
        with session.writer.transaction() as transaction:
            add_batch(transaction, batch, given, first_id, session.report)
            _skip(transaction, batch, session.report)


def add_rows(
    transaction: Transaction,
    keys: Sequence[str],
    report: Report,
    parts: Mapping[str, Sequence[Part]] | None = None,
) -> Ids:
    """New rows. One that replaces another inherits the user's metadata."""
    names = metadata_fields(transaction.manifest) + [GIVEN] * (GIVEN in transaction.manifest.fields)
    held = transaction.ids_in_order(keys if names else ())
    replaced = np.flatnonzero(held >= 0)
    earlier = {name: transaction.values(name, held[replaced]) for name in names}
    before = len(transaction)
    ids = transaction.add(keys, [parts.get(key, ()) for key in keys] if parts else ())
    for name, values in earlier.items():
        transaction.put_values(name, ids[replaced], values)
    report.added += len(transaction) - before
    report.updated += len(keys) - (len(transaction) - before)
    return ids


def add_batch(
    transaction: Transaction,
    batch: Extracted,
    given: Mapping[str, Mapping[int, Any]],
    first_id: int,
    report: Report,
) -> None:
    brought = inherited(transaction, batch.entries, batch.facts, first_id)
    ids = add_rows(transaction, [entry.key for entry in batch.entries], report, batch.parts)
    batch.put_features(transaction, ids)
    for name in dict.fromkeys(name for facts in batch.facts for name in facts):
        field = f"!{name}" if f"!{name}" in INTERNAL else name
        transaction.put_values(field, ids, [facts.get(name) for facts in batch.facts])
    if any(entry.is_file for entry in batch.entries):
        put_places(transaction, ids, batch.entries)
        transaction.put_values(BUILD, ids, [first_id + 1 if one.is_file else None for one in batch.entries])
    for position, entry in enumerate(batch.entries):
        if entry.is_file and (note := note_on(transaction, entry.path)):
            transaction.put_note(entry.path, None)
            if note.metadata:
                brought.setdefault(position, note.metadata)
    for name in metadata_fields(transaction.manifest) if brought else ():
        transaction.put_values(name, ids[list(brought)], [values.get(name) for values in brought.values()])
    keep_pictures(transaction, ids, batch.entries, batch.kept)
    put_container_fields(transaction, ids, batch.entries, report)
    put_metadata(transaction, ids, given)


def _skip(transaction: Transaction, batch: Extracted, report: Report) -> None:
    for entry, skipped in batch.skipped:
        report.skip(entry.path, skipped.reason, skipped.extra if entry.is_file else None)
        if skipped.lasting and entry.is_file:
            stale = transaction.ids_of([entry.key])  # it describes content that is gone
            vanished.remember(transaction, items := read_items(transaction, stale))
            earlier = items[0] if items else note_on(transaction, entry.path)
            metadata = earlier.metadata if earlier else {}
            note = Note(
                entry.size, entry.mtime, skipped.reason, skipped.extra, metadata, entry.ctime, entry.version
            )
            transaction.put_note(entry.path, note.as_json())
            transaction.remove(stale)
            report.removed += len(stale)
