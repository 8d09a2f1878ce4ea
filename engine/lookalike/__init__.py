"""Find images by their content. Start with `Collection`."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that a worker, which needs only features, never
# loads FAISS.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
