"""An indexed image as the API describes it, and the filters that a request may have."""

import os
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from lookalike import MAX_FILTERS, Item
from lookalike.render.text import json_value, printable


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
    kind: Literal["image", "video", "document"]
    duration: Annotated[float | None, Field(description="Of a video, in seconds.")]
    pages: Annotated[int | None, Field(description="Of a document, or the frames of an animation.")]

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
            json_value(item.taken),
            {name: json_value(value) for name, value in item.metadata.items()},
            item.kind,
            item.duration,
            item.pages,
        )


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _absolute(folder: str) -> str:
    if not (os.path.isabs(folder) or "://" in folder):
        raise ValueError("the folder must be an absolute path or a URL, as in the keys")
    return folder


def _listed(where: object) -> object:
    return [where] if isinstance(where, str | dict) else where


class Filters(Body):
    where: Annotated[list[Any], BeforeValidator(_listed)] = Field(
        [],
        max_length=MAX_FILTERS,
        description="Filters that must all hold, or one. Each is text, `[field, comparison, value]`, "
        "or an object with `and`, `or` or `not`.",
        examples=[["width>=2000 or taken=2020", {"not": ["format", "in", ["png", "gif"]]}]],
    )
    under: Annotated[str, AfterValidator(_absolute)] | None = Field(
        None, description="Only keys below this folder."
    )
