import shutil
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
import uvicorn
from fastapi.testclient import TestClient
from PIL import ExifTags, Image

from lookalike import Collection, Histogram, Picture
from lookalike.web import create_app
from photos import crop, write_photo, write_photos

if sys.platform == "linux":
    ODD_FOLDER, ODD_NAME = "odd \udcff <b>", '=1+1 <img src=x onerror=alert(1)>\n"caf\udce9".jpg'
else:  # other systems refuse such names
    ODD_FOLDER, ODD_NAME = "odd & ;", "=1+1 'café'.jpg"


def index(path, images, methods=("histogram",), **options):
    collection = Collection.create(path, methods)
    if images:
        with ThreadPoolExecutor(1) as executor:
            collection.add(images, executor=executor, workers=1, **options)
    return collection


@pytest.fixture
def build(tmp_path):
    """Makes this test's own index."""
    return lambda *arguments, **options: index(tmp_path / "own.index", *arguments, **options)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """70 small photos, a large one that has a date, and one with an awkward path."""
    folder = tmp_path_factory.mktemp("served")
    write_photos(folder, range(70))
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2020:05:17 10:30:00"
    crop(100, (800, 600)).save(folder / "large.jpg", exif=exif)
    write_photo(folder / ODD_FOLDER / ODD_NAME, 101)
    return folder


@pytest.fixture(scope="session")
def odd_key(folder):
    return str(folder / ODD_FOLDER / ODD_NAME)


@pytest.fixture(scope="session")
def photos(folder, odd_key, tmp_path_factory):
    """Tests must not change it."""
    collection = index(tmp_path_factory.mktemp("index"), folder, ["histogram", "som-dwt"])
    collection.set_metadata(odd_key, {"note": "<script>alert(1)</script>", "score": float("inf")})
    return collection


@pytest.fixture
def copies(tmp_path, build):
    """Three groups: a file and its twin, a file and a half-size copy, and twins that are no files."""
    folder = tmp_path / "copies"
    folder.mkdir()
    for number, name in enumerate(["a.jpg", "b.jpg", "alone.jpg"]):
        crop(number, (320, 240)).save(folder / name, quality=95)
    shutil.copy(folder / "a.jpg", folder / ODD_NAME)
    Image.open(folder / "b.jpg").resize((160, 120)).save(folder / "b small.jpg", quality=90)
    collection = build(folder)
    with ThreadPoolExecutor(1) as executor:
        collection.add(dict.fromkeys(["=cmd|x", " @sum"], crop(3, (320, 240))), executor=executor)
        collection.originals(crop(50), executor=executor)  # extracts the landmarks
    return collection


@pytest.fixture
def vectors(build):
    collection = build(None, ["vectors"])
    collection.add_vectors([f"row {n}" for n in range(20)], np.arange(20.0)[:, None] * [3, 4])
    return collection


@pytest.fixture
def color_words(monkeypatch):
    """Lets `histogram` stand in for `semantic`: the words name a colour."""

    def describe_text(method, text):
        (feature,) = method.features
        return {feature.key: feature.extract(Picture(np.asarray(Image.new("RGB", (8, 8), text))))}

    monkeypatch.setattr(Histogram, "describe_text", describe_text)
    monkeypatch.setattr(Histogram, "understands_text", True)


@pytest.fixture
def connect():
    """Gives a client of an application in this process."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            TestClient(create_app(*arguments, **options), "http://localhost")
        )


@pytest.fixture
def client(connect, photos):
    return connect(photos)


class Server:
    """An application on a free port of loopback. It can be stopped, and started again on that port."""

    port = 0

    def start(self, *arguments, **options):
        app = create_app(*arguments, **options)
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = self._listener.getsockname()[1]
        self._thread = threading.Thread(target=self._server.run, args=[[self._listener]])
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()


@pytest.fixture
def servers():
    """Those that `listen` has started."""
    started = []
    yield started
    for server in started:
        server.stop()


@pytest.fixture
def listen(servers):
    """Serves an application, and gives its address."""

    def start(*arguments, **options):
        (server := Server()).start(*arguments, **options)
        servers.append(server)
        return f"http://127.0.0.1:{server.port}/"

    return start
