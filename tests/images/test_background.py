import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from lookalike.images.decode import decode


def icon(fill, hidden=(255, 255, 255, 0)):
    image = Image.new("RGBA", (200, 160), hidden)
    ImageDraw.Draw(image).ellipse((40, 20, 160, 140), fill)
    return image


def saved(image, format="png", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def over(image, color):
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, color), image).convert("RGB"))


def keyed(image):
    """With no alpha, and 0 for what is transparent."""
    return np.asarray(image)[..., 0] * (np.asarray(image)[..., 3] > 0)


FORMS = {
    "image": lambda image: image,
    "png": saved,
    "webp": lambda image: saved(image, "webp", lossless=True),
    "tiff": lambda image: saved(image, "tiff"),
    "grey and alpha": lambda image: saved(image.convert("LA")),
    "palette": lambda image: saved(image.quantize(4)),
    "gif": lambda image: saved(image, "gif"),
    "colour key": lambda image: saved(Image.fromarray(keyed(image)), transparency=0),
    "deep colour key": lambda image: saved(Image.fromarray(keyed(image) * np.uint16(257)), transparency=0),
    "array": np.asarray,
    "floats": lambda image: np.asarray(image) / 255,
    "deep grey array": lambda image: np.asarray(image.convert("LA")) * np.uint16(257),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("level", [255, 240, 224])
def test_a_light_shape_on_transparency_is_laid_over_black(form, level):
    image = icon((level, level, level, 255))
    assert np.array_equal(decode(FORMS[form](image)).picture.rgb, over(image, "black"))


@pytest.mark.parametrize("fill", [(255, 255, 255, 60), (255, 250, 235, 255)])
def test_the_hidden_colour_and_the_opacity_do_not_matter(fill):
    image = icon(fill, hidden=(0, 0, 0, 0))
    assert np.array_equal(decode(image).picture.rgb, over(image, "black"))


@pytest.mark.parametrize(
    "fill", [(223, 223, 223, 255), (255, 255, 0, 255), (0, 0, 0, 255), (0, 0, 0, 20), (9, 9, 9, 0)]
)
def test_what_black_would_not_improve_stays_over_white(fill):
    assert np.array_equal(decode(icon(fill)).picture.rgb, over(icon(fill), "white"))


def test_one_dark_detail_keeps_a_white_card_over_white():
    card = icon("white").resize((1000, 800))
    card.paste("black", (500, 650, 504, 654))
    assert np.array_equal(decode(card, pixels=10**6).picture.rgb, over(card, "white"))


def test_a_region_has_the_background_of_the_whole_image():
    assert decode(icon("white"), region=(0, 0, 10, 10)).picture.rgb.max() == 0
    assert decode(icon("red"), region=(0, 0, 10, 10)).picture.rgb.min() == 255
