"""Edits of a photo that leave a plain copy, and edits that leave a variant. Each gives a file's bytes."""

import io

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from duplicate_scenes import border, caption, crop, grainy, phrase, scaled, tilt


def saved(image, rng):
    """Mostly as a JPEG of any usual quality, and else as PNG or WebP."""
    buffer, kind = io.BytesIO(), rng.random()
    if kind < 0.8:
        quality = int(rng.choice([50, 60, 70, 75, 75, 80, 85, 90, 92, 95]))
        image.save(buffer, "JPEG", quality=quality, subsampling=int(rng.choice([2, 2, 2, 0])))
    elif kind < 0.9:
        image.save(buffer, "PNG", compress_level=1)
    else:
        image.save(buffer, "WEBP", quality=int(rng.integers(60, 90)), method=2)
    return buffer.getvalue()


def resized(image, rng, factor):
    """By one of Pillow's filters, or one of OpenCV's."""
    if rng.random() < 0.7:
        return scaled(image, factor, int(rng.choice([1, 1, 2, 3, 3, 4])))
    size = round(image.width * factor), round(image.height * factor)
    how = int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_AREA, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4]))
    return Image.fromarray(cv2.resize(np.asarray(image), size, interpolation=how))


def crop_with_bar(image, rng):
    width, height = image.size
    return image.crop(
        (round(width * rng.uniform(0.3, 0.4)), height // 8, round(width * 1.12), height * 7 // 8)
    )


PLAIN = {
    "re-saved": lambda image, rng: image,
    "halved": lambda image, rng: resized(image, rng, 0.5),
    "shrunk": lambda image, rng: resized(image, rng, rng.uniform(0.35, 0.9)),
    "enlarged": lambda image, rng: resized(image, rng, rng.choice([1.25, 1.5, 2, 2])),
    "mirrored": lambda image, rng: ImageOps.mirror(image),
    "turned": lambda image, rng: image.rotate(90 * rng.integers(1, 4), expand=True),
    "bordered": border,
    "cropped": lambda image, rng: crop(image, rng, rng.uniform(0.4, 0.8)),
    "cropped, with a bar": crop_with_bar,
    "cropped and shrunk": lambda image, rng: resized(crop(image, rng, 0.7), rng, rng.uniform(0.6, 0.9)),
    "shrunk and bordered": lambda image, rng: border(resized(image, rng, rng.uniform(0.5, 0.9)), rng),
}


def toned(image, rng):
    enhancer = [ImageEnhance.Brightness, ImageEnhance.Contrast][rng.integers(2)]
    return enhancer(image).enhance(1 + rng.choice([-1, 1]) * rng.uniform(0.05, 0.3))


def recoloured(image, rng):
    gains = 1 + np.array([1, 0, -1]) * rng.choice([-1, 1]) * rng.uniform(0.05, 0.2)
    return Image.fromarray(np.clip(np.asarray(image) * gains, 0, 255).round().astype(np.uint8))


def watermarked(image, rng):
    """Small and translucent."""
    layer = Image.new("RGBA", image.size, (0, 0, 0, 0))
    at = tuple(rng.uniform(0.05, 0.7, 2) * image.size)
    ink = 255 * (image.convert("L").getpixel(at) < 140)
    font = ImageFont.load_default(max(10, image.height // 22))
    ImageDraw.Draw(layer).text(at, phrase(rng, 2), (ink, ink, ink, int(rng.integers(70, 200))), font)
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def retouched(image, rng):
    """A spot of 2 to 5% of the width, in a detailed place, is cloned over or blurred."""
    side = max(8, round(image.width * rng.uniform(0.02, 0.05)))
    corners = (rng.uniform(0.15, 0.7, (12, 2)) * image.size).astype(int).tolist()
    boxes = [(x, y, x + side, y + side) for x, y in corners]
    box = max(boxes, key=lambda box: np.std(image.crop(box).convert("L")))
    clone = image.crop(tuple(edge + 2 * side for edge in box))
    patch = clone if rng.random() < 0.5 else image.filter(ImageFilter.GaussianBlur(side / 3)).crop(box)
    (edited := image.copy()).paste(patch, box)
    return edited


def screenshot(image, rng):
    """In a viewer's window, pixel for pixel or scaled."""
    shown = image if rng.random() < 0.6 else scaled(image, rng.uniform(0.7, 1.3))
    window = Image.new(
        "RGB", (shown.width * 5 // 4, shown.height * 3 // 2), str(rng.choice(["white", "#222"]))
    )
    window.paste(shown, (shown.width // 8, shown.height // 4))
    draw = ImageDraw.Draw(window)
    draw.rectangle((0, 0, window.width, shown.height // 8), "#3a5f9a")
    draw.text((8, 2), phrase(rng, 3), "white", ImageFont.load_default(max(9, shown.height // 14)))
    return window


def on_its_own_blur(image, rng):
    backdrop = image.resize((image.width, image.height * 3 // 2)).filter(ImageFilter.GaussianBlur(12))
    backdrop.paste(image, (0, image.height // 4))
    return backdrop


def damaged(image, rng):
    edited = image.copy()
    edited.paste((128, 128, 128), (0, round(image.height * rng.uniform(0.6, 0.95)), *image.size))
    return edited


VARIANTS = {
    "tone": toned,
    "colour": recoloured,
    "grey": lambda image, rng: image.convert("L"),
    "sharpened": lambda image, rng: image.filter(ImageFilter.UnsharpMask(2, int(rng.integers(60, 150)), 0)),
    "blurred": lambda image, rng: image.filter(ImageFilter.GaussianBlur(rng.uniform(1, 2))),
    "grain": lambda image, rng: grainy(image, rng, rng.uniform(6, 12)),
    "caption": caption,
    "watermark": watermarked,
    "watermark, shrunk": lambda image, rng: resized(watermarked(image, rng), rng, 0.6),
    "retouched": retouched,
    "screenshot": screenshot,
    "on its own blur": on_its_own_blur,
    "damaged": damaged,
    "tilted": tilt,
}
