"""Browsing by the cells of the `som-dwt` method's self-organising map."""

from lookalike.catalog.models import Models
from lookalike.errors import InvalidInputError, MethodError
from lookalike.methods.som_dwt import SomDwt
from lookalike_indexes import Ids
from lookalike_indexes.query.candidates import Candidates


def map_method(models: Models) -> SomDwt | None:
    return next((method for method in models.methods if isinstance(method, SomDwt)), None)


def map_cells(models: Models, pool: Candidates) -> list[Ids]:
    """The pool's images in each cell, row by row."""
    return [in_cell(models, pool, cell) for cell in range(_required_map(models).side ** 2)]


def in_cell(models: Models, pool: Candidates, cell: int) -> Ids:
    method = _required_map(models)
    if cell >= method.side**2:
        raise InvalidInputError(f"the map's cells are 0 to {method.side**2 - 1}, not {cell}")
    return (pool.among(method.cluster, [cell]) if models.is_ready(method) else pool.take(slice(0))).ids


def _required_map(models: Models) -> SomDwt:
    if method := map_method(models):
        return method
    raise MethodError("the index has no map. Add one with: lookalike index --method som-dwt")
