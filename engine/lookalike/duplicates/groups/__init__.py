"""From related pairs to groups of files."""
