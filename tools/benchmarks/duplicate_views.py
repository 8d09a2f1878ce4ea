"""Edits that only local features see through: augmentations, and photos of a print or a screen."""

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from duplicate_scenes import encode, grainy


def jittered(image, rng):
    """Brightness, contrast and saturation by up to 40%, and hue by up to a tenth of a turn."""
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(rng.uniform(0.6, 1.4))
    levels = np.array(image.convert("HSV"))
    levels[..., 0] += np.uint8(rng.integers(-25, 26) % 256)
    return Image.frombytes("HSV", image.size, levels.tobytes()).convert("RGB")


def cut_out(image, rng):
    """A tenth to a quarter of it is black, grey or noise."""
    pixels = np.array(image)
    height, width = (np.array(pixels.shape[:2]) * rng.uniform(0.1, 0.25) ** 0.5).astype(int)
    top, left = rng.integers(image.height - height), rng.integers(image.width - width)
    fills = [0, 128, rng.integers(256, size=(height, width, 3))]
    pixels[top : top + height, left : left + width] = fills[rng.integers(3)]
    return Image.fromarray(pixels)


def turned(image, rng):
    return image.rotate(15 * rng.choice([-1, 1]), Image.Resampling.BILINEAR, expand=rng.random() < 0.5)


def photographed(image, rng):
    """On a blotchy table, 25 to 45 degrees off its axis, in uneven light and a little out of focus."""
    size, (slant, axis, roll) = (800, 600), np.radians(rng.uniform((25, 0, -20), (45, 360, 20)))
    rotation = (
        cv2.Rodrigues(np.array([0, 0, roll]))[0]
        @ cv2.Rodrigues(slant * np.array([np.cos(axis), np.sin(axis), 0]))[0]
    )
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * image.size
    placed = (corners - corners[2] / 2) / max(image.size) @ rotation[:, :2].T + (0, 0, 2)
    seen = placed[:, :2] / placed[:, 2:] * rng.uniform(800, 1050) + np.divide(size, 2)
    table = cv2.resize(rng.integers(60, 180, (30, 40, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    warp = cv2.getPerspectiveTransform(np.float32(corners), np.float32(seen))
    scene = cv2.warpPerspective(np.asarray(image), warp, size, table, borderMode=cv2.BORDER_TRANSPARENT)
    light = cv2.resize(rng.uniform(0.6, 1.1, (2, 2)), size)[..., None] * rng.uniform(0.9, 1.1, 3)
    lit = cv2.GaussianBlur(scene * light + 15, (0, 0), 1)
    return grainy(Image.fromarray(lit.clip(0, 255).astype(np.uint8)), rng, 4)


def on_a_screen(image, rng):
    """Its rows of pixels beat against the camera's."""
    large = np.asarray(image.resize((2 * image.width, 2 * image.height)), float)
    large[::3] *= 0.75
    return photographed(Image.fromarray(large.astype(np.uint8)), rng)


def _saved(edit):
    return lambda image, rng: encode(edit(image, rng), 80)


VIEWS = {
    "colour jitter": _saved(jittered),
    "cut-out": _saved(cut_out),
    "turned by 15°": _saved(turned),
    "print at an angle": _saved(photographed),
    "screen at an angle": _saved(on_a_screen),
}
