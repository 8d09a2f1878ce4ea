"""`lookalike compact`."""

from pathlib import Path

import click

from lookalike.cli.options import index_option, json_option, open_collection
from lookalike.cli.output import show, show_json
from lookalike.render.text import byte_size


@click.command()
@click.option("--forget-vanished", is_flag=True, help="Also erase what is kept of files that have vanished.")
@index_option
@json_option
def compact(forget_vanished: bool, folder: Path | None, as_json: bool) -> None:
    """Erase every trace of removed images, and give back their disk space.

    \b
    Example:
      lookalike remove ~/Pictures/private
      lookalike compact
    """
    with open_collection(folder) as collection:
        collection.compact(forget_vanished=forget_vanished)
        size = collection.info().disk_bytes
    if as_json:
        show_json({"disk_bytes": size})
    else:
        show(f"the index now takes {byte_size(size)}")
