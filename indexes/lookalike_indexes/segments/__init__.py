"""Immutable search files, made from the store: flat, large and inverted."""
