from functools import cache
from importlib.resources import files

import pytest
from PIL import Image

from lookalike import Collection
from probes import INLINE

NAMES = ("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "ihc.png")


@pytest.fixture(scope="session")
def photo():
    """One of five unrelated photos, by number."""

    @cache
    def load(number, width=300):
        image = Image.open(files("skimage") / "data" / NAMES[number]).convert("RGB")
        return image.resize((width, width * image.height // image.width))

    return load


@pytest.fixture
def folder(tmp_path, photo):
    """0.jpg to 3.jpg. Photo 4 is left out."""
    (folder := tmp_path / "photos").mkdir()
    for number in range(4):
        photo(number).save(folder / f"{number}.jpg", quality=90)
    return folder


@pytest.fixture
def index(tmp_path, folder):
    """Brings the test's default index in line with the folder, and gives the collection."""
    with Collection.create(tmp_path / "default.index", "histogram") as collection:

        def update():
            collection.add(folder, **INLINE)
            return collection

        yield update
