"""A disk that is full, as the operating system itself reports it."""

from contextlib import contextmanager

import pytest


@contextmanager
def full_disk(room_bytes):
    """No file can grow beyond `room_bytes`, as under `ulimit -f`."""
    resource = pytest.importorskip("resource")
    old = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, old[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, old)
