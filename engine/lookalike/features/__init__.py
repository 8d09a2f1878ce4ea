"""Pixels to vectors, one feature a file."""
