"""What holds with or without the extra. The models themselves are tested in tests/features/neural."""

import sys

import pytest

from lookalike import Collection, Neural, Semantic
from lookalike.errors import InvalidInputError, MethodError, MissingExtraError
from lookalike.methods.registry import label_of


@pytest.mark.parametrize("method", ["neural", "semantic"])
def test_without_the_extra_the_error_gives_the_install_command(method, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[neural\]"):
        Collection.create(tmp_path / "index", method)


def test_each_option_is_part_of_the_storage_key():
    changes = [{}, {"model": "other"}, {"size": 112}, {"revision": "b" * 40}, {"precision": "float32"}]
    methods = [Neural(**{"revision": "a" * 40, "precision": "int8", **change}) for change in changes]
    assert len({method.features[0].key for method in methods}) == len(changes)


def test_methods_that_differ_only_in_what_was_pinned_have_labels_of_their_own():
    changes = [{"size": 112, "precision": "float32"}, {}, {"precision": "float32"}, {"revision": "b"}]
    methods = [Neural(**{"revision": "a", "precision": "int8", **change}) for change in changes]
    labels = ["neural:size=112", "neural", "neural:precision=float32", "neural:revision=b"]
    assert [label_of(method, methods) for method in methods] == labels


def test_neural_and_semantic_share_the_vectors_of_one_model():
    assert Neural(Semantic.model).features[0].key == Semantic().features[0].key


@pytest.mark.parametrize("options", [{"model": ""}, {"size": 0}, {"size": 100_000}, {"precision": "int4"}])
def test_a_bad_option_is_named(options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        Neural(**options)


def test_searching_by_words_without_semantic_says_how_to_add_it(tmp_path):
    collection = Collection.create(tmp_path / "index", "histogram")
    with collection, pytest.raises(MethodError, match="--method semantic"):
        collection.search_text("a red bus")
