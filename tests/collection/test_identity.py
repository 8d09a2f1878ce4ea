import numpy as np
import pytest

from lookalike import Collection, LookalikeError
from lookalike.catalog.identity import adopt_models, identities
from lookalike_indexes.database import Database
from photos import jpeg
from probes import INLINE

METHODS = ["fisher:dimensions=8", "histogram"]


def built(path, numbers):
    collection = Collection.create(path, METHODS)
    collection.add({str(number): jpeg(number) for number in numbers}, **INLINE)
    return collection


def names(collection):
    with collection.reading() as reading:
        return identities(reading.snapshot)


def adopt(collection, donor):
    with donor.reading() as reading, Database(collection.path).writer() as writer:  # noqa: SIM117
        with writer.transaction() as transaction:
            adopt_models(transaction, reading.snapshot)


def test_adopted_models_give_comparable_vectors_and_are_never_refitted(tmp_path):
    donor, stranger = built(tmp_path / "donor", range(6)), built(tmp_path / "stranger", range(1, 7))
    assert len(names(donor) & names(stranger)) == 1  # the histogram has no model
    heir = Collection.create(tmp_path / "heir")
    adopt(heir, donor)
    for numbers in (range(6), range(6, 20)):
        heir.add({str(number): jpeg(number) for number in numbers}, **INLINE)
    assert (names(heir), heir.methods) == (names(donor), donor.methods)
    np.testing.assert_allclose(heir.features()[1][:6], donor.features()[1], atol=1e-5)
    with pytest.raises(LookalikeError, match="were adopted"):
        heir.retrain(**INLINE)
    with pytest.raises(LookalikeError, match="built already"):
        adopt(stranger, donor)
    with pytest.raises(LookalikeError, match="no fitted models"):
        adopt(Collection.create(tmp_path / "a"), Collection.create(tmp_path / "b"))
