"""Where an image's bytes are."""
