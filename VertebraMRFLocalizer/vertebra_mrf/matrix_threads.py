"""Keeping numpy's matrix library to one thread while we work. Its own only compete with ours, and spin when idle."""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

_lock = threading.Lock()
_before: list[int] = []  # for each caller that is at work, the count that it found


@contextmanager
def one_matrix_thread() -> Iterator[None]:
    """Also a decorator. The user's setting is back once the last of several callers has finished."""
    get_count, set_count = _openblas()
    with _lock:
        _before.append(get_count())
        set_count(1)
    try:
        yield
    finally:
        with _lock:
            set_count(_before.pop())


@cache
def _openblas() -> tuple[Callable[[], int], Callable[[int], object]]:
    """The switches of the OpenBLAS in numpy's wheels. Any other library is left as it is."""
    site = Path(np.__file__).parents[1]
    for path in (*site.glob("numpy.libs/*scipy_openblas64_*"), *site.glob("numpy/.dylibs/*scipy_openblas64_*")):
        library = ctypes.CDLL(str(path))
        return library.scipy_openblas_get_num_threads64_, library.scipy_openblas_set_num_threads64_
    return lambda: 1, lambda count: None
