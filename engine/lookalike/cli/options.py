"""The options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from lookalike import Collection

index_option = click.option(
    "--index",
    "-i",
    "folder",
    type=Path,
    envvar="LOOKALIKE_INDEX",
    metavar="DIR",
    help="The index's folder. By default $LOOKALIKE_INDEX, or one in your data folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
workers_option = click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Worker processes. By default one for each core.",
)


def index_folder(given: Path | None) -> Path:
    if given is not None:
        return given
    from platformdirs import user_data_path

    return user_data_path("lookalike", appauthor=False) / "index"


def open_collection(given: Path | None, *, damaged_ok: bool = False) -> "Collection":
    from lookalike import Collection  # here, so that --help need not wait for FAISS

    return Collection.open(index_folder(given), damaged_ok=damaged_ok)
