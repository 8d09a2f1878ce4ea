"""Embeddings against plain Transformers: the real default models, and small random ones of other kinds."""

import importlib.util
import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from lookalike import Collection, Neural, Picture, Semantic
from lookalike.errors import MethodError, StorageError
from lookalike.features.neural.cache import exported
from lookalike.features.neural.encoder import Encoder, squares, tokens
from lookalike.features.neural.network import PACKAGES
from photos import crop

pytestmark = [
    pytest.mark.skipif(not all(map(importlib.util.find_spec, PACKAGES)), reason="needs the extra 'neural'"),
]

IMAGES = [np.asarray(crop(number, (300, 200))) for number in range(3)]
PICTURES = [Picture(rgb) for rgb in IMAGES]
TEXTS = ["a cat", "a cup of coffee"]


def least_cosine(found, expected):
    return np.sum(found * expected, axis=1).min()


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    np.save(folder / "images.npy", IMAGES)
    script = Path(__file__).with_name("plain_transformers.py")
    subprocess.run([sys.executable, script, folder, *TEXTS], check=True)
    return folder


@pytest.fixture(scope="module")
def expected(models):
    return dict(np.load(models / "expected.npz"))


def pinned_or_skipped(method, has_reference):
    if has_reference:
        try:
            return method.pinned()
        except MethodError as error:
            if "cannot be downloaded" not in str(error):
                raise
    pytest.skip(f"{method.model} cannot be downloaded")


@pytest.fixture(scope="module")
def dinov2(expected):
    return pinned_or_skipped(Neural(precision="int8"), "dinov2" in expected)


@pytest.fixture(scope="module")
def siglip(expected):
    return pinned_or_skipped(Semantic(precision="int8"), "siglip image" in expected)


def test_dinov2_agrees_with_transformers(dinov2, expected):
    assert least_cosine(dinov2.features[0].extract_batch(PICTURES), expected["dinov2"]) > 0.99


def test_siglip_agrees_with_transformers(siglip, expected):
    (feature,) = siglip.features
    words = [siglip.describe_text(text)[feature.key] for text in TEXTS]
    assert least_cosine(feature.extract_batch(PICTURES), expected["siglip image"]) > 0.99
    assert least_cosine(words, expected["siglip text"]) > 0.99


def test_the_default_models_bear_eight_bits(dinov2, siglip):
    for method in (dinov2, siglip):
        graph = exported(method.features[0].network, "image") / "model.onnx"
        assert b"DynamicQuantizeMatMul" in graph.read_bytes()


@pytest.mark.parametrize(("model", "name"), [("convolutional", "convolutional"), ("clip", "clip image")])
def test_other_kinds_of_model_agree_with_transformers(models, expected, model, name):
    encoder = Encoder(models / model / "image")
    assert least_cosine(encoder(squares(IMAGES, encoder.size)), expected[name]) > 0.999


def test_clip_text_agrees_with_transformers(models, expected):
    from tokenizers import Tokenizer

    folder = models / "clip" / "text"
    found = Encoder(folder)(tokens(Tokenizer.from_file(str(folder / "tokenizer.json")), TEXTS))
    assert least_cosine(found, expected["clip text"]) > 0.999


def test_the_gpu_code_agrees_with_transformers_when_run_on_a_cpu(expected):
    np.testing.assert_allclose(expected["classifier on a device"], expected["classifier"], atol=1e-5)


def test_a_vector_depends_on_neither_its_batch_nor_threads(dinov2):
    (feature,) = dinov2.features
    with ThreadPoolExecutor(3) as threads:
        alone = list(threads.map(feature.extract, PICTURES))
    np.testing.assert_array_equal(alone, feature.extract_batch(PICTURES))


def test_a_pinned_model_needs_neither_the_network_nor_a_child_process(dinov2, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    monkeypatch.delattr(subprocess, "Popen")
    assert dinov2.pinned() == dinov2
    assert len(dinov2.revision) == 40
    assert dinov2.features[0].extract(PICTURES[0]).shape == (384,)


def test_a_query_meets_the_vector_that_a_worker_made(dinov2, photo_folder, tmp_path):
    with Collection.create(tmp_path / "index", dinov2) as collection:
        collection.add(photo_folder, workers=1)
        collection.add(IMAGES[1], key="cat", workers=1)
        best, *others = collection.search(IMAGES[1], k=7)
    assert (best.key, best.distance) == ("cat", pytest.approx(0, abs=1e-5))
    assert {Path(hit.key).parent.name for hit in others} == {"chelsea"}
    assert "faiss" in sys.modules
    assert "torch" not in sys.modules


def test_words_find_pictures_without_chatter(siglip, photo_folder, cli):
    files = [min(folder.iterdir()) for folder in photo_folder.iterdir()]
    cli("index", *files, "--method", f"semantic:revision={siglip.revision},precision=int8", "--workers", 1)
    search = cli("search", "--text", "a cup of coffee", "--json")
    assert Path(json.loads(search.stdout)[0]["key"]).parent.name == "coffee"
    assert search.stderr == ""


@pytest.mark.parametrize("text", ["cat " * 1000, "猫 \udcff\0", "?!"])
def test_any_text_gives_a_unit_vector(siglip, text):
    (vector,) = siglip.describe_text(text).values()
    assert np.linalg.norm(vector) == pytest.approx(1)


def test_a_model_in_a_folder_is_used_until_it_changes(models, expected, tmp_path, monkeypatch, capfd):
    shutil.copytree(models / "classifier", tmp_path / "mine")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with Collection.create("index", Neural("mine", precision="float32")) as collection:
        collection.add({str(number): rgb for number, rgb in enumerate(IMAGES)}, workers=1)
        np.testing.assert_allclose(collection.features()[1], expected["classifier"], atol=1e-4)
        assert collection.search(IMAGES[2], k=1)[0].distance < 1e-3
        assert collection.methods[0].model == str(tmp_path / "mine")
        assert "torch" not in sys.modules
        assert capfd.readouterr() == ("", "")

        weights = tmp_path / "mine" / "model.safetensors"
        weights.write_bytes(weights.read_bytes()[:-4] + b"abcd")
        with pytest.raises(MethodError, match="mine has changed"):
            collection.search(IMAGES[0][::2])
        with pytest.raises(MethodError, match="mine has changed"):
            collection.add(IMAGES[0][::2], key="new", workers=1)


def test_a_model_without_a_text_encoder_is_refused_for_semantic(models, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(MethodError, match="it has no text encoder"):
        Collection.create(tmp_path / "index", Semantic(str(models / "classifier"), precision="int8"))
    assert not (tmp_path / "index").exists()
    assert not list(tmp_path.rglob("partial-*"))


def test_an_unknown_model_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(
        MethodError, match=r"^nobody/nothing is not a folder, and cannot be downloaded[^\n]*$"
    ):
        Neural("nobody/nothing").pinned()
    with pytest.raises(MethodError, match=r"config\.json"):
        Neural(str(tmp_path)).pinned()


def test_a_damaged_export_is_named(dinov2, tmp_path, monkeypatch):
    name = exported(dinov2.features[0].network, "image").name
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "lookalike" / "networks" / name).mkdir(parents=True)
    with pytest.raises(StorageError, match=f"{name} cannot be loaded. Delete it"):
        dinov2.features[0].extract(PICTURES[0])
