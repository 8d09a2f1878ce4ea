"""Listening on a port."""

import ctypes
import logging
import os
import platform
import socket
import webbrowser
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn

from lookalike import Collection, Shards
from lookalike.errors import LookalikeError
from lookalike.render.text import counted
from lookalike.render.thumbnails import DEFAULT_BYTES, ThumbnailCache
from lookalike.web.access import Access, is_loopback
from lookalike.web.app import create_app

log = logging.getLogger(__name__)

_CONNECTIONS = 512  # past this many, Uvicorn answers 503
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def serve(
    collection: Collection | Shards,
    host: str = "127.0.0.1",
    port: int = 8765,
    *,
    token: str | None = None,
    read_token: str | None = None,
    write: bool = False,
    workers: int | None = None,
    allow_hosts: Iterable[str] = (),
    cache_bytes: int = DEFAULT_BYTES,
    originals: bool = False,
    set_aside: str | Path | None = None,
    keep_in: Sequence[str | Path] = (),
    open_browser: bool = False,
) -> None:
    """Serve the page and the API until interrupted. Port 0 takes any that is free."""
    access = access_for(host, token, allow_hosts, read_token, write)
    _release_large_blocks()
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # the client is told of a bad form
    config = uvicorn.Config(
        create_app(
            collection,
            access,
            ThumbnailCache(limit=cache_bytes),
            originals=originals,
            set_aside=set_aside,
            keep_in=keep_in,
            workers=workers,
        ),
        http="h11",  # it bounds the size of a request's head
        ws="none",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=_CONNECTIONS,
        timeout_graceful_shutdown=2,
        log_level="warning",
        access_log=False,
    )
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        url = _url(host, listener.getsockname()[1])
        log.info(f"serving {counted(len(collection), 'image')} at {url} (Ctrl-C stops)")
        if open_browser:
            webbrowser.open(url)
        uvicorn.Server(config).run([listener])


def access_for(
    host: str,
    token: str | None,
    allow_hosts: Iterable[str] = (),
    read_token: str | None = None,
    write: bool = False,
) -> Access:
    own = [] if is_loopback(host) else [host or "0.0.0.0", *([socket.gethostname()] if token else [])]
    return Access(token, frozenset(name.lower() for name in (*own, *allow_hosts)), read_token, write)


def _release_large_blocks() -> None:
    """Each commit of a build replaces large arrays. Left alone, glibc keeps the peak of every thread."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        mallopt(_M_TRIM_THRESHOLD, 8 << 20)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the host is unknown"
        raise LookalikeError(
            f"cannot listen on port {port} of {host}: {cause}. Choose another with --port or --host"
        ) from error
    # asyncio sets this only on sockets that it made. Without it every answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    if host in ("", "0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
