"""Folders of distinct real photos, of any number, size and format, made from a folder that you have."""

import os
from pathlib import Path

import cv2
import numpy as np

_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


def photos_in(folder):
    return sorted(str(path) for path in Path(folder).rglob("*") if path.suffix.lower() in _SUFFIXES)


def make_corpus(
    source, folder, count, size=(384, 256), suffix=".jpg", *, seed=0, per_folder=500, depth=1, across=1
):
    """Seeded crops of the source's photos, or mosaics of some `across`. Those above a megapixel always are.

    A folder that is complete is used as it is. Returns the paths.
    """
    paths = [_place(Path(folder), number, per_folder, depth).with_suffix(suffix) for number in range(count)]
    if not paths[-1].exists():
        photos = photos_in(source)
        pixels = [cv2.imread(path) for path in photos[:: max(1, len(photos) // 2000)]]
        random = np.random.default_rng(seed)
        across = across if size[0] * size[1] < 1e6 else 8
        for path in paths:
            tile = (size[0] // across, size[1] // across)
            rows = [
                np.hstack([random_crop(pixels, tile, random) for _ in range(across)]) for _ in range(across)
            ]
            path.parent.mkdir(parents=True, exist_ok=True)
            quality = {".jpg": [cv2.IMWRITE_JPEG_QUALITY, 90], ".webp": [cv2.IMWRITE_WEBP_QUALITY, 85]}
            cv2.imwrite(str(path), np.vstack(rows), quality.get(suffix, []))
    return [str(path) for path in paths]


def link_into(paths, folder):
    """The same files under another folder, at no cost in space."""
    Path(folder).mkdir(parents=True)
    for number, path in enumerate(paths):
        os.link(path, Path(folder, f"{number:06}{Path(path).suffix}"))
    return folder


def _place(folder, number, per_folder, depth):
    group = number // per_folder
    return folder.joinpath(*(f"{group // 3**level:04}" for level in reversed(range(depth))), f"{number:06}")


def random_crop(photos, size, random):
    photo = photos[random.integers(len(photos))]
    height, width = (int(side * random.uniform(0.6, 1)) for side in photo.shape[:2])
    top, left = (random.integers(room + 1) for room in (photo.shape[0] - height, photo.shape[1] - width))
    cropped = photo[top : top + height, left : left + width]
    shrinking = width > size[0]
    return cv2.resize(cropped, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
