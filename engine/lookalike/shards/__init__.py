"""Several indexes as one collection."""
