"""Whether two indexes' vectors compare, and making them so: one adopts the other's models."""

from lookalike.catalog.settings import FROZEN, features_of, methods_of, new_settings
from lookalike.errors import InvalidInputError
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction


def identities(tables: Tables) -> set[str]:
    """The full names of the spaces that an index searches. Each covers a feature and its fitted model."""
    features = features_of(methods_of(tables.manifest))
    return {tables.identity(key) for key in features if key in tables.manifest.spaces}


def adopt_models(transaction: Transaction, donor: Tables) -> None:
    """Give an empty index another's methods and models. No build refits them."""
    methods = methods_of(donor.manifest)
    features = features_of(methods)
    if len(transaction) or transaction.manifest.spaces:
        raise InvalidInputError(f"{transaction.folder} has been built already, so it cannot adopt models")
    if not features.keys() <= donor.manifest.spaces.keys():
        raise InvalidInputError(f"{donor.folder} has no fitted models yet. Add some images to it first")
    transaction.manifest.settings = new_settings(methods)
    for key, feature in features.items():
        transaction.create_space(key, feature.metric, donor.model(key), feature.kind, **{FROZEN: True})
