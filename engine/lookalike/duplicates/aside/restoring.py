"""Putting back the files that were set aside, on the disk and in the index."""

import os
from contextlib import suppress

import numpy as np

from lookalike.build import update
from lookalike.build.ingest.metadata import put_metadata
from lookalike.build.session import BuildOptions, Session
from lookalike.catalog.items import PathLike
from lookalike.duplicates import marking
from lookalike.duplicates.aside import steps
from lookalike.duplicates.aside.journal import Entry, Journal, Step, opened
from lookalike.duplicates.aside.outcome import Outcome
from lookalike.duplicates.aside.places import answered_for, filled_folder, follow_relocations
from lookalike.duplicates.results import Moves
from lookalike.errors import InvalidInputError
from lookalike.runtime.progress import progress_bar
from lookalike_indexes.database import Database
from lookalike_indexes.store.transaction import Transaction

_NOT_OURS = (
    "the index does not follow its folder. Use the index that set it aside, or index that folder first"
)


def restore(database: Database, given: PathLike, options: BuildOptions) -> Moves:
    outcome = Outcome()
    with opened(filled_folder(given)) as journal, update.building(database, options) as session:
        with session.writer.reading() as tables:
            follow_relocations(tables, journal.entries.values())
            entries = answered_for(tables, journal.at(*Step))
        for token in sorted(journal.entries.keys() - {entry.token for entry in entries}):
            outcome.leave(journal.entries[token].path, _NOT_OURS)
        # If one path was set aside twice, the later file gets it. A sidecar follows its picture.
        entries.reverse()
        entries.sort(key=lambda entry: bool(entry.picture))
        with progress_bar("Restoring", len(entries), session.progress, "files") as advance:
            for entry in entries:
                with outcome.attempt(entry.path):
                    _bring_back(journal, entry, outcome)
                advance(1)
        _take_in(session, journal, [entry for entry in entries if entry.step is Step.BACK], outcome)
        _remove_empty_folders(journal, entries)
        for path in journal.strays():
            outcome.leave(path, "no sound line of the journal names it")
    return outcome.moves()


def _bring_back(journal: Journal, entry: Entry, outcome: Outcome) -> None:
    if entry.step in (Step.LEAVING, Step.RETURNING):
        steps.recover(journal, entry)
    if entry.step is Step.ASIDE:
        if (picture := journal.entries.get(entry.picture)) and picture.step is not Step.BACK:
            raise steps.RefusedError(f"it stays with {picture.path}")
        steps.come_back(journal, entry)
    if entry.step is Step.BACK and os.path.lexists(entry.path):
        outcome.add(entry, journal.place_of(entry))
        if lacking := steps.put_attributes_back(entry):
            outcome.leave(entry.path, f"it is back, but without its {', '.join(lacking)}")


def _take_in(session: Session, journal: Journal, entries: list[Entry], outcome: Outcome) -> None:
    """An entry is closed only after the commit, so a run that is cut short loses no metadata."""
    indexed = [entry for entry in entries if entry.is_indexed]
    if paths := [entry.path for entry in indexed if os.path.isfile(entry.path)]:
        with suppress(InvalidInputError):  # the only one has been excluded since, which is said below
            update.update_files(session, paths, methods=(), retry_failed=True)
    with session.writer.transaction() as transaction:
        marking.put_back(
            transaction.folder, ((bytes.fromhex(entry.digest), entry.marks) for entry in indexed)
        )
        waiting = {entry.token for entry in indexed if not _put_metadata(transaction, entry, outcome)}
    for entry in entries:
        if entry.token not in waiting:
            journal.record(entry, Step.CLOSED)


def _put_metadata(transaction: Transaction, entry: Entry, outcome: Outcome) -> bool:
    """Whether there is nothing left to try."""
    if (id_ := transaction.id_of(entry.path)) is None:
        if entry.metadata:
            outcome.leave(entry.path, "it is not in the index, so its metadata waits in the journal")
        return not entry.metadata
    for name, value in entry.metadata.items():
        try:
            put_metadata(transaction, np.array([id_]), {name: {0: value}})
        except InvalidInputError as error:
            outcome.leave(entry.path, f"it is back, but without some metadata: {error}")
    return True


def _remove_empty_folders(journal: Journal, entries: list[Entry]) -> None:
    """Upwards from their places, to the first that holds something. The journal's own folder always does."""
    for entry in entries:
        with suppress(OSError):
            os.removedirs(os.path.dirname(journal.place_of(entry)))
