"""A Dask cluster as the executor of a build."""

import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from lookalike.errors import InvalidInputError, LookalikeError, MissingExtraError

_WAIT_SECONDS = 15


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the scheduler's workers, and how many threads they have."""
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingExtraError("a build on a cluster", "dask") from error
    try:
        client = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InvalidInputError(
            f"'{address}' is not the address of a scheduler, such as tcp://HOST:8786"
        ) from error
    except OSError as error:
        raise LookalikeError(f"no Dask scheduler answers at {address}") from error
    logging.getLogger("distributed.client").setLevel(
        logging.CRITICAL
    )  # a build says it once, in its own words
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
