import numpy as np
import pytest
from PIL import Image

from lookalike.duplicates.candidates.codebook import MOST_FLIPS, Codebook
from lookalike.duplicates.candidates.shortlist import shortlist
from lookalike.features.landmarks.codes import HALF_CODE, LandmarkRows, Landmarks
from lookalike.images.decode import decode


def landmarks(*images):
    return LandmarkRows.of(Landmarks().extract_batch([decode(image).picture for image in images]))


def listed(query, images):
    indexed = landmarks(*images)
    matches = Codebook([(np.arange(len(images)), indexed)]).matches(queries := landmarks(query))
    return shortlist(queries, matches, lambda ids: LandmarkRows(indexed.rows[ids]), 2).id.tolist()


@pytest.mark.parametrize("turn", Image.Transpose)
def test_codes_survive_mirroring_and_turning(turn, photo):
    upright, turned = landmarks(photo(2), photo(2).transpose(turn)).codes()
    assert np.mean(np.bitwise_count(upright[:, None] ^ turned).min(axis=1) <= 2) > 0.8


@pytest.mark.parametrize("turn", Image.Transpose)
def test_a_turned_corner_shortlists_its_photo_alone(turn, photo):
    corner = photo(0).crop((140, 10, 290, 160)).transpose(turn)
    assert listed(corner, [photo(number) for number in range(5)]) == [0]


def test_crops_that_overlap_by_less_than_half_are_not_shortlisted(photo):
    assert listed(photo(0).crop((0, 0, 190, 220)), [photo(0).crop((110, 0, 300, 220))]) == []


def test_a_blank_picture_has_no_landmarks():
    noise = np.random.default_rng(0).normal(128, 3, (200, 300)).astype(np.uint8)
    assert not landmarks(noise, np.zeros((50, 50), np.uint8)).weak_bits().any()


def test_the_codebook_finds_what_brute_force_finds(photo):
    # Twelve near-equal images crowd the first, narrow look at each code's neighbours.
    indexed = landmarks(*(photo(1, 300 + step) for step in range(12)), photo(2))
    queries, ids = landmarks(photo(1, 280), photo(2, 200)), np.arange(13) * 1000
    differing = queries.codes()[:, :, None, None] ^ indexed.codes()
    weak, tail = queries.weak_bits()[:, :, None, None], differing & (1 << HALF_CODE) - 1
    near = (differing >> HALF_CODE & ~weak == 0) & (np.bitwise_count(tail) <= MOST_FLIPS)
    expected = np.argwhere(near & (weak > 0) & (indexed.weak_bits() > 0))

    found = Codebook([(ids, indexed)]).matches(queries)
    rows = np.column_stack([found.query, found.query_slot, found.id // 1000, found.slot])
    assert len(expected) > 500
    assert sorted(rows.tolist()) == expected.tolist()
