"""Named vertebral landmarks from CT. For research, not diagnosis."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `vertebra-mrf --help` loads no numerical library.
_PUBLIC = {
    "InputError": "errors",
    "Landmark": "landmarks",
    "Localization": "landmarks",
    "Vertebra": "landmarks",
    "Model": "model",
    "load_model": "model",
    "localize": "localizing",
    "refit": "localizing",
    "rename": "renaming",
    "train": "training.presets",
    "evaluate": "evaluation.run",
    "segment": "segmenting",
    "measure": "measuring",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)
