"""LMDB's write lock on macOS and the BSDs: a POSIX semaphore, which a killed writer never gives back."""

import ctypes
import re
from typing import IO

# The table of readers starts with two 32-bit numbers, and names the semaphores in its first two cache lines.
_HEADER_BYTES = 128
_NAME = re.compile(rb"/MDBw[!-~]{10}(?=\0)")


def semaphore_name(readers_file: IO[bytes]) -> bytes | None:
    """None where LMDB has a lock that ends with its process. Call it once LMDB has opened the file."""
    found = _NAME.search(readers_file.read(_HEADER_BYTES))
    return found[0] if found else None


def free(name: bytes) -> None:
    """Only for a caller who knows, from a lock of its own, that no live process is writing."""
    libc = ctypes.CDLL(None)
    libc.sem_open.restype = ctypes.c_void_p
    semaphore = ctypes.c_void_p(libc.sem_open(name, 0))
    if semaphore.value in (None, ctypes.c_void_p(-1).value):  # SEM_FAILED differs between systems
        raise OSError(f"cannot open LMDB's semaphore {name.decode()}")
    libc.sem_trywait(semaphore)  # it is taken now, by us or by the dead
    libc.sem_post(semaphore)
    libc.sem_close(semaphore)
