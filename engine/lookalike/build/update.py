"""The builds that `Collection` offers, each from start to end."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import filterfalse

import numpy as np

from lookalike.build.fit.fitting import Refresh, discount_unread
from lookalike.build.fit.kept import has_unwanted_pictures, release_unwanted_pictures
from lookalike.build.history import vanished
from lookalike.build.ingest.batches import ingest
from lookalike.build.ingest.metadata import Metadata, annotate, check_constant
from lookalike.build.ingest.streams import Round, StreamedImage
from lookalike.build.report import Report
from lookalike.build.scan.first_format import queue_partly_seen
from lookalike.build.scan.globs import Exclude
from lookalike.build.scan.rescan import Rescan
from lookalike.build.scan.scope import Scope
from lookalike.build.session import BuildOptions, Session
from lookalike.catalog.containers import is_known_container
from lookalike.catalog.folders import files_under, known_folders
from lookalike.catalog.items import holds_own_vectors, member_rows
from lookalike.catalog.settings import RETRAIN_DUE, features_of, is_retrain_due, kept_features
from lookalike.errors import MethodError
from lookalike.features.feature import wants_detail
from lookalike.methods.method import Method
from lookalike.methods.registry import parse_method
from lookalike.methods.vectors import NO_IMAGES
from lookalike.render.text import counted, printable
from lookalike.sources.containers.container import Columns
from lookalike.sources.containers.cursors import close_idle
from lookalike.sources.keys import is_url, repointed
from lookalike.sources.local.scan import is_online
from lookalike_indexes.database import Database
from lookalike_indexes.store.tables import Tables

log = logging.getLogger(__name__)


@contextmanager
def building(database: Database, options: BuildOptions) -> Iterator[Session]:
    """Take the writer's lock. Afterwards, tidy up and say what needs attention."""
    with database.writer() as writer, closing(Session(writer, database.folder, options)) as session:
        with writer.reading() as tables:
            if holds_own_vectors(tables.manifest):
                raise MethodError(NO_IMAGES)
        try:
            yield session
        finally:
            close_idle()
        _review_models(session)
        _drop_what_has_had_its_time(session)
        writer.tidy()
    report = session.report
    for message in report.messages():
        log.warning(printable(message))
    if report.failed:
        key, reason = report.failed[0]
        log.warning(
            printable(f"skipped {counted(len(report.failed), 'image')}, the first being {key}: {reason}"),
            extra={"summary": True},
        )


def update_files(
    session: Session,
    paths: Sequence[str | os.PathLike[str]] | None,
    *,
    exclude: Exclude | None = None,
    containers: bool | None = None,
    columns: Columns = Columns(),  # noqa: B008
    metadata: Metadata | None = None,
    methods: Iterable[str | Method],
    retry_failed: bool,
) -> None:
    """Bring the index in line with these files and folders, or with all that it knows."""
    with session.writer.reading() as tables:
        check_constant(tables, metadata)
        scope = (
            Scope.everything(tables)
            if paths is None
            else Scope.of(tables, paths, exclude, containers, columns)
        )
        new_folders = scope.known.keys() - known_folders(tables.manifest).keys()
        new_containers = [key for key in scope.containers if not is_known_container(tables, key)]
    session.add_methods(methods)
    if slow_to_list := [*filter(is_url, new_folders), *new_containers]:
        session.start_workers(slow_to_list[0])
    with session.writer.reading() as tables:
        rescan = _scanned(session, tables, scope, retry_failed)
        queue = rescan.resolve()
    if rescan.has_changes:
        with session.writer.transaction() as transaction:
            rescan.commit(transaction)
    with session.writer.reading() as tables:
        rescan.report_offline(tables)
        rescan.report_what_was_left_out()
        _point_out_moved_folders(tables, new_folders)
    if metadata is not None:
        with session.writer.reading() as tables:
            present = files_under(tables, scope.places)
            present[tables.ids_of(scope.files)] = True
        annotate(session.writer, present & ~rescan.found.changed, metadata)
    queue_partly_seen(session, rescan.found, queue)
    Refresh(session, queue, rescan.found.changed).run()
    ingest(session, queue, metadata)


def update_images(
    session: Session,
    images: Iterable[tuple[str, StreamedImage]],
    metadata: Metadata | None,
    methods: Iterable[str | Method],
) -> None:
    """Add images under the caller's keys, a round at a time."""
    pairs, goes_on, methods = iter(images), True, list(methods)
    while goes_on:
        with session.writer.reading() as tables:
            check_constant(tables, metadata)
            features = [
                *kept_features(tables.manifest).values(),
                *features_of(map(parse_method, methods)).values(),
            ]
            taken = Round(session, tables, wants_detail(features))
            goes_on = taken.fill(pairs)
        session.add_methods(methods)
        session.report.unchanged += int(taken.unchanged.sum())
        if metadata is not None:
            annotate(session.writer, taken.unchanged, metadata)
        Refresh(session, taken.queue, np.zeros_like(taken.unchanged)).run()
        ingest(session, taken.queue, metadata)
        taken.queue.close()


def refresh(session: Session, *, retrain: bool = False) -> None:
    """Extract what is missing, without looking for new files."""
    with session.writer.reading() as tables:
        nothing = np.zeros(tables.manifest.next_id, bool)
    Refresh(session, session.spool(), nothing).run(retrain=retrain)


def _scanned(session: Session, tables: Tables, scope: Scope, retry_failed: bool) -> Rescan:
    """Scan again whenever an exclusion turns out to have moved, before anything that it covers is added."""
    while True:
        session.report = Report()
        rescan = Rescan(session, tables, scope, retry_failed)
        rescan.scan()
        if not scope.follow_renames(tables, rescan.found.differing):
            return rescan


def _review_models(session: Session) -> None:
    discount_unread(session)
    with session.writer.reading() as tables:
        if is_retrain_due(tables, session.features) and not session.refit_postponed:
            session.report.notes.append(RETRAIN_DUE)


def _drop_what_has_had_its_time(session: Session) -> None:
    with session.writer.reading() as tables:
        due = has_unwanted_pictures(tables.manifest) or vanished.some_have_expired(tables)
    if due:
        with session.writer.transaction() as transaction:
            release_unwanted_pictures(transaction)
            vanished.forget_expired(transaction)


def _point_out_moved_folders(tables: Tables, new_folders: Collection[str]) -> None:
    """Only a hint: files with other inodes may as well be a backup of a drive that is not mounted."""
    new_folders = list(filterfalse(is_url, new_folders))
    for old in filterfalse(is_url, known_folders(tables.manifest) if new_folders else ()):
        if is_online(old):
            continue
        rows = files_under(tables, [old]) & ~member_rows(tables)
        some = tables.keys(np.flatnonzero(rows)[:5])
        for new in new_folders if some else ():
            if all(os.path.exists(repointed(key, old, new)) for key in some):
                hint = "If it has moved, stop this build and use `lookalike relocate`, which extracts nothing"
                log.warning(printable(f"{new} has the files of {old}, which is offline. {hint}"))
