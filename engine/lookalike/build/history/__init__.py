"""What an index remembers of files that have failed, moved or vanished."""
