"""Erasing what the ledger says of content that has left the index."""

from collections.abc import Set

import numpy as np

from lookalike.duplicates.marks import marked_content
from lookalike.duplicates.records import record_without
from lookalike_indexes.store.ledger import Ledger
from lookalike_indexes.store.tables import Tables


def erase_from_ledger(tables: Tables, awaited: Set[bytes]) -> None:
    """Marks and verdicts on `awaited` content stay, since its files may come back."""
    absent = ~tables.live_bits().mask(tables.manifest.next_id)

    def is_known(digest: bytes) -> bool:
        return digest in awaited or tables.first_with_digest(digest) is not None

    def revised(key: bytes, value: bytes) -> bytes | None:
        if digest := marked_content(key):
            return value if is_known(digest) else None
        return record_without(key, value, is_known, np.flatnonzero(absent))

    Ledger(tables.folder).rebuild(revised)
