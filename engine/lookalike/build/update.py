"""The builds that `Collection` offers, each from start to end."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from PIL import Image

from lookalike.build.fitting import Refresh
from lookalike.build.ingest import ingest
from lookalike.build.loading import Source, describe
from lookalike.build.metadata import Metadata, annotate, check_constant
from lookalike.build.report import Failure
from lookalike.build.rescan import Rescan
from lookalike.build.session import BuildOptions, Session
from lookalike.errors import ImageError, InvalidInputError, MethodError
from lookalike.images.scan import has_entries
from lookalike.items import as_folder, check_key, digest_of, files_under, path_key
from lookalike.methods.method import Method
from lookalike.methods.registry import to_record
from lookalike.methods.vectors import NO_IMAGES
from lookalike.progress import progress_bar
from lookalike.settings import features_of, folders_of, holds_own_vectors, methods_of, with_methods
from lookalike.text import counted, printable
from lookalike_indexes.database import Database
from lookalike_indexes.tables import Tables

log = logging.getLogger(__name__)


@contextmanager
def building(
    database: Database, options: BuildOptions, methods: Iterable[str | Method] = ()
) -> Iterator[Session]:
    """Take the writer's lock and record any new methods; afterwards tidy up and say what needs attention."""
    with database.writer() as writer, closing(Session(writer, database.folder, options)) as session:
        with writer.reading() as tables:
            if holds_own_vectors(tables.manifest):
                raise MethodError(NO_IMAGES)
            present = methods_of(tables.manifest)
        features_of(present)  # refuses an absent method, whose vectors could not be kept up to date
        if (wanted := with_methods(present, methods)) != present:
            with writer.transaction() as transaction:
                transaction.manifest.settings["methods"] = [to_record(method) for method in wanted]
        yield session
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
    exclude: str | Sequence[str] | None,
    metadata: Metadata | None,
    retry_failed: bool,
) -> None:
    """Bring the index in line with these files and folders, or with all that it knows."""
    queue = session.spool()
    with (
        session.writer.reading() as tables,
        progress_bar("Scanning", None, session.progress, "files") as advance,
    ):
        check_constant(tables, metadata)
        known = dict(folders_of(tables.manifest))
        named, files = (list(known), []) if paths is None else _folders_and_files(tables, paths, known)
        _point_out_moved_folders(tables, [root for root in named if root not in known])
        globs = [glob for glob in ([exclude] if isinstance(exclude, str) else exclude or ()) if glob]
        known |= {root: known.get(root, []) if exclude is None else globs for root in named}
        prefixes = tuple(map(as_folder, named))
        roots = [root for root in known if as_folder(root).startswith(prefixes)]
        rescan = Rescan(tables, session.spool(), session.report, advance, retry_failed)
        rescan.folders(roots, known)
        if paths is None:
            loose = tables.whole_field("folder")[1] & ~files_under(tables, known)
            rescan.files(tables.keys(np.flatnonzero(loose)), named=False)
        else:
            rescan.files([path for path in files if not path.startswith(prefixes)], named=True)
        rescan.settle(queue)
        has_changes = rescan.has_changes or known != folders_of(tables.manifest)
    if has_changes:
        with session.writer.transaction() as transaction:
            transaction.manifest.settings["folders"] = known
            rescan.commit(transaction)
    if metadata is not None:
        with session.writer.reading() as tables:
            present = files_under(tables, roots)
            present[tables.ids_of(files)] = True
        annotate(session.writer, present & ~rescan.changed, metadata)
    Refresh(session, queue, rescan.changed).run()
    ingest(session, queue, metadata)


