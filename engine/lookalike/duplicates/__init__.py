"""Copies of an image, and groups of copies in a collection. Nothing here deletes or changes a file.

Landmarks give `candidates`, pixels and files give `evidence`, `relations` decides, and `groups` gathers.
"""

import lazy_loader

# Workers import this package to verify pairs, and must not load the database with it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
