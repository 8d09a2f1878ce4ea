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

# The standard's 2015:08:22 14:08:19, with any separators, with or without zeros, and with or without its end.
_DAY = re.compile(r"\s*(?:(\d{4})\D ?(\d\d?)\D ?(\d\d?)(?!\d)|((?:19|20)\d\d)(\d\d)(\d\d))")
_TIME = re.compile(r"\D{0,3}(\d\d?)(\D?) ?(\d\d?)(?:\2 ?(\d\d?))?(?:\s*([ap])\.?m)?", re.IGNORECASE)
# As in Sat Aug 22 14:08:19 2015.
_CTIME = re.compile(r"\s*[a-z]{3} ([a-z]{3}) +(\d\d?) (\S+) (\d{4})", re.IGNORECASE)
_YEAR_LAST = re.compile(r"\s*(\d\d?)\D(\d\d?)\D(\d{4})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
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
            details = exif.get_ifd(ExifTags.IFD.Exif)
            taken = _moment(_text(details.get(tag) or exif[tag]))
            fraction = _FRACTION.match(_text(details.get(fraction_tag) or exif.get(fraction_tag)))
            return taken.replace(microsecond=int(fraction[1].ljust(6, "0")) if fraction else 0)
    return None


def _text(value: object) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).replace("\0", " ")


def _moment(text: str) -> datetime:
    """A sound day counts even if its time is missing or broken."""
    day, rest = _day(text)
    if not (match := _TIME.match(rest)):
        return day
    hour, minute, second = (int(part or 0) for part in match.group(1, 3, 4))
    if match[5]:
        hour = hour % 12 + 12 * (match[5] in "pP")
    if hour > 24 or minute > 59:
        return day
    # Phones that count hours from 1 write 24 for the hour after midnight, under the day that has begun.
    return day.replace(hour=hour % 24, minute=minute, second=min(second, 59))


def _day(text: str) -> tuple[datetime, str]:
    """The day, and the text that holds the time."""
    if match := _DAY.match(text):
        year, month, day = (int(part) for part in match.groups() if part)
        return datetime(year, month, day), text[match.end() :]
    if match := _CTIME.match(text):
        return datetime(int(match[4]), _MONTHS.index(match[1].lower()) + 1, int(match[2])), match[3]
    if match := _YEAR_LAST.match(text):
        month, day = sorted(map(int, match.groups()[:2]))
        if day > 12 or day == month:  # else either could be the month
            return datetime(int(match[3]), month, day), text[match.end() :]
    raise ValueError(text)
