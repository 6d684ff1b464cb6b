"""What a worker keeps from one task to the next: the model, the scan, and the surfaces fitted to that scan."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from vertebra_mrf.geometry.volume import Volume

if TYPE_CHECKING:
    from vertebra_mrf.methods.model import Model


T = TypeVar("T")


class Memory:
    def __init__(self) -> None:
        self.hold(None)

    def hold(self, volume: Volume | None) -> None:
        self.volume = volume
        self._fitted: tuple[object, Any] = None, None

    def keep(self, volume: Volume, key: object, fitted: T) -> T:
        """Only a fit to the scan that is held is kept. `key` is what else it depends on."""
        if volume is self.volume:
            self._fitted = key, fitted
        return fitted

    def recall(self, volume: Volume, key: object) -> Any:
        isSame = self._fitted[0] is key or (isinstance(key, tuple) and self._fitted[0] == key)
        return self._fitted[1] if volume is self.volume and isSame else None


MEMORY = Memory()


def modelAt(path: str | None) -> "Model":
    """The model stays loaded while its file is unchanged. No path is the bundled one."""
    return _load(path or None, Path(path).stat().st_mtime_ns if path and Path(path).is_file() else 0)


@lru_cache(maxsize=2)
def _load(path: str | None, modified: int) -> "Model":
    from vertebra_mrf.methods.model import load_model

    return load_model(path)
