"""What the index stores of a picture: a posting for each local feature, with its frame in the tag."""

import struct

import numpy as np
from numpy.typing import NDArray

from lookalike.features.objects.local_features import Frames, describe
from lookalike.features.objects.vocabulary import Vocabulary
from lookalike.images.picture import Picture, Size
from lookalike_indexes import Record
from lookalike_indexes.records import POSTING, split_postings, with_postings

# A tag's fields, from its lowest bit: x, y, sigma, angle, and the colour's two parts.
FIELD_BITS = np.array([8, 8, 5, 5, 3, 3])
# Each field's range is cut into equal steps. That of sigma is in octaves.
LOWEST = np.array([0, 0, -9, -np.pi, -0.64, -0.64], np.float32)
HIGHEST = np.array([1, 1, -3.2, np.pi, 0.64, 0.64], np.float32)

_SIZE = struct.Struct("<II")
_LAST = (1 << FIELD_BITS) - 1
_SHIFTS = np.cumsum(FIELD_BITS) - FIELD_BITS
_STEPS = ((HIGHEST - LOWEST) / (_LAST + 1)).astype(np.float32)
_X, _Y, _OCTAVE, _ANGLE, _RED, _BLUE = (
    lowest + (np.arange(last + 1, dtype=np.float32) + 0.5) * step
    for lowest, last, step in zip(LOWEST, _LAST, _STEPS, strict=True)
)
# Every value of a pair of fields, so that unpacking is three look-ups.
_POSITIONS = (_X + 1j * _Y[:, None]).ravel().astype(np.complex64)
_POSES = (2**_OCTAVE * np.exp(1j * _ANGLE[:, None])).ravel().astype(np.complex64)
_COLOURS = (_RED + 1j * _BLUE[:, None]).ravel().astype(np.complex64)


def encode(picture: Picture, vocabulary: Vocabulary) -> Record:
    """The postings, of which a blank picture has none, and the size of the original."""
    features = describe(picture)
    points = vocabulary.project(features.descriptors)
    words = vocabulary.nearest_words(points, 1).ravel()
    postings = np.empty(len(words), POSTING)
    postings["word"], postings["tag"] = words, pack(features.frames)
    postings["code"] = vocabulary.codes(points, np.arange(len(words)), words)
    return with_postings(postings, _SIZE.pack(*(picture.original_size or picture.size)))


def postings_in(record: Record) -> NDArray[np.void]:
    return split_postings(record)[0]


def size_in(record: Record) -> Size:
    width, height = _SIZE.unpack(split_postings(record)[1].tobytes())
    return width, height


def pack(frames: Frames) -> NDArray[np.uint32]:
    position, pose, colour = frames.position, frames.pose, frames.colour
    fields = [position.real, position.imag, np.log2(np.abs(pose)), np.angle(pose), colour.real, colour.imag]
    steps = np.clip((np.column_stack(fields) - LOWEST) / _STEPS, 0, _LAST).astype(np.int64)
    return np.asarray((steps << _SHIFTS).sum(axis=1), np.uint32)


def unpack(tags: NDArray[np.uint32]) -> Frames:
    position, pose, colour = (tags >> int(shift) for shift in _SHIFTS[::2])
    return Frames(
        _POSITIONS.take(position % len(_POSITIONS)), _POSES.take(pose % len(_POSES)), _COLOURS.take(colour)
    )
