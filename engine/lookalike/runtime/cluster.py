"""Reaching a Dask cluster, and using it as the executor of a build."""

import logging
import os
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from lookalike.errors import InvalidInputError, LookalikeError, MissingExtraError
from lookalike_indexes import LOCK_FILE

_WAIT_SECONDS = 15


def connect(address: str, purpose: str, seconds: float = _WAIT_SECONDS, **options: Any) -> Any:
    """A client that is nobody's default."""
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingExtraError(purpose, "dask") from error
    try:
        client = Client(address, timeout=seconds, set_as_default=False, **options)
    except ValueError as error:
        raise InvalidInputError(
            f"'{address}' is not the address of a scheduler, such as tcp://HOST:8786"
        ) from error
    except OSError as error:
        raise LookalikeError(f"no Dask scheduler answers at {address}") from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we say it once, in our own words
    return client


def first_with_index(paths: Iterable[str]) -> str | None:
    """For a worker's event loop, which must not wait for the imports of a search."""
    folders = (os.path.abspath(os.path.expanduser(path)) for path in paths)
    return next((folder for folder in folders if os.path.isfile(os.path.join(folder, LOCK_FILE))), None)


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the scheduler's workers, and how many threads they have."""
    client = connect(address, "a build on a cluster")
    with warnings.catch_warnings(), client:
        warnings.filterwarnings("ignore", "Sending large graph")  # models and samples have to travel
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError as error:
            raise LookalikeError(
                f"the scheduler at {address} has no workers. Start some with: dask worker"
            ) from error
        # Not pure: the same call reads a file that may have changed since.
        yield client.get_executor(pure=False), sum(client.nthreads().values())
