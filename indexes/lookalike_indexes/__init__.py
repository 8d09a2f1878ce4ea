"""An embedded vector database: ids, vectors and metadata on LMDB and FAISS. It knows nothing of images.

Start at `lookalike_indexes.database`. This module imports neither FAISS nor LMDB, so that the
processes that extract features can name a metric without loading them.
"""

from lookalike_indexes.arrays import Ids, Mask, Matrix, Record, Vector
from lookalike_indexes.metric import Metric
from lookalike_indexes.records import SpaceKind

LOCK_FILE = "lookalike.lock"  # also what marks a folder as an index

__all__ = ["LOCK_FILE", "Ids", "Mask", "Matrix", "Metric", "Record", "SpaceKind", "Vector"]
