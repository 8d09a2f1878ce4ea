"""`lookalike demo`: a whole run on photos that came with the dependencies."""

import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lookalike.cli.options import json_option
from lookalike.cli.output import check_picture_path, save_picture, say
from lookalike.cli.results import show_hits

if TYPE_CHECKING:
    from PIL import Image

_PHOTOS = {
    "temple": ("sklearn", "datasets/images/china.jpg"),
    "flower": ("sklearn", "datasets/images/flower.jpg"),
    "portrait": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
    "aerial": ("pywt", "data/aero.npz"),
    "stairs": ("pywt", "data/ascent.npz"),
    "cameraman": ("pywt", "data/camera.npz"),
}
_CROPS = 20
_METHODS = ["fisher", "objects"]
_ROOFS = (120, 110, 95, 270, 290, 250, 270, 140)  # corners, anticlockwise from the top left


@click.command()
@click.option(
    "--sheet",
    type=Path,
    default=Path("lookalike-demo.png"),
    show_default=True,
    metavar="FILE.png",
    help="Where to draw the hits.",
)
@click.option(
    "--index",
    "-i",
    "folder",
    type=Path,
    metavar="DIR",
    help="Keep the demo's index in this new folder, to explore it.",
)
@json_option
def demo(sheet: Path, folder: Path | None, as_json: bool) -> None:
    """Index crops of a few sample photos, find a thing in them, and draw where it is.

    It downloads nothing, and leaves your own index alone.

    \b
    Example:
      lookalike demo --index demo.index && lookalike serve --index demo.index
    """
    from lookalike import Collection

    check_picture_path(sheet)
    crops = random_crops()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Collection.create(folder or Path(scratch), _METHODS) as photos,
    ):
        say(f"indexing {len(crops)} crops of {len(_PHOTOS)} photos")
        photos.add(crops)
        say("searching for the temple's roofs, seen askew, with the method 'objects'")
        hits = photos.search(roofs_askew(), k=11, method="objects")
        show_hits(hits, as_json)
        save_picture(hits.sheet("lookalike demo"), sheet)


def random_crops() -> dict[str, bytes]:
    import io

    import numpy as np

    random, crops = np.random.default_rng(0), {}
    for name in _PHOTOS:
        photo = _photo(name)
        for number in range(_CROPS):
            width = int(photo.width * random.uniform(0.35, 0.8))
            height = min(photo.height, width * 3 // 4)
            x, y = (int(random.integers(room + 1)) for room in (photo.width - width, photo.height - height))
            encoded = io.BytesIO()
            photo.crop((x, y, x + width, y + height)).save(encoded, "jpeg", quality=90)
            crops[f"{name}/{number:02}"] = encoded.getvalue()
    return crops


def roofs_askew() -> "Image.Image":
    from PIL import Image

    return _photo("temple").transform((240, 200), Image.Transform.QUAD, _ROOFS, Image.Resampling.BICUBIC)


def _photo(name: str) -> "Image.Image":
    import numpy as np
    from PIL import Image

    package, file = _PHOTOS[name]
    spec = find_spec(package)  # finds the package without importing it
    path = Path(spec.origin if spec and spec.origin else package).parent / file
    return Image.fromarray(np.load(path)["data"]) if path.suffix == ".npz" else Image.open(path)
