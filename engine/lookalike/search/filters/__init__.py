"""Filters, from what users write to predicates on fields. Nothing is evaluated as code."""

from lookalike.search.filters.forms import MAX_FILTERS, Filter, parse_filters

__all__ = ["MAX_FILTERS", "Filter", "parse_filters"]
