"""The way of a query, from a request to its hits."""
