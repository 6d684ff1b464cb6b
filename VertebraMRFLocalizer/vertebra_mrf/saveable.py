"""The `save` method of every result."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal

import vertebra_mrf  # the formats lie above the results, so they are reached only when called

if TYPE_CHECKING:
    import SimpleITK as sitk


class Saveable:
    def save(
        self: Any,
        path: str | os.PathLike[str],
        *,
        what: Literal["masks", "parts", "meshes"] = "masks",
        image: str | os.PathLike[str] | sitk.Image | vertebra_mrf.Volume | None = None,
        series: str | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write this result in the format that the path's suffix names, as `vertebra_mrf.save` describes."""
        vertebra_mrf.save(self, path, what=what, image=image, series=series, overwrite=overwrite)
