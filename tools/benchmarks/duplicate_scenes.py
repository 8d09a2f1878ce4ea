"""Edited copies of a photo, and pairs of images that look alike without being copies."""

import io

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

WORDS = (
    "harbour invoice morning seven draft river total meeting garden north window paper summer report "
    "orange travel market winter number silver coffee bridge letter forest account holiday station"
)


def encode(image, quality=90):
    """JPEG bytes, or PNG if the quality is None."""
    buffer = io.BytesIO()
    if quality is None:
        image.save(buffer, "PNG", compress_level=1)
    else:
        image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def phrase(rng, words):
    return " ".join(rng.choice(WORDS.split(), words))


def scaled(image, factor, resample=Image.Resampling.LANCZOS):
    return image.resize((round(image.width * factor), round(image.height * factor)), resample)


def crop(image, rng, area):
    stretch = rng.uniform(0.9, 1.1)
    width, height = round(image.width * area**0.5 * stretch), round(image.height * area**0.5 / stretch)
    left, top = (int(rng.integers(room + 1)) for room in (image.width - width, image.height - height))
    return image.crop((left, top, left + width, top + height))


def caption(image, rng):
    """Words on an opaque band, on a translucent band, on a bar below, or straight on the picture."""
    style, band = rng.integers(5), round(image.height * rng.uniform(0.1, 0.2))
    image = ImageOps.expand(image, (0, 0, 0, band if style == 2 else 0), "white")
    top = image.height - band if style == 2 or rng.random() < 0.7 else 0
    draw = ImageDraw.Draw(image, "RGBA")
    if style < 2:
        draw.rectangle((0, top, image.width, top + band), (0, 0, 0, 140 if style else 255))
    draw.text(
        (image.width / 2, top + band / 2),
        phrase(rng, 3),
        "black" if style == 2 else str(rng.choice(["white", "yellow"])),
        ImageFont.load_default(min(band * 0.6, image.width / 13)),
        anchor="mm",
        stroke_width=max(1, band // 25) if style == 3 else 0,
        stroke_fill="black",
    )
    return image


def border(image, rng):
    colour = str(rng.choice(["white", "black", "navy"]))
    return ImageOps.expand(image, round(min(image.size) * rng.uniform(0.04, 0.15)), colour)


def tilt(image, rng):
    angle = rng.uniform(1, 7) * rng.choice([-1, 1])
    return image.rotate(angle, Image.Resampling(rng.choice([0, 2, 3])), expand=rng.random() < 0.3)


EDITS = {
    "JPEG 20": lambda image, rng: encode(image, 20),
    "half size": lambda image, rng: encode(scaled(image, 0.5, rng.choice([1, 2, 3])), 80),
    "grey": lambda image, rng: encode(image.convert("L")),
    "brightness": lambda image, rng: encode(
        ImageEnhance.Brightness(image).enhance(rng.choice([0.7, 1.2, 1.4]))
    ),
    "mirror": lambda image, rng: encode(ImageOps.mirror(image)),
    "quarter turn": lambda image, rng: encode(image.rotate(90 * rng.integers(1, 4), expand=True)),
    "tilt": lambda image, rng: encode(tilt(image, rng)),
    "crop to 64%": lambda image, rng: encode(crop(image, rng, 0.64)),
    "crop to 25%": lambda image, rng: encode(crop(image, rng, 0.25)),
    "caption": lambda image, rng: encode(caption(image, rng)),
    "border": lambda image, rng: encode(border(image, rng)),
}


def grainy(pixels, rng, sigma):
    noise = rng.standard_normal(np.shape(pixels), np.float32) * sigma
    return Image.fromarray(np.clip(np.asarray(pixels) + noise, 0, 255).round().astype(np.uint8))


def blank_frames(photo, other, rng):
    """A lens cap or a white wall, with the same vignette and fresh noise."""
    y, x = np.mgrid[-1 : 1 : photo.height * 1j, -1 : 1 : photo.width * 1j]
    wall = rng.choice([8, 128, 240]) * (1 - rng.uniform(0, 0.3) * (x * x + y * y))
    return [grainy(np.dstack([wall] * 3), rng, rng.uniform(0.5, 4)) for _ in range(2)]


def screenshots(photo, other, rng):
    """One program. A word is replaced, a digit is changed, or a line is added."""
    lines = [f"{phrase(rng, rng.integers(2, 9))} {rng.integers(10, 99)}0" for _ in range(rng.integers(3, 20))]
    changed, at, change = list(lines), rng.integers(len(lines)), rng.integers(3)
    if change == 2:
        changed.append(phrase(rng, 3))
    else:
        changed[at] = lines[at][:-1] + "7" if change else lines[at].rsplit(" ", 2)[0] + " cancelled"
    size = [(800, 600), (1280, 720), (1920, 1080)][rng.integers(3)]
    paper, ink = [("white", "black"), ("#202124", "#d0d0d0")][rng.integers(2)]
    font, menu, shows_photo = (
        ImageFont.load_default(int(rng.integers(12, 18))),
        phrase(rng, 6),
        rng.random() < 0.3,
    )

    def draw_window(text):
        image = Image.new("RGB", size, paper)
        draw = ImageDraw.Draw(image)
        if shows_photo:
            image.paste(photo.resize((size[0] // 2, size[1] - 40)), (size[0] // 2, 40))
        draw.rectangle((0, 0, size[0], 40), "#2b579a")
        draw.rectangle((0, 40, 150, size[1]), "#8892a0")
        draw.text((12, 10), menu, "white", font)
        draw.multiline_text((12, 60), menu.replace(" ", "\n"), "black", font, spacing=14)
        draw.multiline_text((170, 60), "\n".join(text), ink, font, spacing=9)
        return image

    return [draw_window(lines), draw_window(changed)]


def pages(photo, other, rng):
    """Scans under one letterhead, which share none or nearly all of their lines."""
    shared = [phrase(rng, 9) for _ in range(rng.choice([0, 29]))]

    def draw_page():
        image = Image.new("RGB", (620, 877), "#f4f1ea")
        draw = ImageDraw.Draw(image)
        draw.text((60, 40), "Harbour Station Report", "black", ImageFont.load_default(30))
        text = "\n".join(shared + [phrase(rng, 9) for _ in range(30 - len(shared))])
        draw.multiline_text((60, 110), text, "black", ImageFont.load_default(14), spacing=9)
        return grainy(image, rng, 1.5 if shared else 0)

    return [draw_page(), draw_page()]


def moved_subject(photo, other, rng):
    """From a tripod: a spot a tenth as wide as the frame moves by 1 to 3% of the width."""
    pixels = np.asarray(photo)
    detail = cv2.blur(np.abs(cv2.Laplacian(np.asarray(photo.convert("L")), cv2.CV_32F)), (31, 31))
    spots = rng.uniform(0.2, 0.8, (8, 2)) * (photo.height, photo.width)
    row, column = max(spots.astype(int), key=lambda spot: detail[*spot])
    y, x = np.mgrid[: photo.height, : photo.width].astype(np.float32)
    pull = np.exp(-((np.hypot(x - column, y - row) / (photo.width / 20)) ** 4)) * rng.uniform(0.01, 0.03)
    moved = cv2.remap(pixels, (x + pull * photo.width).astype(np.float32), y, cv2.INTER_LINEAR)
    sigma = rng.choice([0, 2])
    return [grainy(pixels, rng, sigma), grainy(moved, rng, sigma)]


def moved_camera(photo, other, rng):
    """By hand: the frame shifts by up to 3% and turns by up to a degree, and the noise is fresh."""
    margin = photo.width // 20
    shift = rng.uniform(0.004, 0.03, 2) * rng.choice([-1, 1], 2) * photo.size
    moved = photo.rotate(
        rng.uniform(-1, 1) * rng.integers(2), Image.Resampling.BICUBIC, translate=tuple(shift)
    )
    return [grainy(ImageOps.crop(frame, margin), rng, 3) for frame in (photo, moved)]


def still_scene(photo, other, rng):
    """From a tripod, with nothing new but the noise."""
    return [grainy(photo, rng, 5) for _ in range(2)]


def one_frame(photo, other, rng):
    """Two photos in the same ornate frame, under the same logo."""
    frame = ImageOps.posterize(other.resize((480, 360)).rotate(180), 2)
    ImageDraw.Draw(frame).text((20, 10), phrase(rng, 2), "red", ImageFont.load_default(40))
    share = rng.uniform(0.3, 0.85)
    size = round(480 * share), round(360 * share)
    framed = [frame.copy(), frame.copy()]
    for image, inner in zip(framed, (photo, other), strict=True):
        image.paste(inner.resize(size), ((480 - size[0]) // 2, (360 - size[1]) // 2))
    return framed


def other_crops(photo, other, rng):
    """The left and right of one photo, which share none to half of their width."""
    width = round(photo.width * rng.uniform(0.5, 0.67))
    return [photo.crop((left, 0, left + width, photo.height)) for left in (0, photo.width - width)]


LOOKALIKES = {
    "blank frames": blank_frames,
    "screenshots": screenshots,
    "pages of text": pages,
    "burst, subject moved": moved_subject,
    "burst, camera moved": moved_camera,
    "burst, only noise": still_scene,
    "one frame and logo": one_frame,
    "other crops": other_crops,
}
