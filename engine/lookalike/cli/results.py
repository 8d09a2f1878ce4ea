"""Hits as a table, as JSON or as CSV. Those of several queries are printed as they come."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias

from lookalike.cli.output import say, show, show_json, show_table
from lookalike.render.spreadsheet import csv_lines
from lookalike.render.text import json_value, place_in_file

if TYPE_CHECKING:
    from lookalike import Hit, Hits

Results: TypeAlias = Iterable[tuple[str, "Hits"]]  # each with the name of its query

_COLUMNS = ("query", "rank", "key", "distance", "id", "verified", "box", "time", "page")


def show_hits(hits: Hits, as_json: bool = False) -> None:
    if as_json:
        show_json([hit.to_json() for hit in hits])
    elif hits:
        show_table([(str(hit.rank), f"{hit.distance:.4f}", hit.key, _aside(hit)) for hit in hits], ">><<")
    else:
        say("no matches")


def show_results(results: Results, as_json: bool) -> None:
    if as_json:
        _show_as_json(results)
        return
    for query, hits in results:
        show(f"{query}:" if hits else f"{query}: no matches")
        if hits:
            show_hits(hits)
        show()


def show_csv(results: Results, fields: Sequence[str]) -> None:
    """A row for each hit, with a column for each of these metadata fields."""
    names = [f"metadata.{name}" if name in _COLUMNS else name for name in fields]
    rows = (
        [
            query,
            *hit,
            hit.verified,
            _box(hit),
            hit.time,
            hit.page,
            *(_cell(hit.metadata.get(name)) for name in fields),
        ]
        for query, hits in results
        for hit in hits
    )
    # As bytes, or Windows would choose another encoding, and double the ends of lines.
    sys.stdout.buffer.writelines(line.encode() for line in csv_lines([*_COLUMNS, *names], rows))
    sys.stdout.buffer.flush()


def _show_as_json(results: Results) -> None:
    """One list, with a line for each query."""
    before = "["
    for query, hits in results:
        print(before, json.dumps({"query": query, "hits": [hit.to_json() for hit in hits]}), sep="\n", end="")
        before = ","
    print("[]" if before == "[" else "\n]")


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    return value if isinstance(value, Decimal) and value.is_finite() else json_value(value)


def _aside(hit: Hit) -> str:
    return f"{place_in_file(hit.time, hit.page)}  {f'verified at {_box(hit)}' if hit.box else ''}".strip()


def _box(hit: Hit) -> str:
    """As `--region` takes it."""
    return ",".join(map(str, hit.box or ()))