def update_images(session: Session, images: Iterable[tuple[str, Any]], metadata: Metadata | None) -> None:
    """Add bytes or pixels under the caller's keys."""
    queue, keys = session.spool(), set()
    with session.writer.reading() as tables:
        check_constant(tables, metadata)
        unchanged = np.zeros(tables.manifest.next_id, bool)
        for key, image in images:
            if check_key(key) in keys:
                raise InvalidInputError(f"the key {key!r} is repeated")
            keys.add(key)
            digest, id_ = _digest(image), tables.id_of(key)
            if id_ is not None and tables.values("digest", np.array([id_])) == [digest]:
                unchanged[id_] = True
                continue
            try:
                queue.append(_in_memory(key, image, digest))
            except ImageError as error:
                session.report.failed.append(Failure(key, str(error)))
    session.report.unchanged = int(unchanged.sum())
    if metadata is not None:
        annotate(session.writer, unchanged, metadata)
    Refresh(session, queue, np.zeros_like(unchanged)).run()
    ingest(session, queue, metadata)


def refresh(session: Session, *, retrain: bool = False) -> None:
    """Extract what is missing, without looking for new files."""
    with session.writer.reading() as tables:
        nothing = np.zeros(tables.manifest.next_id, bool)
    Refresh(session, session.spool(), nothing).run(retrain=retrain)


def _folders_and_files(
    tables: Tables, paths: Iterable[str | os.PathLike[str]], known: Iterable[str]
) -> tuple[list[str], list[str]]:
    spellings = {as_folder(os.path.realpath(root)): root for root in known}
    folders: dict[str, None] = {}
    files: dict[str, None] = {}
    for given in paths:
        if not isinstance(given, str | os.PathLike) or not os.fspath(given):
            raise InvalidInputError(
                f"expected a file or folder, not {given!r:.40}. Bytes and pixels need key="
            )
        path = path_key(given)
        if path in known:
            folders[path] = None
        elif os.path.isdir(path):
            folders[_known_spelling(path, spellings)] = None
        elif os.path.lexists(path) or tables.id_of(path) is not None:
            files[path] = None
        else:
            raise InvalidInputError(f"{path} does not exist")
    return list(folders), list(files)


def _point_out_moved_folders(tables: Tables, new_roots: Sequence[str]) -> None:
    """Only a hint, since the new folder may as well be a backup of one that is not mounted."""
    for old in folders_of(tables.manifest) if new_roots else ():
        some = [] if has_entries(old) else tables.keys(np.flatnonzero(files_under(tables, [old]))[:5])
        for new in new_roots if some else ():
            if all(os.path.exists(os.path.join(new, key.removeprefix(as_folder(old)))) for key in some):
                log.warning(
                    printable(
                        f"{new} has the files of {old}, which is offline. If it has moved, stop this build "
                        "and use `lookalike relocate`, which extracts nothing and leaves no stale images"
                    )
                )


def _known_spelling(folder: str, spellings: dict[str, str]) -> str:
    """A folder reached through a link keeps the path that the index knows, or it would be added twice."""
    real = as_folder(os.path.realpath(folder))
    for known_real, root in spellings.items():
        if real.startswith(known_real):
            return os.path.normpath(os.path.join(root, real.removeprefix(known_real)))
    spellings[real] = folder
    return folder


def _digest(image: Any) -> bytes:
    if isinstance(image, bytes | bytearray | memoryview):
        return digest_of(memoryview(image))
    if isinstance(image, Image.Image):
        layout = repr((image.mode, image.size, image.getpalette(), image.info))
        return digest_of(layout.encode() + image.tobytes())
    if isinstance(image, np.ndarray):
        return digest_of(repr((image.dtype, image.shape)).encode() + image.tobytes())
    raise InvalidInputError(
        f"an image under a key is bytes, a PIL image or an array, not {type(image).__name__}. "
        "Add a file without a key: its path is the key"
    )


def _in_memory(key: str, image: Any, digest: bytes) -> Source:
    if isinstance(image, Image.Image | np.ndarray):  # shrunk here, so that only a working picture travels
        return Source(key, content=describe(image, digest, None))
    return Source(key, len(image), content=bytes(image))
