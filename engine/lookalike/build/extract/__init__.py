"""From queued entries to vectors, in the workers."""
