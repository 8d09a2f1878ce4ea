"""Where an image's bytes are: in a local file, at a URL, in a container, or kept by the index itself."""
