import numpy as np

from lookalike.features.objects.local_features import describe
from lookalike.features.objects.record import pack, unpack
from lookalike.images.picture import Picture
from photos import crop

RGB = np.asarray(crop(0, (360, 360)))


def test_negative_features_are_those_of_the_negative():
    derived, real = describe(Picture(RGB)).negative(), describe(Picture(255 - RGB))
    assert np.median((derived.descriptors @ real.descriptors.T).max(axis=1)) > 0.999


def test_a_tag_keeps_a_frame_to_within_half_a_step():
    frames = describe(Picture(RGB)).frames
    kept = unpack(pack(frames))
    assert np.abs(kept.position - frames.position).max() < 0.71 / 256
    assert np.abs(np.angle(kept.pose / frames.pose)).max() < 1.01 * np.pi / 32
