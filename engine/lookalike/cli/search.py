"""`lookalike search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from lookalike.cli.options import index_option, json_option, open_collection
from lookalike.cli.output import check_picture_path, save_picture, say, show_json, show_table
from lookalike.errors import InvalidInputError
from lookalike.render.text import place_in_file

if TYPE_CHECKING:
    from lookalike import Hit, Hits, SearchRequest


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


@click.command()
@click.argument("query", required=False, metavar="[IMAGE]")
@click.option("--text", metavar="WORDS", help="Search by words, with `semantic`.")
@click.option("--method", "-m", metavar="NAME[:OPTION=VALUE,...]", help="By default the index's first.")
@click.option(
    "-k", type=click.IntRange(min=1), metavar="N", help="How many hits: 10, or all within --max-distance."
)
@click.option("--max-distance", type=click.FloatRange(min=0), metavar="D", help="Only hits this close.")
@click.option("--exact", is_flag=True, help="Never approximate.")
@click.option("--like", multiple=True, metavar="IMAGE", help="More like this. Repeatable.")
@click.option("--unlike", multiple=True, metavar="IMAGE", help="Less like this. Repeatable.")
@click.option("--region", callback=_region, metavar="X,Y,W,H", help="Search by this part of IMAGE.")
@click.option("--where", multiple=True, metavar="EXPR", help="A filter such as 'width>=2000'. Repeatable.")
@click.option(
    "--under", multiple=True, callback=_one_folder, metavar="DIR", help="Only images below this folder."
)
@click.option("--exclude", multiple=True, metavar="KEY", help="Leave out this image or folder. Repeatable.")
@click.option("--group-by", metavar="FIELD", help="Only the best hit for each value of this field.")
@click.option("--offset", type=click.IntRange(min=0), default=0, metavar="N", help="Skip this many hits.")
@click.option("--sheet", type=Path, metavar="FILE.png", help="Draw the hits on a contact sheet.")
@index_option
@json_option
def search(
    sheet: Path | None,
    folder: Path | None,
    as_json: bool,
    **request: "Unpack[SearchRequest]",
) -> None:
    """Find the images that look like one, or that words describe.

    \b
    Examples:
      lookalike search photo.jpg -k 20 --sheet hits.png
      lookalike search photo.jpg --where 'taken>=2020' --under ~/Pictures/trips
      lookalike search photo.jpg --region 40,30,200,150 --unlike wrong.jpg
      lookalike search --text 'a red bus'
    """
    image, text = request["query"], request["text"]
    if text is not None and (image is not None or request["region"] is not None):
        raise InvalidInputError(
            "--text takes the place of IMAGE and --region. To add an image to words, use --like"
        )
    if image is None and text is None and not request["like"]:
        raise InvalidInputError("name an IMAGE to search with, or give --text WORDS")
    if sheet:
        check_picture_path(sheet)
    request["with_metadata"] = as_json
    with open_collection(folder) as collection, collection.reading() as reading:
        hits = reading.search(request)
        if not len(reading):
            say("the index is empty. If a build was stopped, `lookalike index` completes it")
    show_hits(hits, as_json)
    if sheet:
        save_picture(hits.sheet(text or ""), sheet)


def show_hits(hits: "Hits", as_json: bool = False) -> None:
    if as_json:
        show_json([hit.to_json() for hit in hits])
    elif hits:
        rows = [(str(hit.rank), f"{hit.distance:.4f}", hit.key, _aside(hit)) for hit in hits]
        show_table(rows, ">><<")
    else:
        say("no matches")


def _aside(hit: "Hit") -> str:
    return f"{place_in_file(hit.time, hit.page)}  {_verdict(hit)}".strip()


def _verdict(hit: "Hit") -> str:
    """The box, as `--region` takes it."""
    return f"verified at {','.join(map(str, hit.box))}" if hit.box else ""
