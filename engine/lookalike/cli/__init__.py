"""The `lookalike` command: a thin layer over `Collection`."""

import gc
import logging
import sys

import click

from lookalike.cli import (
    aside,
    backup,
    compact,
    demo,
    duplicates,
    evaluate,
    handover,
    index,
    maintain,
    metadata,
    search,
    serve,
)
from lookalike.cli.output import MessageHandler, say
from lookalike.cli.wildcards import expanded
from lookalike.errors import InvalidInputError, LookalikeError


@click.group(
    commands=[
        demo.demo,
        index.index,
        search.search,
        search.neighbours,
        duplicates.duplicates,
        aside.restore,
        evaluate.evaluate,
        serve.serve,
        maintain.info,
        maintain.check,
        metadata.metadata,
        handover.hand_over,
        maintain.remove,
        compact.compact,
        backup.backup,
        maintain.relocate,
        index.retrain,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="lookalike", prog_name="lookalike")
def app() -> None:
    """Find images by their content.

    \b
    Examples:
      lookalike demo
      lookalike index ~/Pictures
      lookalike search photo.jpg --sheet hits.png
    """


def main() -> None:
    gc.set_threshold(50_000)  # at its default, the collector walks the modules many times as they load
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = logging.getLogger("lookalike")
    log.handlers = [MessageHandler()]
    log.setLevel(logging.INFO)
    try:
        app(list(expanded(app, sys.argv[1:])) if sys.platform == "win32" else None, prog_name="lookalike")
    except (LookalikeError, OSError) as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, InvalidInputError) else 1)
    finally:
        gc.freeze()  # or the interpreter spends a tenth of a search's time collecting modules on its way out
