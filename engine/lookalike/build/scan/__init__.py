"""Comparing sources with the index: what is new, changed, moved, gone or out of reach."""
