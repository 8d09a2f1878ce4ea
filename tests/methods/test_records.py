"""A method over a learned feature that gives postings, from the build to the hits."""

from dataclasses import dataclass

import numpy as np

from lookalike import Collection, Key, LearnedFeature, Method
from lookalike.features.feature import RecordFeature
from lookalike.images.decode import decode
from lookalike_indexes import SpaceKind
from lookalike_indexes.records import POSTING, split_postings, with_postings
from photos import jpeg
from probes import INLINE


@dataclass(frozen=True)
class Lines(RecordFeature, LearnedFeature):
    """A posting for each line of pixels. The words depend on the model, so two models never match."""

    kind = SpaceKind.POSTINGS

    def fit(self, sample):
        return {"first word": np.array(100 * len(sample))}

    def extract(self, image):
        postings = np.zeros(len(image.gray), POSTING)
        postings["word"] = self.model["first word"] + np.arange(len(postings))
        postings["code"] = image.gray[:, :8].copy().view("<u8").ravel()
        return with_postings(postings)


@dataclass(frozen=True)
class SharedLines(Method):
    name = "lines-probe"
    features = (Lines(),)

    def rank(self, query, pool, k):
        postings, _ = split_postings(query[Lines().key])
        found = pool.matches(Lines(), postings["word"], postings["code"], 0)
        ids, votes = np.unique(found.id, return_counts=True)
        order = np.argsort(-votes, kind="stable")
        return pool.ranked(ids[order], np.float32(len(postings) - votes[order])).take(slice(k))


def test_postings_are_built_refitted_and_searched(tmp_path):
    with Collection.create(tmp_path / "index", [SharedLines()]) as photos:
        for numbers in (range(3), range(3, 9)):
            photos.add({str(number): jpeg(number, (96, 60 + number)) for number in numbers}, **INLINE)
        top = decode(jpeg(1, (96, 61))).picture.rgb[:20]
        found = [hits[0] for hits in photos.search_many([top, Key("7")])]
        assert [(hit.key, hit.distance) for hit in found] == [("1", 0), ("7", 0)]
        assert "1" not in [hit.key for hit in photos.search(top, exclude=["1"])]
        assert photos.check().ok
