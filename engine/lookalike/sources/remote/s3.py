"""S3, and the many stores that speak its protocol."""

from collections.abc import Iterator
from typing import Any

import fsspec
from fsspec.asyn import sync

from lookalike.sources.keys import root_of
from lookalike.sources.remote.objects import RemoteFiles, described
from lookalike.sources.remote.requests import AT_ONCE
from lookalike.sources.remote.web import client_options, fetch_span
from lookalike.sources.source import Listed, Span

PAGE = 1000
_SIGNED_SECONDS = 300


class S3Objects(RemoteFiles):
    def __init__(self) -> None:
        # `Server` repeats what fails. Left on, the two libraries' own attempts would multiply with those.
        defaults = {"max_pool_connections": AT_ONCE, "retries": {"total_max_attempts": 1}}
        defaults |= {"signature_version": "s3v4"}
        super().__init__(config_kwargs=defaults | fsspec.config.conf.get("s3", {}).get("config_kwargs", {}))
        options = client_options() | {"auto_decompress": False}
        self._web = fsspec.filesystem("http", encoded=True, client_kwargs=options, skip_instance_cache=True)
        self._fussy: set[str] = set()  # buckets that answer the library, but not a signed address

    def entries(self, folder: str) -> Iterator[Listed]:
        """A page at a time, at any depth: fsspec would hold the whole list, or ask for each folder."""
        file_system, path = self._locate(folder)
        bucket, _, prefix = path.partition("/")
        query = {"Bucket": bucket, "Prefix": prefix and f"{prefix}/", "MaxKeys": PAGE}
        while True:
            page = self._server(folder).request(file_system.call_s3, "list_objects_v2", **query)
            for info in page.get("Contents", ()):
                if not info["Key"].endswith("/"):  # as consoles mark a folder
                    yield described(f"s3://{bucket}/{info['Key']}", info)
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def read_span(self, key: str, span: Span) -> bytes:
        """botocore takes longer over a request than decoding its image does, so it only signs the address."""
        file_system, path = self._locate(key)
        if (bucket := root_of(key)) not in self._fussy:
            try:
                content: bytes = self._server(key).request(
                    sync, file_system.loop, self._fetch, file_system, path, span
                )
                return content
            except FileNotFoundError:
                raise
            except OSError:  # it may need what only the library knows, such as its region or a certificate
                pass
        content = super().read_span(key, span)
        self._fussy.add(bucket)
        return content

    async def _fetch(self, file_system: Any, path: str, span: Span) -> bytes:
        bucket, _, name = path.partition("/")
        await file_system.set_session()
        client = await file_system.get_s3(bucket)
        url = await client.generate_presigned_url(
            "get_object", {"Bucket": bucket, "Key": name}, _SIGNED_SECONDS
        )
        return await fetch_span(self._web, url, *span)

    def _locate(self, key: str) -> tuple[Any, str]:
        file_system, path = super()._locate(key)
        file_system.retries = 1
        return file_system, path
