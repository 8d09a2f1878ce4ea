"""Colour histograms, whole and by zone."""
