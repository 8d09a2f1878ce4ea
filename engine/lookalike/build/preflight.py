"""The checks of a build's arguments that need no index, so that a typing slip leaves no empty one behind."""

from collections.abc import Iterable

from lookalike.build.scan.globs import Exclude, globs_for
from lookalike.catalog.items import PathLike
from lookalike.errors import InvalidInputError
from lookalike.images.formats import has_image_suffix
from lookalike.methods.registry import parse_method
from lookalike.methods.vectors import Vectors
from lookalike.sources.containers.container import Columns
from lookalike.sources.containers.formats import check_columns
from lookalike.sources.files import is_folder
from lookalike.sources.keys import checked_place, container_format, inside, is_container, is_url, path_key


def check_build(
    paths: Iterable[PathLike],
    *,
    exclude: Exclude = (),
    image_column: str | None = None,
    key_column: str | None = None,
    methods: Iterable[str] = (),
) -> None:
    """Raise now for a path, glob, column or method that `Collection.add` would refuse. It writes nothing."""
    places = [path_key(checked_place(path)) for path in paths]
    # A long list of pictures' URLs is left to the scan, whose requests overlap.
    asked = places[:1] + [place for place in places[1:] if not (is_url(place) and has_image_suffix(place))]
    folders = list(filter(is_folder, asked))
    containers = [key for key in places if is_container(key) and key not in folders]
    globs_for(exclude, [*folders, *map(inside, containers)], {})
    if table := next((key for key in containers if container_format(key) == "parquet"), None):
        check_columns(table, Columns(image_column, key_column))
    if any(isinstance(parse_method(spec), Vectors) for spec in methods):
        raise InvalidInputError("'vectors' is for your own embeddings, from Python")
