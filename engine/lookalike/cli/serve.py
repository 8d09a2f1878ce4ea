"""`lookalike serve`."""

import os
from contextlib import suppress
from pathlib import Path

import click

from lookalike.cli.options import index_folder, open_collection, workers_option
from lookalike.errors import IndexExistsError, InvalidInputError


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
    "--read-token",
    envvar="LOOKALIKE_READ_TOKEN",
    metavar="SECRET",
    help="A second token, which may only read.",
)
@click.option("--write", is_flag=True, help="Let clients with the token add, change and remove images.")
@click.option(
    "--method", "-m", multiple=True, metavar="NAME", help="With --write, create the index if there is none."
)
@workers_option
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
@click.option(
    "--set-aside", metavar="DIR", help="Let the page move spare duplicates to this folder, and back."
)
@click.option("--keep-in", multiple=True, metavar="DIR", help="No file in this folder is spare. Repeatable.")
@click.option("--open", "open_browser", is_flag=True, help="Open the page in a browser.")
@click.option(
    "--index",
    "-i",
    "folders",
    type=Path,
    multiple=True,
    metavar="DIR",
    help="The index's folder. By default $LOOKALIKE_INDEX, or one in your data folder. Repeat it for shards.",
)
@click.option("--scheduler", metavar="ADDRESS", help="The shards are on this Dask scheduler's workers.")
def serve(
    port: int,
    host: str,
    token: str | None,
    read_token: str | None,
    write: bool,
    method: tuple[str, ...],
    workers: int | None,
    allow_host: tuple[str, ...],
    cache_size: int,
    originals: bool,
    set_aside: str | None,
    keep_in: tuple[str, ...],
    open_browser: bool,
    folders: tuple[Path, ...],
    scheduler: str | None,
) -> None:
    """Search by eye in a web page, or over HTTP. Needs the extra `web`.

    \b
    Examples:
      lookalike serve --open
      LOOKALIKE_TOKEN=$(cat token.txt) lookalike serve --host 0.0.0.0
      LOOKALIKE_TOKEN=$(cat token.txt) lookalike serve --write --method fisher
      lookalike serve --index 0.index --index 1.index
    """
    from lookalike import Collection, Shards, web

    # Click would split a variable for several folders at each colon or space.
    folders = folders or (
        index_folder(Path(named) if (named := os.environ.get("LOOKALIKE_INDEX")) else None),
    )
    are_shards = len(folders) > 1 or scheduler is not None
    if (method or workers) and not write:
        raise InvalidInputError("--method and --workers belong to --write")
    if method and not are_shards:
        web.Access(token, read_token=read_token, write=write)  # a slip must leave no empty index behind
        with suppress(IndexExistsError):
            Collection.create(folders[0], method).close()
    with Shards.open(folders, scheduler) if are_shards else open_collection(folders[0]) as collection:
        web.serve(
            collection,
            host,
            port,
            token=token,
            read_token=read_token,
            write=write,
            workers=workers,
            allow_hosts=allow_host,
            cache_bytes=cache_size * 10**6,
            originals=originals,
            set_aside=set_aside,
            keep_in=keep_in,
            open_browser=open_browser,
        )
