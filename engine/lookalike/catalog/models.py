"""The methods of an index at one commit, and their fitted models."""

import logging
from typing import TypeAlias

import numpy as np

from lookalike.catalog.settings import features_of, methods_of, pins, with_stored_model
from lookalike.errors import MethodError
from lookalike.features.feature import Feature
from lookalike.methods.method import Method
from lookalike.methods.registry import Absent, label_of, parse_method
from lookalike.render.text import counted
from lookalike_indexes.query.snapshot import Snapshot

# By key: the space's number, and the feature with its model.
Fitted: TypeAlias = dict[str, tuple[int, Feature]]
log = logging.getLogger(__name__)


class Models:
    def __init__(self, snapshot: Snapshot, fitted: Fitted) -> None:
        self._snapshot = snapshot
        self._fitted = fitted  # outlives the snapshot, so that a commit does not reload the models

    @property
    def all_methods(self) -> list[Method]:
        return self._snapshot.keep("methods", lambda: methods_of(self._snapshot.manifest))

    @property
    def methods(self) -> list[Method]:
        """Those that can be searched with."""
        return [method for method in self.all_methods if not isinstance(method, Absent)]

    @property
    def by_label(self) -> dict[str, Method]:
        return self._snapshot.keep("labels", lambda: {self.label(each): each for each in self.methods})

    def method(self, spec: str | Method | None = None) -> Method:
        """The first method, or another one. Its ranking options may differ from the index's."""
        if spec is None:
            return self._snapshot.keep("default method", lambda: self._usable(self.all_methods[0]))
        return self._snapshot.keep_recent(("method", spec), lambda: self._usable(self.named_method(spec)))

    def label(self, method: Method) -> str:
        return label_of(method, self.all_methods)

    def is_ready(self, method: Method) -> bool:
        """False until the first image has been added."""
        return all(feature.key in self._snapshot.manifest.spaces for feature in method.features)

    def count_lacking(self, method: Method) -> int:
        return sum(self._snapshot.each(_count_lacking, [feature.key for feature in method.features]))

    def fitted(self, feature: Feature) -> Feature:
        number = self._snapshot.manifest.spaces[feature.key].number
        known = self._fitted.get(feature.key)
        if known is None or known[0] != number:
            known = self._fitted[feature.key] = number, with_stored_model(self._snapshot, feature)
        return known[1]

    def named_method(self, spec: str | Method) -> Method:
        """What a name or an object means in this index, whether or not it has the features."""
        labelled = next((method for method in self.all_methods if self.label(method) == spec), None)
        if labelled or isinstance(spec, str):
            return labelled or parse_method(spec, self.all_methods)
        return next((method for method in self.all_methods if pins(method, spec)), parse_method(spec))

    def _usable(self, method: Method) -> Method:
        present = [known for known in self.all_methods if not isinstance(known, Absent)]
        needed = {feature.key for feature in method.features}
        if not needed <= features_of(present).keys() or (len(self._snapshot) and not self.is_ready(method)):
            label = self.label(method)
            raise MethodError(
                f"{self._snapshot.folder} has no '{label}' features. "
                f"Add them with: lookalike index --method {label}"
            )
        if lacking := self.count_lacking(method):
            log.warning(
                f"'{self.label(method)}' lacks {counted(lacking, 'image')} until `lookalike index` completes"
            )
        return method


def _count_lacking(snapshot: Snapshot, spaces: list[str]) -> int:
    return int(np.count_nonzero(np.logical_or.reduce(list(map(snapshot.lacking, spaces)))))
