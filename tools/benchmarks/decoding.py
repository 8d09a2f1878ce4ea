"""Time the decode path against Pillow and against `imagehash.phash`, on one thread.

    python tools/benchmarks/decoding.py SMALL_JPEGS_FOLDER LARGE_PHOTO

The large photo is scaled to 12 megapixels and saved in each format. All inputs are in memory.
"""

import argparse
import io
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import imagehash
import numpy as np
from PIL import Image

from lookalike.images.decode import decode

CONTENDERS: dict[str, Callable[[bytes], object]] = {
    "lookalike": decode,
    "Pillow": lambda data: np.asarray(Image.open(io.BytesIO(data))),
    "phash": lambda data: imagehash.phash(Image.open(io.BytesIO(data))),
}
LARGE_FORMATS = {"JPEG": {"quality": 92}, "WEBP": {"method": 0}, "PNG": {"compress_level": 1}}


def milliseconds(function: Callable[[bytes], object], files: Sequence[bytes]) -> float:
    """For each file, in the best of three passes."""
    passes = []
    for _ in range(3):
        start = time.perf_counter()
        for data in files:
            function(data)
        passes.append(time.perf_counter() - start)
    return 1000 * min(passes) / len(files)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("photo", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)

    inputs = {"small JPEGs": [path.read_bytes() for path in sorted(arguments.folder.rglob("*.jpg"))[:1000]]}
    large = Image.open(arguments.photo).convert("RGB").resize((4000, 3000))
    for format, options in LARGE_FORMATS.items():
        file = io.BytesIO()
        large.save(file, format, **options)
        inputs[f"12 MP {format}"] = [file.getvalue()]

    print("| input | lookalike, ms | Pillow, ms | phash, ms | lookalike / phash |\n|---|---|---|---|---|")
    for name, files in inputs.items():
        ours, pillow, phash = (milliseconds(function, files) for function in CONTENDERS.values())
        print(f"| {name} | {ours:.3g} | {pillow:.3g} | {phash:.3g} | {ours / phash:.2f} |")


if __name__ == "__main__":
    main()
