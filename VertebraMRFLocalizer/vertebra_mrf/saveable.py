"""The `save` method of every result."""

import os
from typing import Any

import vertebra_mrf


class Saveable:
    def save(
        self: Any,
        path: str | os.PathLike[str],
        *,
        image: Any = None,
        series: str | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write this result in the format of the path's suffix."""
        vertebra_mrf.save(
            self, path, image=image, series=series, overwrite=overwrite
        )  # the formats lie above the results
