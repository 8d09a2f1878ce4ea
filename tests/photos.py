"""Small real photos for tests: seeded crops of the samples that scikit-image ships."""

import io
from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image

SUBJECTS = ("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "ihc.png", "gravel.png")


@cache
def _photo(name):
    return Image.open(files("skimage") / "data" / name).convert("RGB")


def crop(number, size=(96, 72)):
    """Distinct for each number. Its subject is `SUBJECTS[number % len(SUBJECTS)]`."""
    return _crop(number, size).copy()  # saving leaves an encoder's settings on an image


@cache
def _crop(number, size):
    photo, random = _photo(SUBJECTS[number % len(SUBJECTS)]), np.random.default_rng(number)
    width, height = (int(side * random.uniform(0.5, 0.8)) for side in photo.size)
    x, y = random.integers(photo.width - width), random.integers(photo.height - height)
    return photo.resize(size, box=(x, y, x + width, y + height), reducing_gap=2)


def jpeg(number, size=(96, 72)):
    encoded = io.BytesIO()
    crop(number, size).save(encoded, "jpeg", quality=90)
    return encoded.getvalue()


def png(number, size=(96, 72)):
    encoded = io.BytesIO()
    crop(number, size).save(encoded, "png", compress_level=1, icc_profile=None)
    return encoded.getvalue()


def write_photo(path, number):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jpeg(number))
    return path


def write_photos(folder, numbers):
    """A labelled folder, with a subfolder for each subject. Returns the paths, as keys."""
    return [
        str(write_photo(folder / SUBJECTS[number % len(SUBJECTS)].split(".")[0] / f"{number:03}.jpg", number))
        for number in numbers
    ]
