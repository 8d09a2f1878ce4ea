"""Making two indexes' vectors compare: one adopts the other's methods and models."""

from collections.abc import Iterable
from pathlib import Path

from lookalike.catalog.items import PathLike
from lookalike.catalog.migration import migrate
from lookalike.catalog.settings import FROZEN, features_of, methods_of, new_settings
from lookalike.catalog.share import Share
from lookalike.errors import InvalidInputError
from lookalike.features.feature import LearnedFeature
from lookalike.methods.method import Method
from lookalike.methods.registry import DEFAULT_METHOD
from lookalike.sources.keys import path_key
from lookalike_indexes.database import Database
from lookalike_indexes.store.tables import Tables


def create_index(
    folder: Path, methods: Iterable[str | Method], shard: str | tuple[int, int] | None, donor: PathLike | None
) -> Database:
    """All is checked first, so that a slip leaves no index behind."""
    share = None if shard is None else Share.parse(shard)
    if donor is None:
        return Database.create(folder, new_settings(list(methods) or [DEFAULT_METHOD]), share)
    with _opened(donor).snapshot() as tables:
        database = Database.create(folder, new_settings([*_fitted_methods(tables), *methods]), share)
        _adopt(database, tables)
    return database


def adopt_models(database: Database, donor: PathLike) -> None:
    with _opened(donor).snapshot() as tables:
        _adopt(database, tables)


def require_share(tables: Tables, shard: str | tuple[int, int]) -> None:
    if (wanted := Share.parse(shard)) != (own := Share.of(tables.manifest)):
        what = f"shard {own}" if own else "a whole index"
        raise InvalidInputError(
            f"{tables.folder} is {what}, and cannot become shard {wanted}. Give each shard its own index"
        )


def _opened(donor: PathLike) -> Database:
    return Database(Path(path_key(donor)), migrate)


def _fitted_methods(donor: Tables) -> list[Method]:
    methods = methods_of(donor.manifest)
    learned = {key for key, feature in features_of(methods).items() if isinstance(feature, LearnedFeature)}
    if not learned <= donor.manifest.spaces.keys():
        raise InvalidInputError(f"{donor.folder} has no fitted models yet. Add some images to it first")
    return methods


def _adopt(database: Database, donor: Tables) -> None:
    """What an index has extracted stays, so it can adopt again once the donor has gained a method."""
    methods = _fitted_methods(donor)
    features = features_of(methods)
    with database.writer() as writer, writer.transaction() as transaction:
        manifest = transaction.manifest
        agreed = new_settings([*methods_of(manifest), *methods])
        manifest.settings["methods"] = agreed["methods"]
        for key, feature in features.items():
            if not isinstance(feature, LearnedFeature):
                continue
            if key in manifest.spaces and transaction.identity(key) == donor.identity(key):
                manifest.spaces[key].details = {FROZEN: True}
            elif key in manifest.spaces and len(transaction):
                raise InvalidInputError(
                    f"{database.folder} has been built already, with other models than {donor.folder} has now"
                )
            else:
                transaction.create_space(
                    key, feature.metric, donor.model(key), feature.kind, **{FROZEN: True}
                )
