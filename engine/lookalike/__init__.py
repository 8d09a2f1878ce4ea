"""Find images by their content. Start with `Collection`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lookalike.build.report import Report as Report
    from lookalike.catalog.items import Item as Item
    from lookalike.catalog.items import Key as Key
    from lookalike.collection import Collection as Collection
    from lookalike.errors import LookalikeError as LookalikeError
    from lookalike.features.feature import Feature as Feature
    from lookalike.features.feature import LearnedFeature as LearnedFeature
    from lookalike.images.picture import Picture as Picture
    from lookalike.methods.color_zones import ColorZones as ColorZones
    from lookalike.methods.fisher import Fisher as Fisher
    from lookalike.methods.histogram import Histogram as Histogram
    from lookalike.methods.method import Method as Method
    from lookalike.methods.neural import Neural as Neural
    from lookalike.methods.semantic import Semantic as Semantic
    from lookalike.methods.som_dwt import SomDwt as SomDwt
    from lookalike.methods.two_layer import TwoLayer as TwoLayer
    from lookalike.methods.vectors import Vectors as Vectors
    from lookalike.search.hits import Hit as Hit
    from lookalike.search.hits import Hits as Hits
    from lookalike_indexes import Metric as Metric

# Imported on first use, so that a worker process, which needs only features, never loads FAISS.
_MODULES = {
    "Collection": "lookalike.collection",
    "ColorZones": "lookalike.methods.color_zones",
    "Feature": "lookalike.features.feature",
    "Fisher": "lookalike.methods.fisher",
    "Histogram": "lookalike.methods.histogram",
    "Hit": "lookalike.search.hits",
    "Hits": "lookalike.search.hits",
    "Item": "lookalike.catalog.items",
    "Key": "lookalike.catalog.items",
    "LearnedFeature": "lookalike.features.feature",
    "LookalikeError": "lookalike.errors",
    "Method": "lookalike.methods.method",
    "Metric": "lookalike_indexes",
    "Neural": "lookalike.methods.neural",
    "Picture": "lookalike.images.picture",
    "Report": "lookalike.build.report",
    "Semantic": "lookalike.methods.semantic",
    "SomDwt": "lookalike.methods.som_dwt",
    "TwoLayer": "lookalike.methods.two_layer",
    "Vectors": "lookalike.methods.vectors",
}
__all__ = list(_MODULES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'lookalike' has no attribute '{name}'")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
