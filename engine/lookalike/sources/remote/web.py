"""Files on a web server, and the folders for which it shows a page of links."""

import errno
from collections.abc import Iterator
from contextlib import suppress
from io import UnsupportedOperation
from typing import Any
from urllib.parse import unquote

from fsspec.asyn import sync

from lookalike.sources.keys import as_folder
from lookalike.sources.remote.objects import RemoteFiles, described
from lookalike.sources.remote.requests import overlapped
from lookalike.sources.source import Listed, Span

MAX_DEPTH = 16  # a server can make up folders without end
# From a server that ignores ranges, or gives no size, a file is fetched whole for each read.
MAX_WHOLE_BYTES = 64 << 20
_SECONDS_OF_SILENCE = 30


class WebFiles(RemoteFiles):
    def __init__(self) -> None:
        super().__init__(simple_links=False, client_kwargs=client_options())

    def entries(self, folder: str) -> Iterator[Listed]:
        folders = [(as_folder(folder), 0)]
        while folders:
            page, depth = folders.pop()
            if depth > MAX_DEPTH:
                raise OSError(errno.ELOOP, f"its folders are more than {MAX_DEPTH} deep")
            links = self._links(page)
            yield from filter(None, overlapped(self._if_there, [link for link in links if link[-1] != "/"]))
            folders += [(link, depth + 1) for link in reversed(links) if link[-1] == "/"]

    def stat(self, key: str) -> Listed:
        info = self._server(key).request(self._locate(key)[0].info, key)
        if info.get("mimetype") == "text/html":
            raise IsADirectoryError(errno.EISDIR, "it is a page")
        if not info.get("size"):
            info["size"] = len(self.read_span(key, (0, MAX_WHOLE_BYTES)))
        return described(key, info)

    def is_folder(self, place: str) -> bool:
        try:
            return super().is_folder(place)
        except FileNotFoundError:  # not every server leads from a folder's name to its page
            return super().is_folder(as_folder(place))

    def names(self, folder: str) -> list[str]:
        raise OSError(errno.ENOTSUP, "a web server need not show all its files")

    def read_span(self, key: str, span: Span) -> bytes:
        file_system = self._locate(key)[0]
        return bytes(self._server(key).request(sync, file_system.loop, fetch_span, file_system, key, *span))

    def is_online(self, folder: str) -> bool:
        with suppress(OSError):
            return bool(self._links(as_folder(folder)))
        return False

    def _links(self, page: str) -> list[str]:
        """Only those to what is directly in the folder, so that a page cannot lead anywhere else."""
        links = self._server(page).request(self._locate(page)[0].ls, page, detail=False)
        names = {link.removeprefix(page).removeprefix("./") for link in links if link.startswith(page)}
        return [page + name for name in sorted(names) if _is_plain_name(name.removesuffix("/"))]

    def _if_there(self, link: str) -> Listed | None:
        with suppress(FileNotFoundError, IsADirectoryError):
            return self.stat(link)
        return None


def client_options() -> dict[str, Any]:
    from aiohttp import ClientTimeout

    timeout = ClientTimeout(sock_connect=_SECONDS_OF_SILENCE, sock_read=_SECONDS_OF_SILENCE)
    # With `trust_env`, aiohttp takes passwords from ~/.netrc and proxies from the environment.
    return {"trust_env": True, "timeout": timeout}


def _is_plain_name(name: str) -> bool:
    return unquote(name) not in ("", ".", "..") and not set(name) & set("?#") and "/" not in unquote(name)


async def fetch_span(file_system: Any, url: str, offset: int, length: int) -> bytes:
    """fsspec would take the whole file, from a server that ignores ranges, for the part that was wanted."""
    headers = {"Range": f"bytes={offset}-{offset + length - 1}", "Accept-Encoding": "identity"}
    headers |= file_system.kwargs.get("headers", {})
    async with (await file_system.set_session()).get(
        file_system.encode_url(url), headers=headers
    ) as response:
        if response.status == 416:  # it starts past the end
            return b""
        response.raise_for_status()
        if (skipped := 0 if response.status == 206 else offset) > MAX_WHOLE_BYTES:
            raise UnsupportedOperation(errno.ENOTSUP, "the server cannot send a part of so large a file")
        content = bytearray()
        while len(content) < skipped + length and (chunk := await response.content.readany()):
            content += chunk
        return bytes(content[skipped : skipped + length])
