"""One snapshot of a collection, in the engine's terms: methods, images and queries."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np

from lookalike.catalog.folders import as_folder, files_under
from lookalike.catalog.items import Item, read_items, required_id, spelling_of
from lookalike.catalog.settings import features_of, methods_of, pins, with_stored_model
from lookalike.errors import ImageError, InvalidInputError, MethodError
from lookalike.features.feature import Feature
from lookalike.images.decode import Region, decode, scaled_region
from lookalike.images.picture import WORKING_PIXELS, Picture
from lookalike.methods.method import Method, Query
from lookalike.methods.registry import Absent, label_of, parse_method
from lookalike.render.text import counted
from lookalike.runtime.blas import SINGLE_THREADED
from lookalike.search.exclusions import Exclusion, excluded_ids
from lookalike.search.filters import Filter, parse_filters
from lookalike.sources.content import Content
from lookalike_indexes import Ids, Matrix
from lookalike_indexes.query.candidates import Candidates, Pool
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.fields import Condition

PathLike: TypeAlias = str | os.PathLike[str]
log = logging.getLogger(__name__)


class View:
    """Use it in a `with` block: nothing that it returns about ids or candidates holds after that."""

    def __init__(self, snapshot: Snapshot, folder: Path, fitted: dict[str, tuple[int, Feature]]) -> None:
        self.snapshot = snapshot
        self.folder = folder
        self._fitted = fitted  # outlives the snapshot, so that a commit does not reload the models

    def __enter__(self) -> "View":
        SINGLE_THREADED.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        SINGLE_THREADED.release()
        self.snapshot.__exit__()

    def __len__(self) -> int:
        return len(self.snapshot)

    @property
    def all_methods(self) -> list[Method]:
        return self.snapshot.keep("methods", lambda: methods_of(self.snapshot.manifest))

    @property
    def methods(self) -> list[Method]:
        """Those that can be searched with."""
        return [method for method in self.all_methods if not (method.auxiliary or isinstance(method, Absent))]

    def method(self, spec: str | Method | None = None) -> Method:
        """The first method, or another one. Its ranking options may differ from the index's."""
        if spec is None:
            return self.snapshot.keep("default method", lambda: self._usable(self._first()))
        return self.snapshot.keep_recent(("method", spec), lambda: self._usable(self.named_method(spec)))

    def label(self, method: Method) -> str:
        return label_of(method, self.all_methods)

    def is_ready(self, method: Method) -> bool:
        """False until the first image has been added."""
        return all(feature.key in self.snapshot.manifest.spaces for feature in method.features)

    def count_lacking(self, method: Method) -> int:
        masks = [self.snapshot.lacking(feature.key) for feature in method.features]
        return int(np.count_nonzero(np.logical_or.reduce(masks)))

    def fitted(self, feature: Feature) -> Feature:
        number = self.snapshot.manifest.spaces[feature.key].number
        known = self._fitted.get(feature.key)
        if known is None or known[0] != number:
            known = self._fitted[feature.key] = number, with_stored_model(self.snapshot, feature)
        return known[1]

    def pool(
        self,
        where: str | Iterable[Filter] = (),
        under: PathLike | None = None,
        exclude: Exclusion | Iterable[Exclusion] | None = (),
        *,
        exact: bool = False,
    ) -> Candidates:
        """The images that a search may return."""
        conditions = parse_filters(where, self.snapshot) if where else []
        if under is not None:
            if not (isinstance(under, str | os.PathLike) and os.fspath(under)):
                raise InvalidInputError(f"under takes one folder, not {under!r:.60}")
            folder = spelling_of(self.snapshot, under)
            conditions.append(Condition("folder", "starts with", as_folder(folder)))
        pool = Pool.of(self.snapshot, conditions, exact=exact)
        if under is not None and not len(pool) and not files_under(self.snapshot, [folder]).any():
            raise InvalidInputError(f"the index has no images under {folder}")
        excluded = excluded_ids(self.snapshot, exclude)
        return pool.without(excluded) if len(excluded) else pool

    def rank(
        self, method: Method, query: Query, pool: Candidates, k: int | None, max_distance: float | None = None
    ) -> Candidates:
        """The method's best `k`, or all, of the images within `max_distance`."""
        if max_distance is not None:
            pool = pool.within(method.features[-1], query, checked_distance(max_distance))
        return method.rank(query, pool, max(1, len(pool) if k is None else min(k, len(pool))))

    def keys(self, ids: Ids) -> list[str]:
        return self.snapshot.keys(ids)

    def items(self, ids: Ids) -> list[Item]:
        return read_items(self.snapshot, ids)

    def item(self, key: PathLike) -> Item:
        return self.items(np.array([required_id(self.snapshot, key)]))[0]

    def stored_queries(self, method: Method, ids: Ids) -> list[Query]:
        """Indexed images as queries. A feature that one of them lacks is absent from its query."""
        stored = {feature.key: self.snapshot.vectors(feature.key, ids) for feature in method.features}
        return [
            {key: vectors[row] for key, (vectors, found) in stored.items() if found[row]}
            for row in range(len(ids))
        ]

    def export(self, feature: Feature) -> tuple[list[str], Matrix]:
        if feature.key not in self.snapshot.manifest.spaces:
            return [], np.zeros((0, 0), np.float32)
        ids = np.flatnonzero(self.snapshot.live & ~self.snapshot.lacking(feature.key))
        return self.keys(ids), self.snapshot.stored_vectors(feature.key, ids)[0]

    def content(self, item: Item) -> Content:
        if item.folder:
            return Content(item.key, item.digest)
        if (kept := self.snapshot.attachment(item.id)) is None:
            raise ImageError(f"'{item.key}' is a vector, and has no picture")
        return Content(item.key, item.digest, kept)

    def picture(self, item: Item, *, pixels: int = WORKING_PIXELS, region: Region | None = None) -> Picture:
        content = self.content(item)
        if region and content.kept and item.width and item.height:
            kept = decode(content.kept)
            region = scaled_region(region, (item.width, item.height), (kept.width, kept.height))
        return decode(content.read(), pixels=pixels, region=region).picture

    def named_method(self, spec: str | Method) -> Method:
        """What a name or an object means in this index, whether or not it has the features."""
        labelled = next((method for method in self.all_methods if self.label(method) == spec), None)
        if labelled or isinstance(spec, str):
            return labelled or parse_method(spec, self.all_methods)
        return next((method for method in self.all_methods if pins(method, spec)), parse_method(spec))

    def _first(self) -> Method:
        return next(method for method in self.all_methods if not method.auxiliary)

    def _usable(self, method: Method) -> Method:
        present = [known for known in self.all_methods if not isinstance(known, Absent)]
        needed = {feature.key for feature in method.features}
        if not needed <= features_of(present).keys() or (len(self) and not self.is_ready(method)):
            label = self.label(method)
            raise MethodError(
                f"{self.folder} has no '{label}' features. Add them with: lookalike index --method {label}"
            )
        if lacking := self.count_lacking(method):
            log.warning(
                f"'{self.label(method)}' lacks {counted(lacking, 'image')} until `lookalike index` completes"
            )
        return method


def checked_distance(distance: float) -> float:
    if not (isinstance(distance, int | float | np.number) and distance >= 0):
        raise InvalidInputError(f"the largest distance must be 0 or more, not {distance!r}")
    return distance
