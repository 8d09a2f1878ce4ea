"""The `lookalike` command: a thin layer over `Collection`."""

import logging
import sys

import typer

from lookalike.cli import demo, duplicates, evaluate, index, maintain, search, serve
from lookalike.cli.output import MessageHandler, say
from lookalike.errors import InvalidInputError, LookalikeError

app = typer.Typer(
    name="lookalike",
    help="""Find images by their content.

    \b
    Examples:
      lookalike demo
      lookalike index ~/Pictures
      lookalike search photo.jpg --sheet hits.png
    """,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    index.index,
    search.search,
    duplicates.duplicates,
    evaluate.evaluate,
    serve.serve,
    maintain.info,
    maintain.check,
    maintain.remove,
    maintain.relocate,
    index.retrain,
):
    app.command()(command)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = logging.getLogger("lookalike")
    log.handlers = [MessageHandler()]
    log.setLevel(logging.INFO)
    try:
        app()
    except (LookalikeError, OSError) as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, InvalidInputError) else 1)
