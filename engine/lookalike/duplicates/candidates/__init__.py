"""From a collection's landmarks to the few pairs of images that are worth decoding."""
