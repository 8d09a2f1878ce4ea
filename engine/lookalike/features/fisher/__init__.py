"""Fisher vectors of dense patches."""
