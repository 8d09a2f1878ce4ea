"""The pictures that an index keeps of files, so that a refit need not wait for one that is away or changed.

They go once the models are frozen. Those of images from memory stay, since nothing else holds their pixels.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.catalog import settings
from lookalike_indexes import Ids
from lookalike_indexes.store.manifest import Manifest
from lookalike_indexes.store.transaction import Transaction

_FLAG = "keeps pictures of files"  # spares a frozen index the search for them


def wants_pictures(manifest: Manifest, queued: int = 0) -> bool:
    """Only a collection whose refit has had to wait can outgrow the bound on its size."""
    fits = settings.latest_fits(manifest)
    return manifest.count + queued < 2 * settings.SETTLED_SIZE and not all(fit.is_settled for fit in fits)


def has_unwanted_pictures(manifest: Manifest) -> bool:
    staged = any(settings.is_staged(space) for space in manifest.spaces)
    return _FLAG in manifest.settings and not staged and not wants_pictures(manifest)


def keep_pictures(
    transaction: Transaction, ids: Ids, entries: Sequence[Entry], pictures: Mapping[str, bytes]
) -> None:
    for id_, entry in zip(ids.tolist(), entries, strict=True):
        if entry.key in pictures:
            transaction.attach(id_, pictures[entry.key])
            if entry.is_file:
                transaction.manifest.settings[_FLAG] = True


def release_unwanted_pictures(transaction: Transaction) -> None:
    if has_unwanted_pictures(transaction.manifest):
        transaction.detach(np.flatnonzero(transaction.whole_field("folder")[1]))
        del transaction.manifest.settings[_FLAG]
