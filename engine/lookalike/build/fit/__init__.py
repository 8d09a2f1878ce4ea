"""Fitting models, and keeping the pictures that a refit needs."""
