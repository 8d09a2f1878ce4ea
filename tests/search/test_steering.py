import numpy as np
import pytest

from lookalike import Collection, Key, Vectors
from lookalike.features.projection import unit

SUBJECTS, EACH, WIDTH = 8, 24, 96


class Embeddings:
    """Like a model of words and images: the images crowd together, and words lie far from all of them."""

    def __init__(self):
        random = np.random.default_rng(0)
        axes = np.eye(WIDTH, dtype=np.float32)
        subjects = axes[2 : 2 + SUBJECTS]
        details = unit(np.float32(random.normal(size=(SUBJECTS * EACH, WIDTH))) * (np.arange(WIDTH) > 9))
        self.images = unit(0.73 * axes[0] + 0.5 * subjects.repeat(EACH, axis=0) + 0.46 * details)
        self.words = unit(axes[1] + 0.2 * subjects + np.float32(random.normal(0, 0.015, (SUBJECTS, WIDTH))))
        self.keys = [f"{row // EACH} {row}" for row in range(len(self.images))]


EMBEDDINGS = Embeddings()


@pytest.fixture(autouse=True)
def numbers_as_words(monkeypatch):
    def describe_text(method, text):
        return {method.features[0].key: EMBEDDINGS.words[int(text)]}

    monkeypatch.setattr(Vectors, "describe_text", describe_text)
    monkeypatch.setattr(Vectors, "understands_text", True)


@pytest.fixture(scope="module", params=["l2", "cosine"])
def store(request, tmp_path_factory):
    with Collection.create(tmp_path_factory.mktemp("index"), [Vectors(request.param)]) as collection:
        collection.add_vectors(EMBEDDINGS.keys, EMBEDDINGS.images)
        yield collection


@pytest.fixture(params=["words", "image"])
def search(request, store):
    """Gives every key, best first, for a subject and some marks."""

    def keys(subject, **marks):
        if request.param == "words":
            hits = store.search_text(str(subject), len(store), **marks)
        else:
            hits = store.search(Key(EMBEDDINGS.keys[subject * EACH]), len(store), **marks)
        return [hit.key for hit in hits]

    return keys


def on_subject(keys, subject):
    return sum(key.startswith(f"{subject} ") for key in keys[:10])


@pytest.mark.parametrize("subject", range(0, SUBJECTS, 3))
def test_an_unliked_hit_drops_and_the_subject_stays(search, subject):
    plain = search(subject)
    assert on_subject(plain, subject) == 10
    for marked in (plain[2:3], plain[6:7], plain[1:4], plain[1:6]):
        steered = search(subject, unlike=marked)
        assert on_subject(steered, subject) >= 9
        assert np.mean([steered.index(key) - plain.index(key) for key in marked]) > 3


@pytest.mark.parametrize("rank", [15, 40, 150])
def test_a_liked_image_rises_and_the_subject_stays(search, rank):
    liked = search(0)[rank]
    steered = search(0, like=[liked])
    assert on_subject(steered, 0) >= 9
    assert steered.index(liked) < rank * 0.7


def test_words_keep_their_subject_whatever_is_marked(store):
    first = [hit.key for hit in store.search_text("0")]
    for marks in (
        {"unlike": first},
        {"like": EMBEDDINGS.keys[-4:]},
        {"like": first[:2], "unlike": first[2:]},
    ):
        hits = store.search_text("0", exclude=EMBEDDINGS.keys[-4:], **marks)
        assert on_subject([hit.key for hit in hits], 0) >= 9


def test_several_liked_images_count_as_much_as_the_query(tmp_path):
    with Collection.create(tmp_path / "index", ["vectors"]) as store:
        store.add_vectors(map(str, range(100)), np.float32(np.mgrid[:10, :10].reshape(2, -1).T))
        for hits in (store.search([0, 0], like=[[3, 0], [0, 6]]), store.search(like=[[0, 0], [2, 4]])):
            assert (hits[0].key, hits[0].distance) == ("12", 0)


def test_under_the_cosine_a_long_vector_has_no_more_say(tmp_path):
    with Collection.create(tmp_path / "index", [Vectors("cosine")]) as store:
        store.add_vectors(["between", "north"], np.float32([[1, 1], [0, 1]]))
        assert store.search([1, 0], like=[[0, 50]])[0].distance == pytest.approx(0, abs=1e-6)


def test_marks_decide_between_two_equally_close_groups(tmp_path):
    with Collection.create(tmp_path / "index", ["vectors"]) as store:
        store.add_vectors(["west", "east"], np.float32([[-1, 1], [1, 1]]))
        query, eastward = np.float32([0, 1]), np.float32([2, 0])
        assert store.search(query, like=[eastward])[0].key == "east"
        assert store.search(query, unlike=[eastward])[0].key == "west"


def test_marks_on_an_empty_pool_find_nothing(store):
    first, second = EMBEDDINGS.keys[:2]
    assert store.search(first, like=[second], unlike=[first], exclude=EMBEDDINGS.keys) == []
