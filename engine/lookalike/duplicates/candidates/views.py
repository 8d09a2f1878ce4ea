"""The indexed images that a picture shows, turned or in perspective, by the verifier of `objects`."""

import numpy as np

from lookalike.features.objects.postings import LOCAL_POSTINGS
from lookalike.features.objects.query import ObjectQuery
from lookalike.methods.instances.evidence import gather
from lookalike.methods.instances.verdict import is_verified
from lookalike_indexes import Ids
from lookalike_indexes.query.candidates import NO_IDS
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.query.snapshot import Snapshot


def has_postings(snapshot: Snapshot) -> bool:
    return LOCAL_POSTINGS.key in snapshot.manifest.spaces


def verified_rows(snapshot: Snapshot, query: ObjectQuery) -> Ids:
    """Those with the most inliers first."""
    evidence = gather(LOCAL_POSTINGS, query, Pool.of(snapshot), NO_IDS)
    order = np.argsort(-evidence.fits.inliers, kind="stable")
    return evidence.ids[order[is_verified(evidence.fits)[order]]]
