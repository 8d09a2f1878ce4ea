"""The two things that lookalike takes from EXIF: which way is up, and when the photo was taken."""

import re
from contextlib import suppress
from datetime import datetime
from enum import IntEnum
from typing import TypeAlias

import cv2
import numpy as np
from PIL import ExifTags, Image

from lookalike.images.picture import Pixels, Size

Box: TypeAlias = tuple[int, int, int, int]  # left, top, right, bottom

_DATE = re.compile(r"\s*(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")
_FRACTION = re.compile(r"\s*(\d{1,6})")  # of a second, which tells the frames of a burst apart
_DATE_TAGS = (
    (ExifTags.Base.DateTimeOriginal, ExifTags.Base.SubsecTimeOriginal),
    (ExifTags.Base.DateTimeDigitized, ExifTags.Base.SubsecTimeDigitized),
)


class Orientation(IntEnum):
    """The EXIF codes, named for what makes the stored pixels upright."""

    UPRIGHT = 1
    MIRROR = 2
    HALF_TURN = 3
    FLIP = 4
    TRANSPOSE = 5
    TURN_RIGHT = 6
    TRANSVERSE = 7
    TURN_LEFT = 8

    @property
    def steps(self) -> tuple[bool, bool, bool]:
        """Whether to mirror left to right, then to flip top to bottom, then to swap the axes."""
        return self in (2, 3, 7, 8), self in (3, 4, 6, 7), self >= 5

    def upright_size(self, stored: Size) -> Size:
        return (stored[1], stored[0]) if self.steps[2] else stored

    def upright(self, pixels: Pixels) -> Pixels:
        mirror, flip, swap = self.steps
        if mirror:
            pixels = np.asarray(cv2.flip(pixels, 1))
        if flip:
            pixels = np.asarray(cv2.flip(pixels, 0))
        return np.asarray(cv2.transpose(pixels)) if swap else pixels

    def stored_box(self, upright: Box, stored: Size) -> Box:
        """Where a part of the upright image lies among the stored pixels."""
        mirror, flip, swap = self.steps
        left, top, right, bottom = upright
        if swap:
            left, top, right, bottom = top, left, bottom, right
        if mirror:
            left, right = stored[0] - right, stored[0] - left
        if flip:
            top, bottom = stored[1] - bottom, stored[1] - top
        return left, top, right, bottom


def orientation_of(exif: Image.Exif) -> Orientation:
    with suppress(Exception):  # a missing or broken tag must not cost the photo
        return Orientation(exif[ExifTags.Base.Orientation])
    return Orientation.UPRIGHT


def date_taken(exif: Image.Exif) -> datetime | None:
    """By the camera's clock, with no time zone. The plain DateTime tag is no use: editors overwrite it."""
    for tag, fraction_tag in _DATE_TAGS:
        with suppress(Exception):  # also "0000:00:00 00:00:00", from a clock that was never set
            if match := _DATE.match(exif.get_ifd(ExifTags.IFD.Exif).get(tag) or exif[tag]):
                year, month, day, hour, minute, second = map(int, match.groups())
                fraction = _FRACTION.match(str(exif.get_ifd(ExifTags.IFD.Exif).get(fraction_tag)))
                microsecond = int(fraction[1].ljust(6, "0")) if fraction else 0
                return datetime(year, month, day, hour, minute, second, microsecond)
    return None
