"""Whether the local features of `objects` could serve for grouping duplicates, in the place of landmarks.

    python tools/benchmarks/detectors.py PHOTOS [--count 10]

Each edit is applied to `count` photos, and what an index would store of the result asks for its candidates.
Times are this process's CPU time for one image, without decoding.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from corpus import photos_in
from duplicate_scenes import EDITS
from lookalike import Collection
from lookalike.duplicates.candidates.catalog import Catalog
from lookalike.duplicates.candidates.shortlist import shortlist
from lookalike.duplicates.candidates.views import verified_rows
from lookalike.features.landmarks.codes import LANDMARKS, LandmarkRows
from lookalike.features.objects.postings import LOCAL_POSTINGS
from lookalike.images.decode import decode
from stopwatch import duration, header, row

CANDIDATES = 8  # that grouping compares


def by_landmarks(reading, pictures):
    catalog, records = Catalog(reading.snapshot), list(map(LANDMARKS.extract, pictures))
    rows = LandmarkRows.of(records)
    listed = shortlist(rows, catalog.codebook().matches(rows), catalog.landmarks, 1)
    return records, [listed.id[listed.query == number] for number in range(len(records))]


def by_local_features(reading, pictures):
    feature = reading.models.fitted(LOCAL_POSTINGS)
    records = list(map(feature.extract, pictures))
    return records, [verified_rows(reading.snapshot, *feature.stored_query(each).sought) for each in records]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=lambda path: Path(path).absolute(), metavar="PHOTOS")
    parser.add_argument("--count", type=int, default=10)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    paths = rng.permutation(photos_in(options.photos))[:300].tolist()
    with TemporaryDirectory() as work, Collection.create(Path(work), "objects") as photos:
        photos.add(paths, workers=1)
        photos.originals(paths[0], workers=1)  # extracts the landmarks
        chosen = [(edit, path) for edit in EDITS for path in rng.choice(paths, options.count).tolist()]
        copies = [EDITS[edit](Image.open(path).convert("RGB"), rng) for edit, path in chosen]
        pictures = [decode(copy, detail=True).picture for copy in copies]
        header("detector", "extraction and lookup", "record", "original among the candidates", "missed")
        for name, find in (("landmarks", by_landmarks), ("local features", by_local_features)):
            with photos.reading() as reading:
                start = time.process_time()
                records, candidates = find(reading, pictures)
                taken = (time.process_time() - start) / len(pictures)
            missed = defaultdict(int)
            for (edit, path), ids in zip(chosen, candidates, strict=True):
                missed[edit] += photos[path].id not in ids[:CANDIDATES]
            row(
                name,
                duration(taken),
                f"{np.mean(list(map(len, records))) / 1000:.1f} kB",
                f"{len(chosen) - sum(missed.values())} of {len(chosen)}",
                ", ".join(f"{edit}: {count}" for edit, count in missed.items() if count),
            )


if __name__ == "__main__":
    main()
