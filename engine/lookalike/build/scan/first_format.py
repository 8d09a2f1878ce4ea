"""Files that format 1 saw only in part: it missed later pages, and laid light shapes over white."""

import io
from contextlib import suppress

import numpy as np

from lookalike.build.extract.loading import Entry, batches, with_contents
from lookalike.build.fit.indexed import indexed_entries
from lookalike.build.scan.findings import Findings, chunks
from lookalike.build.session import Session
from lookalike.catalog.items import COUNTED, CTIME, DIRECTORY, VERSION, stored_numbers
from lookalike.errors import ImageError
from lookalike.images.formats import format_of
from lookalike.images.levels import is_laid_over_black
from lookalike.images.quiet import quietly
from lookalike.images.readers import pillow_plugin
from lookalike.images.series.opening import open_series
from lookalike.images.series.pages import PAGED_FORMATS
from lookalike.runtime.progress import progress_bar
from lookalike.runtime.spool import Spool
from lookalike_indexes import Ids
from lookalike_indexes.store.tables import Tables

_READ_AT_ONCE = 64


def queue_partly_seen(session: Session, found: Findings, queue: Spool[Entry]) -> None:
    """Each unchanged file of such a format is read once. If there is more to see, it is indexed anew."""
    with session.writer.reading() as tables:
        uncounted = _uncounted(tables, np.flatnonzero(found.seen & ~found.changed & ~found.gone))
    if not len(uncounted):
        return
    with progress_bar("Looking for pages", len(uncounted), session.progress, "files") as advance:
        for ids in chunks(uncounted.tolist()):
            single = []
            for batch in batches(_entries(session, np.array(ids)), _READ_AT_ONCE):
                for entry, read in zip(batch, with_contents(batch), strict=True):
                    if not isinstance(read.content, bytes):
                        continue
                    if _has_later_pages(read.content) or _is_light_on_transparency(read.content):
                        queue.append(entry._replace(id=None, digest=None))
                        found.changed[entry.id] = True
                        session.report.unchanged -= 1
                    else:
                        single.append(entry.id)
                advance(len(batch))
            with session.writer.transaction() as transaction:
                transaction.put_values(COUNTED, np.array(single, np.int64), [True] * len(single))


def _uncounted(tables: Tables, ids: Ids) -> Ids:
    texts = tables.texts("format") if "format" in tables.manifest.fields else ()
    if not (codes := [code for code, name in texts if name in PAGED_FORMATS]):
        return ids[:0]
    formats, has_format = tables.field_column("format").get(ids)
    ids = ids[has_format & np.isin(formats, np.array(codes, np.uint64))]
    return ids.compress(stored_numbers(tables, COUNTED, ids) == 0)


def _entries(session: Session, ids: Ids) -> list[Entry]:
    """As a scan would find them."""
    with session.writer.reading() as tables:
        stamps = (stored_numbers(tables, name, ids).tolist() for name in ("inode", CTIME, DIRECTORY, VERSION))
        return [
            entry._replace(
                kept=None, inode=int(inode), ctime=ctime, directory=int(folder), version=int(version)
            )
            for entry, inode, ctime, folder, version in zip(
                indexed_entries(tables, ids), *stamps, strict=True
            )
        ]


def _has_later_pages(content: bytes) -> bool:
    """Not if they are past the limit, or cannot be counted: the first is better than none."""
    with suppress(ImageError), open_series(content) as series:
        return series is not None and bool(series.sections())
    return False


def _is_light_on_transparency(content: bytes) -> bool:
    with quietly(), suppress(Exception):  # on bad data, decoders raise every type there is
        image = pillow_plugin(format_of(content))(io.BytesIO(content))
        return image.has_transparency_data and is_laid_over_black(image)
    return False
