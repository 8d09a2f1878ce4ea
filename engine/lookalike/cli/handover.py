"""`lookalike hand-over`."""

from pathlib import Path

import click

import lookalike
from lookalike.cli.output import show
from lookalike.render.text import counted


@click.command("hand-over")
@click.argument("shards", nargs=-1, required=True, type=Path, metavar="SHARD...")
@click.option("--scheduler", metavar="ADDRESS", help="The shards are on this Dask scheduler's workers.")
def hand_over(shards: tuple[Path, ...], scheduler: str | None) -> None:
    """Give files that have moved to another shard their metadata.

    Run it after the shards have been rescanned. It can be repeated.

    \b
    Examples:
      lookalike hand-over 0.index 1.index
    """
    with lookalike.Shards.open(shards, scheduler) as opened:
        show(f"handed over the metadata of {counted(opened.hand_over(), 'image')}")
