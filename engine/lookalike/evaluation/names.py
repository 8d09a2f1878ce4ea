"""Until `labels` imports these from the catalog."""

from lookalike.catalog.names import KeyFinder as KeyFinder
from lookalike.catalog.names import folded as folded
