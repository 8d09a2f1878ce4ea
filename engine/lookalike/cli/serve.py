"""`lookalike serve`."""

from typing import Annotated

import typer

from lookalike.cli.options import IndexOption, open_collection


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8765,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback it needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="LOOKALIKE_TOKEN",
            metavar="SECRET",
            help="What clients must send. Prefer the variable: other users can see a command line.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A further name of this server, such as a proxy's. Repeatable."),
    ] = None,
    cache_size: Annotated[
        int, typer.Option(min=0, metavar="MB", help="Disk space for thumbnails. 0 keeps none.")
    ] = 500,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    folder: IndexOption = None,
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
            allow_hosts=allow_host or (),
            cache_bytes=cache_size * 10**6,
            open_browser=open_browser,
        )
