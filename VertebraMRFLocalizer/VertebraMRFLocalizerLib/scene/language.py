"""Slicer's translation, for the layers that also run without the application."""

from collections.abc import Callable

_: Callable[[str], str]
try:
    from slicer.i18n import tr

    _ = tr
except ImportError:
    _ = str
