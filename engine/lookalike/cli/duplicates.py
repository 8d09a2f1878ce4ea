"""`lookalike duplicates`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lookalike.cli.aside import show_set_aside
from lookalike.cli.options import index_option, json_option, open_collection, workers_option
from lookalike.cli.output import check_picture_path, save_picture, say, show, show_json, show_table
from lookalike.errors import InvalidInputError
from lookalike.render.text import counted, place_in_file

if TYPE_CHECKING:
    from lookalike import Collection
    from lookalike.duplicates import Duplicates, FolderComparison, Original, Originals, Report, Unchecked

_MOST_NAMED = 100


@click.command()
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@click.option("--of", metavar="IMAGE|FOLDER", help="Find its originals, or which of its files are indexed.")
@click.option(
    "--variants",
    is_flag=True,
    help="Also list edits and bursts, of which none is spare. With --of FOLDER, look harder for them.",
)
@click.option("--under", metavar="DIR", help="Only the files below this folder.")
@click.option("--where", multiple=True, metavar="EXPR", help="Only the files that pass a filter. Repeatable.")
@click.option("--keep-in", multiple=True, metavar="DIR", help="No file in this folder is spare. Repeatable.")
@click.option("--set-aside", metavar="DIR", help="Move the spare files here. `lookalike restore` undoes it.")
@click.option("--sheet", type=Path, metavar="FILE.png", help="Draw a contact sheet.")
@click.option("--html", type=Path, metavar="FILE.html", help="Write a page with pictures.")
@click.option("--mark", is_flag=True, help="The KEYs are not duplicates of each other.")
@click.option("--unmark", is_flag=True, help="Forget the marks on the KEYs.")
@workers_option
@index_option
@json_option
def duplicates(
    keys: tuple[str, ...],
    of: str | None,
    variants: bool,
    under: str | None,
    where: tuple[str, ...],
    keep_in: tuple[str, ...],
    set_aside: str | None,
    sheet: Path | None,
    html: Path | None,
    mark: bool,
    unmark: bool,
    workers: int | None,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Find the files that can be deleted without loss. Nothing is ever deleted.

    \b
    Examples:
      lookalike duplicates --html duplicates.html
      lookalike duplicates --variants
      lookalike duplicates --keep-in ~/Pictures/archive --set-aside ~/spare
      lookalike duplicates --of cropped.jpg
      lookalike duplicates --of /media/card
      lookalike duplicates --mark colour.jpg grey.jpg
    """
    narrowing: dict[str, Any] = {"under": under, "where": where, "keep_in": keep_in}
    is_about_groups = bool(where or keep_in) or (under, set_aside) != (None, None)
    if keys or mark or unmark:
        if not keys or mark == unmark or of is not None or variants or sheet or html or is_about_groups:
            raise InvalidInputError("KEYs go with --mark or --unmark alone. To look up an image, use --of")
        _change_marks(folder, keys, mark, as_json)
        return
    if of is not None and is_about_groups:
        raise InvalidInputError("--under, --where, --keep-in and --set-aside do not go with --of")
    if set_aside is not None:
        if variants or sheet or html:
            raise InvalidInputError(
                "--set-aside never moves variants and draws nothing. Use --variants, --sheet and --html alone"
            )
        with open_collection(folder) as collection:
            moves = collection.set_aside(set_aside, workers=workers, **narrowing)
        _say_unchecked(moves.unchecked)
        show_set_aside(moves, set_aside, as_json)
        return
    from lookalike.duplicates import Report

    if sheet:
        check_picture_path(sheet)
    if html:
        _check_page_path(html)
    with open_collection(folder) as collection:
        if of is None:
            report = _show_groups(
                collection.duplicates(variants=variants, workers=workers, **narrowing), as_json
            )
        elif os.path.isdir(os.path.expanduser(of)):
            report = _show_folder(collection.compare_folder(of, variants=variants, workers=workers), as_json)
        else:
            _show_originals(found := collection.originals(of, workers=workers), as_json)
            report = Report.of_originals(of, found)
        _say_unchecked(report.unchecked)
        drawing = report.drawing(partial(_read, collection))
        if sheet:
            save_picture(drawing.sheet(), sheet)
        if html:
            html.write_text(drawing.html(), encoding="utf-8")
            say(f"wrote {html}")


