"""`lookalike metadata`."""

from pathlib import Path

import click

from lookalike.cli.options import index_option, json_option, open_collection
from lookalike.cli.output import say, show, show_json
from lookalike.errors import InvalidInputError
from lookalike.render.text import counted


@click.command()
@click.argument("table", type=Path, metavar="FILE.csv")
@click.option(
    "--key-column", metavar="NAME", help="The column that names the images. By default it is found."
)
@click.option(
    "--type",
    "types",
    multiple=True,
    metavar="COLUMN=TYPE",
    help="Read it as text, list, flag, number, comma-number, date, day-first or month-first. Repeatable.",
)
@click.option("--skip-unknown", is_flag=True, help="Pass over the rows of images that are not in the index.")
@index_option
@json_option
def metadata(
    table: Path,
    key_column: str | None,
    types: tuple[str, ...],
    skip_unknown: bool,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Set metadata from a CSV file: a column of images, and one for each field.

    All of it is set, or none. An empty cell leaves its field as it is.

    \b
    Examples:
      lookalike metadata products.csv
      lookalike metadata products.csv --key-column sku --type tags=list --type zip=text
    """
    if flawed := [given for given in types if "=" not in given]:
        raise InvalidInputError(f"--type takes a column and a type, as in zip=text, not '{flawed[0]}'")
    forms = {name.strip(): form.strip() for name, _, form in (given.rpartition("=") for given in types)}
    with open_collection(folder) as collection:
        done = collection.import_metadata(
            table, key_column=key_column, types=forms, skip_unknown=skip_unknown
        )
    if done.skipped:
        say(f"skipped {counted(len(done.skipped), 'row')} of no indexed image, such as {done.skipped[0]!r}")
    if as_json:
        show_json(done._asdict())
    else:
        fields = ", ".join(f"{name} ({kind})" for name, kind in done.fields.items())
        show(f"set {fields or 'no field'} of {counted(done.images, 'image')}")
