"""Instance search: from matches of local features to the ranking of `objects`."""
