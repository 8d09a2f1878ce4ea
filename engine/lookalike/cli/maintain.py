"""`lookalike info`, `check`, `remove` and `relocate`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lookalike.cli.options import index_option, json_option, open_collection
from lookalike.cli.output import say, show, show_json, show_table
from lookalike.errors import InvalidInputError
from lookalike.render.text import byte_size, counted

if TYPE_CHECKING:
    from lookalike import Collection, FolderInfo, MethodInfo


@click.command()
@index_option
@json_option
def info(folder: Path | None, as_json: bool) -> None:
    """Show what an index holds, and whether it needs attention.

    \b
    Example:
      lookalike info --index photos.index --json
    """
    with open_collection(folder) as collection:
        found = collection.info()
    if as_json:
        show_json(dataclasses.asdict(found))
        return
    described = {method.label for method in found.method_details}
    rows = [
        ("index", f"{found.path} (format {found.format}, {byte_size(found.disk_bytes)})"),
        ("images", f"{found.images:,}"),
        *(("method", _describe_method(method)) for method in found.method_details),
        *(("method", f"{label} (not installed)") for label in found.methods if label not in described),
        *(("folder", _describe_folder(known)) for known in found.folders),
        ("fields", ", ".join(found.fields)),
    ]
    show_table(rows, "<<")


@click.command()
@click.option("--repair", is_flag=True, help="Rebuild damaged segments from the store.")
@index_option
@json_option
def check(repair: bool, folder: Path | None, as_json: bool) -> None:
    """Verify the store and the checksums. Exits with 1 if damage remains.

    \b
    Example:
      lookalike check --repair
    """
    with open_collection(folder, damaged_ok=True) as collection:
        report = collection.check(repair=repair)
    if as_json:
        show_json({"ok": report.ok, **dataclasses.asdict(report)})
    else:
        for line in [f"repaired: {problem}" for problem in report.repaired] + report.problems:
            show(line)
        if report.ok:
            show("the index is sound")
    if not report.ok:
        say(
            "the store itself is damaged. Restore the index from a copy, or build it again"
            if repair
            else "the index is damaged. Try: lookalike check --repair"
        )
        raise SystemExit(1)


@click.command()
@click.argument("keys", nargs=-1, metavar="KEY...")
@click.option(
    "--where", multiple=True, metavar="FILTER", help="Remove the images that pass this filter. Repeatable."
)
@click.option("--all", "everything", is_flag=True, help="Allow a filter that every image passes.")
@click.option("--dry-run", is_flag=True, help="List the images that pass the filter, and remove nothing.")
@click.option("--method", "-m", metavar="NAME", help="Remove this method.")
@index_option
@json_option
def remove(
    keys: tuple[str, ...],
    where: tuple[str, ...],
    everything: bool,
    dry_run: bool,
    method: str | None,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Remove images, folders, containers or a method from the index. No file is touched.

    A rescan brings back what is still in a known folder: keep that out with `index --exclude`.

    \b
    Examples:
      lookalike remove ~/Pictures/blurred.jpg /media/old-drive
      lookalike remove --where 'stock=0' --dry-run
      lookalike remove --method histogram
    """
    if bool(keys) + bool(where) + bool(method) != 1:
        raise InvalidInputError(
            "name either the images or folders to remove, a --where filter, or a --method"
        )
    if (everything or dry_run) and not where:
        raise InvalidInputError("--all and --dry-run belong to a --where filter")
    with open_collection(folder) as collection:
        if dry_run:
            _show_matching(collection, where, as_json)
            return
        if method:
            collection.remove_method(method)
        removed = 0 if method else collection.remove(keys or None, where=where or None, everything=everything)
    if as_json:
        show_json({"removed": removed})
    else:
        show(f"removed {method or counted(removed, 'image')}")


@click.command()
@click.argument("old")
@click.argument("new")
@index_option
@json_option
def relocate(old: str, new: str, folder: Path | None, as_json: bool) -> None:
    """Point the images of a folder or a container at its new place, without extracting anything.

    \b
    Examples:
      lookalike relocate /media/disk/photos /mnt/archive/photos
      lookalike relocate /data/photos s3://bucket/photos
    """
    with open_collection(folder) as collection:
        moved = collection.relocate(old, new)
    if as_json:
        show_json({"moved": moved})
    else:
        show(f"moved {counted(moved, 'image')}")


def _show_matching(collection: "Collection", where: tuple[str, ...], as_json: bool) -> None:
    with collection.reading() as reading:
        keys = [item.key for item in reading.items(reading.ids(where))]
    if as_json:
        show_json({"removed": 0, "keys": keys})
    else:
        for key in keys:
            show(key)
        say(f"would remove {len(keys):,} of {counted(len(collection), 'image')}")


def _describe_method(method: "MethodInfo") -> str:
    recall = method.estimated_recall
    facts = [
        "exact search" if recall is None else f"estimated recall@10 {recall:.3f}",
        method.fitted_on and f"fitted at {counted(method.fitted_on, 'image')}",
        method.retrain_due and "`lookalike retrain` is due",
        method.lacking and f"{counted(method.lacking, 'image')} to extract with `lookalike index`",
    ]
    return f"{method.label} ({'; '.join(fact for fact in facts if fact)})"


def _describe_folder(folder: "FolderInfo") -> str:
    facts = [
        counted(folder.images, "image"),
        "" if folder.online else "offline",
        f"excluding {', '.join(folder.exclude)}" if folder.exclude else "",
    ]
    return f"{folder.path} ({'; '.join(filter(None, facts))})"
