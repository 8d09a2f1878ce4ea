"""Real, distinct vectors for benchmarks, cut from the images in some folders.

Two kinds, because no index finds all data equally hard:

- `colors`: 16x16 patches, as 8x8 lightness values and 8x4 of each Lab colour channel. A few directions
  hold most of the variance, and blank patches crowd together.
- `gradients`: SIFT-like descriptors of the same patches, 8 orientations in 4x4 cells, square-rooted.
  They are spread far more evenly.

Queries come from images that give no rows.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import xxhash
from numpy.lib.stride_tricks import sliding_window_view

from lookalike_indexes import Matrix

WIDTH = 128
QUERIES = 1000
QUERY_IMAGES = 250
CACHE = Path(tempfile.gettempdir()) / "lookalike-benchmarks"


def windows(cells: np.ndarray, side: int, step: int) -> np.ndarray:
    """Every square of `side` cells, at intervals of `step`."""
    return sliding_window_view(cells, (side, side), axis=(0, 1))[::step, ::step]


def shrunk(channels: np.ndarray, factor: int) -> np.ndarray:
    height, width = (side // factor for side in channels.shape[:2])
    whole = channels[: height * factor, : width * factor]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


def colors(bgr: np.ndarray) -> Matrix:
    lab = shrunk(cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab).astype(np.float32) / 255, 2)
    patches = windows(lab, 8, 2).reshape(-1, 3, 64)
    return np.hstack([patches[:, 0], patches[:, 1, ::2], patches[:, 2, ::2]])


def gradients(bgr: np.ndarray) -> Matrix:
    gray = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY).astype(np.float32)
    slopes = np.dstack([cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1)])
    angles = np.arange(8) * np.pi / 4
    strengths = np.maximum(slopes @ np.float32([np.cos(angles), np.sin(angles)]), 0) ** 2
    patches = windows(np.sqrt(shrunk(strengths, 4)), 4, 1).reshape(-1, WIDTH) + 1e-3
    return np.sqrt(patches / patches.sum(axis=1, keepdims=True))


KINDS: dict[str, Callable[[np.ndarray], Matrix]] = {"colors": colors, "gradients": gradients}


def image_files(folders: Sequence[Path]) -> list[Path]:
    """The JPEG and PNG files below the folders, in a seeded random order."""
    found = (path for folder in folders for path in folder.rglob("*"))
    files = sorted(path for path in found if path.suffix.lower() in {".jpg", ".jpeg", ".png"})
    return [files[i] for i in np.random.default_rng(0).permutation(len(files))]


def distinct_patches(files: Sequence[Path], kind: str, count: int) -> Iterator[Matrix]:
    """`count` vectors in all, an even share from each image."""
    random = np.random.default_rng(0)
    seen: set[int] = set()
    for left, file in zip(range(len(files), 0, -1), files, strict=True):
        image = cv2.imread(str(file))
        if image is None or min(image.shape[:2]) < 32:
            continue
        share = -(-(count - len(seen)) // max(1, left - 20))  # finish early: the last images may be small
        patches = np.vstack([KINDS[kind](image), KINDS[kind](shrunk(image, 2))])
        chosen = []
        for row in random.permutation(len(patches))[: 2 * share]:
            digest = xxhash.xxh3_64_intdigest(patches[row])
            if len(chosen) < share and digest not in seen:
                seen.add(digest)
                chosen.append(row)
        yield patches[chosen]
        if len(seen) == count:
            return
    raise SystemExit(f"These images hold only {len(seen):,} distinct patches of the {count:,} wanted.")


def cache_stem(files: Sequence[Path], kind: str, rows: int) -> str:
    CACHE.mkdir(exist_ok=True)
    return f"{kind}-{rows}-{xxhash.xxh3_64_hexdigest(repr(files).encode())[:8]}"


def patch_vectors(folders: Sequence[Path], kind: str, rows: int) -> tuple[Matrix, Matrix]:
    """The rows, as a memory map, and the queries. Both are cached in the system's temporary folder."""
    files = image_files(folders)
    stem = cache_stem(files, kind, rows)
    base, queries = CACHE / f"{stem}.f32", CACHE / f"{stem}-queries.npy"
    if not queries.exists():
        with base.open("wb") as file:
            file.writelines(distinct_patches(files[QUERY_IMAGES:], kind, rows))
        unseen = np.vstack(list(distinct_patches(files[:QUERY_IMAGES], kind, QUERIES)))
        np.save(queries, np.random.default_rng(0).permutation(unseen))
    return np.memmap(base, np.float32, "r", shape=(rows, WIDTH)), np.load(queries)
