"""`lookalike restore`, and what it and `duplicates --set-aside` print."""

from __future__ import annotations

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lookalike.cli.options import index_option, json_option, open_collection, workers_option
from lookalike.cli.output import say, show, show_json
from lookalike.render.text import byte_size, counted

if TYPE_CHECKING:
    from lookalike.duplicates import Moves


@click.command()
@click.argument("aside", metavar="DIR")
@workers_option
@index_option
@json_option
def restore(aside: str, workers: int | None, folder: Path | None, as_json: bool) -> None:
    """Put back the files that `duplicates --set-aside DIR` has moved. Nothing is overwritten.

    \b
    Examples:
      lookalike restore ~/spare
    """
    with open_collection(folder) as collection:
        moves = collection.restore(aside, workers=workers)
    _show(moves, "restored", f"restored {_amount(moves)}", as_json)
    for each in moves.left:
        say(f"{each.key}: {each.reason}")
    if moves.left:
        sys.exit(1)


def show_set_aside(moves: Moves, folder: str, as_json: bool) -> None:
    undo = "Deleting that folder frees the space, and `lookalike restore` puts them back"
    summary = f"set aside {_amount(moves)} in {folder}. {undo}" if moves.moved else "nothing was set aside"
    _show(moves, "moved", summary, as_json)
    for each in moves.left:
        say(f"not moved: {each.key}: {each.reason}")
    if moves.has_failures:
        sys.exit(1)


def _show(moves: Moves, verb: str, summary: str, as_json: bool) -> None:
    if as_json:
        show_json(asdict(moves))
    else:
        for file in moves.moved:
            show(f"{verb}  {file.key}")
        show(summary)


def _amount(moves: Moves) -> str:
    return f"{counted(len(moves.moved), 'file')} ({byte_size(moves.size)})"
