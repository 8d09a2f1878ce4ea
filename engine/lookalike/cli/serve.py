"""`lookalike serve`."""

from pathlib import Path

import click

from lookalike.cli.options import index_option, open_collection


@click.command()
@click.option(
    "--port",
    type=click.IntRange(min=0, max=65535),
    default=8765,
    show_default=True,
    metavar="N",
    help="0 takes any free port.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen. Beyond loopback it needs a token.",
)
@click.option(
    "--token",
    envvar="LOOKALIKE_TOKEN",
    metavar="SECRET",
    help="What clients must send. Prefer the variable: other users can see a command line.",
)
@click.option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="A further name of this server, such as a proxy's. Repeatable.",
)
@click.option(
    "--cache-size",
    type=click.IntRange(min=0),
    default=500,
    show_default=True,
    metavar="MB",
    help="Disk space for thumbnails. 0 keeps none.",
)
@click.option(
    "--originals", is_flag=True, help="Let clients play and download the files themselves, with their EXIF."
)
@click.option("--open", "open_browser", is_flag=True, help="Open the page in a browser.")
@index_option
def serve(
    port: int,
    host: str,
    token: str | None,
    allow_host: tuple[str, ...],
    cache_size: int,
    originals: bool,
    open_browser: bool,
    folder: Path | None,
) -> None:
    """Search by eye in a web page, or over HTTP. Needs the extra `web`.

    \b
    Examples:
      lookalike serve --open
      LOOKALIKE_TOKEN=$(cat token.txt) lookalike serve --host 0.0.0.0
    """
    from lookalike import web

    with open_collection(folder) as collection:
        web.serve(
            collection,
            host,
            port,
            token=token,
            allow_hosts=allow_host,
            cache_bytes=cache_size * 10**6,
            originals=originals,
            open_browser=open_browser,
        )
