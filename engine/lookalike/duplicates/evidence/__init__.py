"""Measurements of one image, and of two together. What they mean is decided in `relations`."""
