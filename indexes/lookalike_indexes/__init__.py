"""An embedded vector database: ids, vectors and metadata on LMDB and FAISS. It knows nothing of images.

Start at `lookalike_indexes.database`. This module imports neither FAISS nor LMDB, so that the
processes that extract features can name a metric without loading them.
"""

import lazy_loader

LOCK_FILE = "lookalike.lock"  # also what marks a folder as an index

# On first use, so that a command can name its errors before it loads NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
