"""Writing rows: images, users' own vectors, and their metadata."""
