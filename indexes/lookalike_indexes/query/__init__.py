"""Searching one commit: snapshots, candidates and predicates."""
