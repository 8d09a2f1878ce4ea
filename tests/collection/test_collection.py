import base64
import io
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

from lookalike import Collection, Key, LookalikeError, SomDwt
from photos import crop, jpeg
from probes import INLINE


@pytest.fixture
def photos(tmp_path, photo_folder):
    with Collection.create(tmp_path / "index", ["histogram"]) as collection:
        collection.add(photo_folder, **INLINE)
        yield collection


def test_images_in_memory_are_added_updated_and_skipped_by_content(photos):
    images = {"bytes": jpeg(50), "pil": crop(51), "array": np.asarray(crop(52))}
    assert photos.add(images, metadata={"batch": 1}, **INLINE).added == 3
    report = photos.add(images | {"pil": crop(53), "bad": Image.open(io.BytesIO(jpeg(0)[:900]))}, **INLINE)
    assert (report.unchanged, report.updated, [key for key, _ in report.failed]) == (2, 1, ["bad"])
    assert photos.search(crop(53), k=1, where="batch=1")[0][1:3] == ("pil", 0)
    assert photos.rescan(**INLINE).removed == 0


def test_an_item_has_its_facts(photos):
    photos.add(jpeg(50), key="x", **INLINE)
    item = photos["x"]
    assert (item.width, item.height, item.format, item.size, item.folder) == (
        96,
        72,
        "jpeg",
        len(jpeg(50)),
        None,
    )


def test_a_region_of_a_kept_picture_is_given_in_original_pixels(photos):
    pixels = np.zeros((1000, 1000, 3), np.uint8)
    pixels[600:, 600:] = (0, 255, 0)
    photos.add({"big": pixels, "green": pixels[700:, 700:]}, **INLINE)
    assert photos.search(Key("big"), region=(700, 700, 200, 200), k=1)[0][1:3] == ("green", 0)


def test_a_key_is_never_read_as_a_path(photos, tmp_path):
    (tmp_path / "private.jpg").write_bytes(jpeg(50))
    with pytest.raises(LookalikeError, match="not in the index"):
        photos.search(Key(tmp_path / "private.jpg"))


def test_likes_alone_can_be_the_query(photos):
    assert photos.search(like=[jpeg(50)]) == photos.search(jpeg(50))
    liked = [jpeg(51), jpeg(52)]
    assert photos.search(like=[jpeg(50), *liked]) == photos.search(jpeg(50), like=liked)


def test_ranking_options_can_change_at_search_time(photos):
    photos.add_method("som-dwt", workers=2)
    wider = photos.search(jpeg(50), k=99, method=SomDwt(neighbors=8))
    assert wider == photos.search(jpeg(50), k=99, method="som-dwt:neighbors=8")
    assert len(wider) > len(photos.search(jpeg(50), k=99, method="som-dwt"))


def test_hits_show_as_pictures_in_a_notebook_after_closing(photos):
    hits = photos.search(jpeg(50))[:3]
    photos.close()
    picture = Image.open(io.BytesIO(base64.b64decode(re.search(r"base64,([^\"]+)", hits._repr_html_())[1])))
    assert picture.size == hits.sheet().size
    assert np.asarray(picture).std() > 20
    with pytest.raises(LookalikeError, match="is closed"):
        photos.search(jpeg(50))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda photos: photos.search(jpeg(0), k=0), "k must be"),
        (lambda photos: photos.search(jpeg(0), max_distance=-1), "0 or more"),
        (lambda photos: photos.search(), "needs an image"),
        (lambda photos: photos.search("nowhere.jpg"), "nowhere.jpg: No such file"),
        (lambda photos: photos.search(b"junk"), "not an image"),
        (lambda photos: photos.search(np.zeros(3)), "these have 3"),
        (lambda photos: photos.search(["a.jpg", "b.jpg"]), "search_many"),
        (lambda photos: photos.search_many("a.jpg"), "list of queries"),
        (lambda photos: photos.search(jpeg(0), like="a.jpg"), "list of queries"),
        (lambda photos: photos.search(jpeg(0), like=np.asarray(crop(0))), "list of queries"),
        (lambda photos: photos.search_many(crop(0)), "list of queries"),
        (lambda photos: photos.search(jpeg(0), where="format=jepg"), "no format 'jepg'"),
        (lambda photos: photos.search(jpeg(0), like=[[1.0]]), "these have 1"),
        (lambda photos: photos.add("typo", methods=["color-zones"]), "does not exist"),
        (lambda photos: photos.search(jpeg(0), method="two-layer"), "index --method two-layer"),
        (lambda photos: photos.search_text("a bus"), "index --method semantic"),
        (lambda photos: photos.add(jpeg(0)), "need key="),
        (lambda photos: photos.add(17, key="a"), "or an open file, not int"),
        (lambda photos: photos.add(jpeg(0), key="a", metadata={"width": 1}), "fills in itself"),
        (lambda photos: photos.add(jpeg(0), key="a", workers=0), "number of workers"),
        (lambda photos: Collection.create(photos.path), "already an index"),
        (lambda photos: Collection.create(photos.path.parent), "holds other files"),
        (lambda photos: Collection.open(photos.path / "none"), "no index at"),
    ],
)
def test_misuse_is_explained(photos, call, message):
    with pytest.raises(LookalikeError, match=message):
        call(photos)
    assert (len(photos), len(photos.methods)) == (36, 1)


def test_blas_has_one_thread_during_a_query_and_its_own_number_afterwards(photos):
    def threads():
        numpys = [each for each in threadpool_info() if "numpy" in each["filepath"]]
        return numpys[0]["num_threads"] if numpys else pytest.skip("NumPy's BLAS cannot be controlled here")

    with threadpool_limits(2):
        with photos.reading():
            photos.search(jpeg(50))
            assert threads() == 1
        assert threads() == 2


def test_a_search_imports_nothing_that_only_fitting_needs(photos):
    photos.add(jpeg(50), key="x", methods=["two-layer", "som-dwt", "fisher"], workers=2)
    program = f"""
import sys, numpy, lookalike
photos = lookalike.Collection.open({str(photos.path)!r})
for method in photos.methods:
    photos.search(numpy.zeros((50, 50, 3), "uint8"), method=method)
sys.exit(" ".join({{"sklearn", "minisom", "scipy", "matplotlib", "loky"}} & sys.modules.keys()) or 0)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == ""
