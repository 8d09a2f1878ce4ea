"""The detailed picture comes from the same decode, and changes nothing else."""

import io
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

from lookalike import Collection, Feature, Method
from lookalike.images import decode as decoding
from lookalike.images.decode import decode
from photos import crop, jpeg, png
from probes import INLINE

SIZES = [(200, 150), (500, 400), (1300, 1250), (2600, 2500)]  # the last two decode at 1/2 and 1/4 scale


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("region", [None, (10, 20, 180, 120)])
def test_detail_takes_one_decode_and_leaves_the_working_picture_alone(size, region, monkeypatch):
    content, reads, read = jpeg(0, size), [], decoding.read_bytes
    plain = decode(content, region=region).picture
    monkeypatch.setattr(decoding, "read_bytes", lambda *given: reads.append(1) or read(*given))
    picture = decode(content, region=region, detail=True).picture
    assert len(reads) == 1
    assert np.array_equal(picture.rgb, plain.rgb)
    assert picture.detailed.gray.size == pytest.approx(
        min(np.prod(region[2:] if region else size), 300_000), 0.01
    )
    x, y, width, height = region or (0, 0, *size)
    expected = Image.open(io.BytesIO(content)).resize(
        picture.detailed.size, box=(x, y, x + width, y + height)
    )
    assert np.abs(picture.detailed.rgb - np.asarray(expected, float)).mean() < 2


@dataclass(frozen=True)
class DetailSeen(Feature):
    wants_detail = True

    def extract(self, image):
        return np.float32(image.detailed.size)


@dataclass(frozen=True)
class Detailed(Method):
    name = "detail-probe"
    features = (DetailSeen(),)


def test_other_methods_get_the_same_vectors_beside_one_that_wants_detail(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number, size in enumerate(SIZES):
        (folder / f"{number}.jpg").write_bytes(jpeg(number, size))
    in_memory = {"pixels": np.asarray(crop(4, (800, 600))), "bytes": png(5, (800, 600))}
    vectors = []
    for name, methods in (("alone", ["fisher"]), ("beside", ["fisher", Detailed()])):
        with Collection.create(tmp_path / name, methods) as photos:
            photos.add(in_memory, **INLINE)
            if name == "beside":
                assert photos.features(Detailed())[1].tolist() == [[632, 474]] * 2
                assert photos.search(crop(6, (800, 600)), method=Detailed())[0].distance == 0
            photos.add(folder, **INLINE)  # it refits, from the kept pictures too
            vectors.append(photos.features("fisher")[1].tobytes())
    assert vectors[0] == vectors[1]
