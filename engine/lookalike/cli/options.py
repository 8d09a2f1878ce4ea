"""The options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lookalike.collection import Collection

IndexOption = Annotated[
    Path | None,
    typer.Option(
        "--index",
        "-i",
        envvar="LOOKALIKE_INDEX",
        metavar="DIR",
        help="The index's folder. By default it is in your data folder.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", min=1, metavar="N", help="Worker processes. By default one for each core."),
]


def index_folder(given: Path | None) -> Path:
    if given is not None:
        return given
    from platformdirs import user_data_path

    return user_data_path("lookalike", appauthor=False) / "index"


def open_collection(given: Path | None) -> "Collection":
    from lookalike.collection import Collection  # here, so that --help need not wait for FAISS

    return Collection.open(index_folder(given))
