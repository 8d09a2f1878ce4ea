"""The scale at which the two-layer paper looks at texture."""

from lookalike.images.picture import Picture, Pixels, resize, size_for_area

PIXELS = 384 * 256
SHORTEST_SIDE = 32


def gray_at_wang_size(image: Picture) -> Pixels:
    """The grey picture with the area of a Wang image, so that a smaller copy has the same texture."""
    width, height = size_for_area(image.size, PIXELS)
    width, height = (min(max(side, SHORTEST_SIDE), PIXELS // SHORTEST_SIDE) for side in (width, height))
    return resize(image.gray, (width, height))
