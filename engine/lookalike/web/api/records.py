"""An indexed image as the API describes it, and the ways in which a request may name one."""

import math
import os
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import numpy as np
from fastapi import HTTPException
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from lookalike.catalog.items import Item
from lookalike.catalog.view import View
from lookalike.render.text import printable
from lookalike.search.filters import MAX_FILTERS
from lookalike_indexes import Ids


@dataclass
class Image:
    id: int
    key: Annotated[str, Field(description="Exact. A byte that is not UTF-8 is one of \\udc80 to \\udcff.")]
    label: Annotated[str, Field(description="The key, made safe to show: control codes are spelled out.")]
    has_picture: bool
    width: int | None
    height: int | None
    size: Annotated[int | None, Field(description="In bytes.")]
    format: str | None
    taken: Annotated[str | None, Field(description="ISO 8601, by the camera's clock.")]
    metadata: dict[str, Any]

    @classmethod
    def of(cls, item: Item) -> "Image":
        return cls(
            item.id,
            item.key,
            printable(item.key),
            item.digest is not None,
            item.width,
            item.height,
            item.size,
            item.format,
            _as_json(item.taken),
            {name: _as_json(value) for name, value in item.metadata.items()},
        )


def _as_json(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def images(view: View, ids: Ids) -> list[Image]:
    return [Image.of(item) for item in view.items(ids)]


def existing(view: View, id_: int) -> Ids:
    if not view.snapshot.exists(id_):
        raise HTTPException(404, f"there is no image {id_} in the index. It may have changed or been removed")
    return np.array([id_])


def indexed_key(view: View, name: int | str) -> str:
    """The key of an id, or a key that is spelled exactly as in the index. No path is looked at."""
    if isinstance(name, int):
        return view.keys(existing(view, name))[0]
    if view.snapshot.id_of(name) is None:
        raise HTTPException(404, f"'{name}' is not a key of the index. To search with a file, upload it")
    return name


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _absolute(folder: str) -> str:
    if not os.path.isabs(folder):
        raise ValueError("the folder must be an absolute path, as in the keys")
    return folder


class Filters(Body):
    where: list[str] = Field([], max_length=MAX_FILTERS, examples=[["width>=2000", "taken=2020"]])
    under: Annotated[str, AfterValidator(_absolute)] | None = Field(
        None, description="Only keys below this folder."
    )
