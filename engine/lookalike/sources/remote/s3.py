"""S3, and the many stores that speak its protocol."""

from collections.abc import Iterator
from typing import Any

import fsspec

from lookalike.sources.remote.objects import RemoteFiles, described
from lookalike.sources.remote.requests import AT_ONCE, request
from lookalike.sources.source import Listed

PAGE = 1000


class S3Objects(RemoteFiles):
    def __init__(self) -> None:
        # `request` repeats what fails. Left on, the two libraries' own attempts would multiply with those.
        defaults = {"max_pool_connections": AT_ONCE, "retries": {"total_max_attempts": 1}}
        super().__init__(config_kwargs=defaults | fsspec.config.conf.get("s3", {}).get("config_kwargs", {}))

    def entries(self, folder: str) -> Iterator[Listed]:
        """A page at a time, at any depth: fsspec would hold the whole list, or ask for each folder."""
        file_system, path = self._locate(folder)
        bucket, _, prefix = path.partition("/")
        query = {"Bucket": bucket, "Prefix": prefix and f"{prefix}/", "MaxKeys": PAGE}
        while True:
            page = request(file_system.call_s3, "list_objects_v2", **query)
            for info in page.get("Contents", ()):
                if not info["Key"].endswith("/"):  # as consoles mark a folder
                    yield described(f"s3://{bucket}/{info['Key']}", info)
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def _locate(self, key: str) -> tuple[Any, str]:
        file_system, path = super()._locate(key)
        file_system.retries = 1
        return file_system, path
