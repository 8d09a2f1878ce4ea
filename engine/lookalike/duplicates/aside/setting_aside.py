"""Moving the spare files of some groups to a folder, and taking them out of the index."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from lookalike.build.session import BuildOptions
from lookalike.catalog.items import PathLike, read_items
from lookalike.duplicates.aside import steps
from lookalike.duplicates.aside.journal import Entry, Journal, Step, opened
from lookalike.duplicates.aside.outcome import Outcome
from lookalike.duplicates.aside.places import (
    answered_for,
    check_aside_folder,
    follow_relocations,
    remember_homes,
)
from lookalike.duplicates.aside.sparing import Planner, Verdicts
from lookalike.duplicates.groups.selection import Narrowing, Selection, narrowing_to_reuse
from lookalike.duplicates.results import Group, Moves
from lookalike.duplicates.searches import Searches
from lookalike.runtime.progress import progress_bar
from lookalike.sources.local.links import is_missing
from lookalike_indexes.writer import Writer

_BATCH = 256  # files for one listing of their folders, and one commit


class AsideOptions(Narrowing, BuildOptions, total=False):
    pass


def set_aside(
    searches: Searches, given: PathLike, groups: Iterable[Group] | None, options: AsideOptions
) -> Moves:
    if unknown := options.keys() - AsideOptions.__optional_keys__:  # a misspelt `keep_in` protects nothing
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    building = {name: value for name, value in options.items() if name in BuildOptions.__optional_keys__}
    searches = replace(searches, options=cast(BuildOptions, building))
    narrowing, outcome = narrowing_to_reuse(options), Outcome()
    with searches.reading() as commit:
        folder = check_aside_folder(commit, given)
        Selection(commit.snapshot, narrowing)  # refuses a bad one before the folder is made
    with opened(folder) as journal:
        if journal.entries:
            with searches.database().writer() as writer:
                _finish_earlier_run(writer, journal, outcome)
        if groups is None:
            found = searches.groups(narrowing)
            groups, outcome.unchecked = found.groups, found.unchecked
        with searches.database().writer() as writer:
            keys = [group.keys for group in groups if group.kind != "variant"]
            with searches.reading() as commit:
                keepers = (first for first, *_ in keys)
                verdicts = Verdicts(commit.snapshot, keepers, Selection(commit.snapshot, narrowing))
            pairs = [(spare, kept) for kept, *spares in keys for spare in spares]
            _move_all(writer, journal, pairs, verdicts, outcome, searches.options.get("progress", True))
            writer.tidy()
    return outcome.moves()


def _move_all(
    writer: Writer,
    journal: Journal,
    pairs: Sequence[tuple[str, str]],
    verdicts: Verdicts,
    outcome: Outcome,
    progress: bool,
) -> None:
    with progress_bar("Setting aside", len(pairs), progress, "files") as advance:
        for start in range(0, len(pairs), _BATCH):
            batch, begun = pairs[start : start + _BATCH], list[Entry]()
            with writer.transaction() as transaction:
                remember_homes(transaction, [spare for spare, _ in batch])
            with writer.reading() as tables:
                planner = Planner(tables, verdicts)
                for spare, kept in batch:
                    with outcome.attempt(spare):
                        if spare not in outcome.moved:  # as another's sidecar
                            entries, kept_digest = planner.plan(spare, kept)
                            steps.begin(journal, entries)
                            begun += entries
                            _move(journal, entries, kept_digest.hex(), outcome)
                    advance(1)
            _remove_rows(writer, begun)


def _move(journal: Journal, entries: list[Entry], kept_digest: str, outcome: Outcome) -> None:
    """A picture and then its sidecars."""
    picture, *sidecars = entries
    try:
        steps.leave(journal, picture, kept_digest)
    except steps.RefusedError:
        for sidecar in sidecars:
            journal.record(sidecar, Step.CLOSED)
        raise
    outcome.add(picture, journal.place_of(picture))
    _move_sidecars(journal, sidecars, outcome)


def _move_sidecars(journal: Journal, sidecars: list[Entry], outcome: Outcome) -> None:
    for sidecar in sidecars:
        with outcome.attempt(sidecar.path):
            steps.leave(journal, sidecar, sidecar.digest)
            outcome.add(sidecar, journal.place_of(sidecar))


def _finish_earlier_run(writer: Writer, journal: Journal, outcome: Outcome) -> None:
    """A picture that had not left yet is decided anew. The sidecars of one that had left follow it."""
    with writer.reading() as tables:
        follow_relocations(tables, journal.entries.values())
        entries = answered_for(tables, journal.at(Step.LEAVING, Step.RETURNING, Step.ASIDE))
    for entry in entries:
        if entry.step is not Step.ASIDE:
            with outcome.attempt(entry.path):
                steps.recover(journal, entry)
                _move_sidecars(journal, [entry] if entry.step is Step.LEAVING else [], outcome)
    _remove_rows(writer, entries)


def _remove_rows(writer: Writer, entries: list[Entry]) -> None:
    """The journal has their metadata, so the index need not remember it as it does for vanished files."""
    aside = {(entry.path, bytes.fromhex(entry.digest)) for entry in entries if entry.step is Step.ASIDE}
    with writer.transaction() as transaction:
        items = read_items(transaction, transaction.ids_of({path for path, _ in aside}), metadata=False)
        gone = [item.id for item in items if (item.key, item.digest) in aside and is_missing(item.key)]
        transaction.remove(np.array(gone, np.int64))
