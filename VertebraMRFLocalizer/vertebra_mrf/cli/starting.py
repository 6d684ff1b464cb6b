"""Starting a command quickly: its scan is inflated and read while the code and the model load."""

import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from vertebra_mrf.files.inflating import inflating_ahead

if TYPE_CHECKING:
    from vertebra_mrf.methods.model import Model


@contextmanager
def head_start(source: str) -> Iterator[None]:
    """Round a whole command, given the name of what it reads first."""
    with inflating_ahead(source):
        if source.lower().endswith((".nii", ".nii.gz")) and "pydicom" not in sys.modules:
            # nibabel would load it for a header extension that we never read, and so take three times as long.
            sys.modules["pydicom"] = None  # type: ignore[assignment]
            with suppress(ImportError):
                import_module("nibabel")
            del sys.modules["pydicom"]
        yield


@contextmanager
def model_meanwhile(path: str | None, *modules: str) -> Iterator["Future[Model]"]:
    """Load a model and import modules on another thread. Reading a scan mostly waits, and leaves Python free."""

    def prepare() -> "Model":
        from vertebra_mrf.methods.model import load_model

        for module in modules:
            import_module(f"vertebra_mrf.{module}")
        return load_model(path)

    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(prepare)
