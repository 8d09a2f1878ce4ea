"""Local features, their postings, and the geometry that verifies their matches."""
