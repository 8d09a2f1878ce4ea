"""`lookalike backup`."""

from pathlib import Path

import click

from lookalike.cli.options import index_option, json_option, open_collection
from lookalike.cli.output import show, show_json
from lookalike.render.text import counted


@click.command()
@click.argument("destination", metavar="DIR")
@index_option
@json_option
def backup(destination: str, folder: Path | None, as_json: bool) -> None:
    """Copy the index to a new folder, also while it is being written to.

    The copy is an index itself: to restore it, name it with --index, or move it into place.

    \b
    Example:
      lookalike backup /mnt/backups/photos-2027-01.index
    """
    with open_collection(folder) as collection:
        images = collection.backup(destination)
    if as_json:
        show_json({"images": images})
    else:
        show(f"backed up {counted(images, 'image')} to {destination}")
