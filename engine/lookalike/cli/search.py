"""`lookalike search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lookalike.cli.options import IndexOption, JsonOption, open_collection
from lookalike.cli.output import check_picture_path, save_picture, say, show_json, show_table
from lookalike.errors import InvalidInputError

if TYPE_CHECKING:
    from lookalike.hits import Hits
    from lookalike.search import SearchOptions


def search(
    image: Annotated[
        str | None, typer.Argument(metavar="[IMAGE]", help="A file, or an indexed image's key.")
    ] = None,
    text: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Search by words, with `semantic`.")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            "--method", "-m", metavar="NAME[:OPTION=VALUE,...]", help="By default the index's first."
        ),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("-k", min=1, metavar="N", help="How many hits: 10, or all within --max-distance."),
    ] = None,
    max_distance: Annotated[
        float | None, typer.Option(min=0, metavar="D", help="Only hits this close.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Never approximate.")] = False,
    like: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="More like this. Repeatable.")
    ] = None,
    unlike: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="Less like this. Repeatable.")
    ] = None,
    region: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Search by this part of IMAGE.")
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="EXPR", help="A filter such as 'width>=2000'. Repeatable.")
    ] = None,
    under: Annotated[str | None, typer.Option(metavar="DIR", help="Only images below this folder.")] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Leave this image out. Repeatable.")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the hits on a contact sheet.")
    ] = None,
    folder: IndexOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the images that look like one, or that words describe.

    \b
    Examples:
      lookalike search photo.jpg -k 20 --sheet hits.png
      lookalike search photo.jpg --where 'taken>=2020' --under ~/Pictures/trips
      lookalike search photo.jpg --region 40,30,200,150 --unlike wrong.jpg
      lookalike search --text 'a red bus'
    """
    if text is not None and (image is not None or region is not None):
        raise InvalidInputError(
            "--text takes the place of IMAGE and --region. To add an image to words, use --like"
        )
    if image is None and text is None and not like:
        raise InvalidInputError("name an IMAGE to search with, or give --text WORDS")
    if sheet:
        check_picture_path(sheet)
    options: SearchOptions = {
        "method": method,
        "max_distance": max_distance,
        "exact": exact,
        "like": like or (),
        "unlike": unlike or (),
        "where": where or (),
        "under": under,
        "exclude": exclude or (),
    }
    with open_collection(folder) as collection:
        if text is None:
            hits = collection.search(image, k, region=_parse_region(region) if region else None, **options)
        else:
            hits = collection.search_text(text, k, **options)
    show_hits(hits, as_json)
    if sheet:
        save_picture(hits.sheet(text or ""), sheet)


def show_hits(hits: "Hits", as_json: bool = False) -> None:
    if as_json:
        show_json([{"rank": hit.rank, "key": hit.key, "distance": hit.distance} for hit in hits])
    elif hits:
        show_table([(str(hit.rank), f"{hit.distance:.4f}", hit.key) for hit in hits], ">><")
    else:
        say("no matches")


def _parse_region(text: str) -> tuple[int, int, int, int]:
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise InvalidInputError(
            f"--region takes X,Y,W,H in whole pixels, such as 40,30,200,150, not '{text}'"
        ) from None
    return x, y, width, height
