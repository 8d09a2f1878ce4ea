"""Finding image files, and the one path from a file, bytes or pixels to a `Picture`."""
