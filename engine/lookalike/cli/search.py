"""`lookalike search` and `lookalike neighbours`."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import click

import lookalike
from lookalike.cli.options import index_option, json_option, open_collection
from lookalike.cli.output import check_picture_path, save_picture, say
from lookalike.cli.results import Results, show_csv, show_hits, show_results
from lookalike.errors import ImageError, InvalidInputError, MissingExtraError, OfflineError
from lookalike.runtime.progress import progress_bar

if TYPE_CHECKING:
    from lookalike import Collection, Hits, SearchRequest

_QUERIES_AT_ONCE = 1024  # enough for worker processes to take them
_SPLIT = 16  # a batch with a bad query is tried again in this many pieces
_FAULTS_OF_A_QUERY = (ImageError, InvalidInputError, MissingExtraError, OfflineError)


def _one_folder(_context: click.Context, _option: click.Parameter, folders: tuple[str, ...]) -> str | None:
    if len(folders) > 1:  # click would keep only the last
        raise InvalidInputError("--under takes one folder. Name a parent of both, and --exclude the rest")
    return folders[0] if folders else None


def _region(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise InvalidInputError(
            f"--region takes X,Y,W,H in whole pixels, such as 40,30,200,150, not '{text}'"
        ) from None
    return x, y, width, height


_SHARED_OPTIONS = (
    click.option("--method", "-m", metavar="NAME[:OPTION=VALUE,...]", help="By default the index's first."),
    click.option(
        "-k", type=click.IntRange(min=1), metavar="N", help="How many hits: 10, or all within --max-distance."
    ),
    click.option("--max-distance", type=click.FloatRange(min=0), metavar="D", help="Only hits this close."),
    click.option("--exact", is_flag=True, help="Never approximate."),
    click.option(
        "--where",
        multiple=True,
        metavar="EXPR",
        help="A filter such as 'width>=2000 or taken=2020'. Repeatable.",
    ),
    click.option(
        "--under", multiple=True, callback=_one_folder, metavar="DIR", help="Only images below this folder."
    ),
    click.option(
        "--exclude", multiple=True, metavar="KEY", help="Leave out this image or folder. Repeatable."
    ),
    click.option("--group-by", metavar="FIELD", help="Only the best hit for each value of this field."),
    index_option,
    json_option,
    click.option("--csv", "as_csv", is_flag=True, help="Print the result as CSV."),
)


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    return reduce(lambda decorated, option: option(decorated), reversed(_SHARED_OPTIONS), command)


@click.command()
@click.argument("images", nargs=-1, metavar="[IMAGE]...")
@click.option("--text", metavar="WORDS", help="Search by words, with `semantic`.")
@click.option("--like", multiple=True, metavar="IMAGE", help="More like this. Repeatable.")
@click.option("--unlike", multiple=True, metavar="IMAGE", help="Less like this. Repeatable.")
@click.option("--region", callback=_region, metavar="X,Y,W,H", help="Search by this part of IMAGE.")
@click.option("--offset", type=click.IntRange(min=0), default=0, metavar="N", help="Skip this many hits.")
@click.option("--sheet", type=Path, metavar="FILE.png", help="Draw the hits on a contact sheet.")
@_shared_options
def search(
    images: tuple[str, ...],
    sheet: Path | None,
    folder: Path | None,
    as_json: bool,
    as_csv: bool,
    **request: "Unpack[SearchRequest]",
) -> None:
    """Find the images that look like one, or that words describe.

    Several images, or those of a folder, are each a query of their own.

    \b
    Examples:
      lookalike search photo.jpg -k 20 --sheet hits.png
      lookalike search photo.jpg --where 'taken>=2020 and format in (jpeg, heic)'
      lookalike search photo.jpg --region 40,30,200,150 --unlike wrong.jpg
      lookalike search new/ --group-by sku --csv > hits.csv
      lookalike search --text 'a red bus'
    """
    text = request["text"]
    if text is not None and (images or request["region"] is not None):
        raise InvalidInputError(
            "--text takes the place of IMAGE and --region. To add an image to words, use --like"
        )
    if not images and text is None and not request["like"]:
        raise InvalidInputError("name an IMAGE to search with, or give --text WORDS")
    _require_one_format(as_json, as_csv)
    if sheet:
        check_picture_path(sheet)
    request["with_metadata"] = as_json or as_csv
    with open_collection(folder) as collection:
        if not len(collection):
            say("the index is empty. If a build was stopped, `lookalike index` completes it")
        if len(images) > 1 or any(_is_folder(collection, name) for name in images):
            if sheet or request["region"]:
                raise InvalidInputError("--sheet and --region take one IMAGE")
            failed: set[str] = set()
            _show(collection, _search_each(collection, images, request, failed), as_json, as_csv)
            sys.exit(1 if failed else 0)
        request["query"] = images[0] if images else None
        with collection.reading() as reading:
            hits = reading.search(request)
        if as_csv:
            _show(collection, [(images[0] if images else text or "", hits)], as_json, as_csv)
        else:
            show_hits(hits, as_json)
    if sheet:
        save_picture(hits.sheet(text or ""), sheet)


@click.command()
@_shared_options
def neighbours(folder: Path | None, as_json: bool, as_csv: bool, **options: Any) -> None:
    """List the nearest others of every indexed image.

    Filters choose both the images that are listed and their neighbours. No image is read.

    \b
    Examples:
      lookalike neighbours -k 5 --csv > neighbours.csv
      lookalike neighbours --where 'category=shoes' --group-by sku --json
    """
    _require_one_format(as_json, as_csv)
    with open_collection(folder) as collection:
        results = collection.neighbours(**options)
        total = None if any(options[name] for name in ("where", "under", "exclude")) else len(collection)
        _show(collection, _with_progress(results, total), as_json, as_csv)


def _require_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise InvalidInputError("choose one of --json and --csv")


def _is_folder(collection: "Collection", name: str) -> bool:
    return os.path.isdir(name) and name not in collection


def _search_each(
    collection: "Collection", names: tuple[str, ...], request: "SearchRequest", failed: set[str]
) -> Results:
    """One that cannot be read stops nothing, and goes into `failed`."""

    def together(queries: list[str]) -> "list[tuple[str, Hits]]":
        with collection.reading() as reading:
            return list(zip(queries, reading.search_many(queries, request), strict=True))

    def alone(query: str) -> Results:
        try:
            with collection.reading() as reading:
                return [(query, reading.search(request | {"query": query}))]
        except _FAULTS_OF_A_QUERY as error:
            say(str(error) if query in str(error) else f"{query}: {error}")
            failed.add(query)
            return []

    def results(queries: Iterator[str], size: int = _QUERIES_AT_ONCE) -> Results:
        while batch := list(islice(queries, size)):
            try:
                yield from together(batch) if size > 1 else alone(batch[0])
            except _FAULTS_OF_A_QUERY:
                yield from results(iter(batch), max(1, len(batch) // _SPLIT))

    together([])  # a fault of the request itself shows once, before anything is printed
    queries = [
        query
        for name in names
        for query in (lookalike.images_in(name) if _is_folder(collection, name) else [name])
    ]
    return _with_progress(results(iter(queries)), len(queries))


def _with_progress(results: Results, total: int | None) -> Results:
    with progress_bar("searching", total, shown=not sys.stdout.isatty()) as advance:
        for result in results:
            yield result
            advance(1)


def _show(collection: "Collection", results: Results, as_json: bool, as_csv: bool) -> None:
    if as_csv:
        with collection.reading() as reading:
            fields = reading.metadata_fields
        show_csv(results, fields)
    else:
        show_results(results, as_json)