def _read(collection: Collection, key: str) -> Any:
    """The images that --of names need not be indexed."""
    if key not in collection:
        return Path(key).expanduser()
    item = collection[key]
    with collection.reading() as reading:
        content = reading.content(item)
    return content.read()


def _change_marks(folder: Path | None, keys: Sequence[str], mark: bool, as_json: bool) -> None:
    with open_collection(folder) as collection:
        (collection.mark_distinct if mark else collection.unmark)(keys)
    if as_json:
        show_json({"marked" if mark else "unmarked": len(keys)})
    else:
        images = counted(len(keys), "image")
        show(f"marked {images} as not duplicates" if mark else f"removed the marks on {images}")


def _show_groups(found: Duplicates, as_json: bool) -> Report:
    from lookalike.duplicates import Report, describe

    report = Report.of_groups(found)
    if as_json:
        show_json([{"kind": g.kind, "keys": g.keys, "frees": g.frees, **asdict(g)} for g in found.groups])
        return report
    for (heading, _), group in zip(report.rows, found.groups, strict=True):
        show(heading)
        show_table([("", *describe(group, m), m.key, _aside(m.reason)) for m in group.members], "<<>><<")
        show()
    show(report.title if found.groups else "no duplicates")
    return report


def _show_originals(found: Originals, as_json: bool) -> None:
    from lookalike.duplicates import relation

    if as_json:
        show_json([asdict(match) for match in found.matches])
    elif found.matches:
        rows = [
            (
                str(m.rank),
                f"{m.distance:.4f}",
                relation(m),
                f"{m.width}x{m.height}",
                _located(m),
                _aside(m.reason),
            )
            for m in found.matches
        ]
        show_table(rows, ">><><<")
    else:
        say("no original among the images that could be checked" if found.unchecked else "no original")


def _show_folder(found: FolderComparison, as_json: bool) -> Report:
    from lookalike.duplicates import Report, relation

    report = Report.of_folder(found)
    if as_json:
        known, variants = (
            [{"key": path, "originals": asdict(each)["matches"]} for path, each in matched.items()]
            for matched in (found.known, found.variants)
        )
        unchecked = [asdict(each) for each in found.unchecked]
        show_json({"known": known, "new": found.new, "variants": variants, "unchecked": unchecked})
        return report
    for path, originals in found.known.items():
        best = originals.matches[0]
        show(f"{relation(best):<9}  {path}" + ("" if best.same_file else f"  of  {best.key}"))
    for path in found.new:
        closest = found.variants[path].matches[0] if path in found.variants else None
        show(
            f"{'new':<9}  {path}"
            + (f"  variant of  {_located(closest)}  {_aside(closest.reason)}" if closest else "")
        )
    show(report.title)
    return report


def _located(match: Original) -> str:
    return f"{match.key}  {place_in_file(match.time, match.page)}".rstrip()


def _aside(reason: str | None) -> str:
    return f"({reason})" if reason else ""


def _say_unchecked(unchecked: Sequence[Unchecked]) -> None:
    for each in unchecked[:_MOST_NAMED]:
        say(f"not checked: {each.key}: {each.reason}")
    if len(unchecked) > _MOST_NAMED:
        say(f"not checked: {len(unchecked) - _MOST_NAMED:,} more. --html FILE.html names them all")


def _check_page_path(path: Path) -> None:
    from lookalike.render.report import SIGNATURE

    if path.suffix.lower() not in (".html", ".htm"):
        raise InvalidInputError(f"cannot write {path}: the name must end in .html")
    if not path.parent.is_dir():
        raise InvalidInputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_file():
        with path.open(encoding="utf-8", errors="replace") as old:
            if old.read(len(SIGNATURE)) not in ("", SIGNATURE):
                raise InvalidInputError(f"{path} exists, and lookalike did not write it. Choose another name")
