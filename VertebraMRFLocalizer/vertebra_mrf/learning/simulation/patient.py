"""A labelled scan, and what has been done to it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.landmarks import Vertebra, as_point
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.shrinking import shrink
from vertebra_mrf.geometry.volume import AIR_HU, Volume, box_corners
from vertebra_mrf.learning.simulation.grids import labels_on, upright

_CROP_BELOW_LPS_MM = (75.0, 55.0, 35.0)
_CROP_ABOVE_LPS_MM = (75.0, 90.0, 35.0)
_CROP_STEP_MM = 1.0

PointMap = Callable[[np.ndarray], np.ndarray]
"""(n, 3) points in LPS to where they go."""


@dataclass(frozen=True)
class Finding:
    """One simulated change. `level` is `""` for the whole scan; docs/simulation.md gives each kind's `value`."""

    kind: str
    level: str
    value: float


@dataclass(frozen=True)
class Patient:
    """A scan with its true vertebrae from head to foot and, if known, their label map in VerSe's ids."""

    volume: Volume
    vertebrae: tuple[Vertebra, ...]
    mask: Volume | None = None
    findings: tuple[Finding, ...] = ()

    def around(self, levels: Iterable[str]) -> "Patient":
        """The box round those vertebrae, at 1 mm or the scan's own coarser step."""
        wanted = {levels} if isinstance(levels, str) else set(levels)
        centres = [c for v in self.vertebrae if v.level in wanted and (c := v.centre_lps) is not None]
        if not centres:
            raise InputError(f"The scan has no landmarks at {', '.join(sorted(wanted))}; choose levels that it has.")
        box = box_corners(np.min(centres, axis=0) - _CROP_BELOW_LPS_MM, np.max(centres, axis=0) + _CROP_ABOVE_LPS_MM)
        volume = shrink(upright(self.volume).crop(box, 0), _CROP_STEP_MM, value_range=(AIR_HU, np.inf))
        return self.on_grid(volume)

    def prepared(self) -> "Patient":
        """As the kinds need it: upright float32 voxels without padding below air, and the mask on the same grid."""
        volume = upright(self.volume)
        voxels = np.ascontiguousarray(volume.voxels_kji, np.float32)
        if voxels.min() < AIR_HU:
            voxels = np.maximum(voxels, AIR_HU)
        volume = Volume(voxels, volume.ijk_to_lps)
        return replace(self, volume=volume, mask=labels_on(volume, self.mask and upright(self.mask)))

    def on_grid(self, volume: Volume) -> "Patient":
        """With other voxels of the same anatomy."""
        return replace(self, volume=volume, mask=labels_on(volume, self.mask)).seen_in(volume.contains)

    def with_voxels(self, voxels_kji: np.ndarray) -> "Patient":
        return replace(self, volume=Volume(voxels_kji, self.volume.ijk_to_lps))

    def with_findings(self, *findings: Finding) -> "Patient":
        return replace(self, findings=(*self.findings, *findings))

    def with_point(self, level: str, code: str, position_lps: np.ndarray | None) -> "Patient":
        """With one landmark moved or missing. A vertebra that has no such point gains none."""
        position = None if position_lps is None else as_point(position_lps)

        def changed(vertebra: Vertebra) -> Vertebra:
            marks = (
                replace(mark, position_lps=position) if mark.code == code and mark.position_lps else mark
                for mark in vertebra.landmarks
            )
            return replace(vertebra, landmarks=tuple(marks))

        return replace(self, vertebrae=tuple(changed(v) if v.level == level else v for v in self.vertebrae))

    def without_points(self, is_gone: Callable[[np.ndarray], np.ndarray]) -> "Patient":
        """With the landmarks missing for whose (n, 3) positions `is_gone` holds."""
        vertebrae = []
        for vertebra in self.vertebrae:
            points = vertebra.points_lps
            gone = dict(zip(points, is_gone(np.reshape(list(points.values()), (-1, 3))), strict=True))
            marks = (replace(m, position_lps=None) if gone.get(m.code) else m for m in vertebra.landmarks)
            vertebrae.append(replace(vertebra, landmarks=tuple(marks)))
        return replace(self, vertebrae=tuple(vertebrae))

    def seen_in(self, in_view: Callable[[np.ndarray], np.ndarray]) -> "Patient":
        """Without the vertebrae whose centre is out of view, and with the other points there missing."""

        def stays(vertebra: Vertebra) -> bool:
            centre = vertebra.centre_lps
            return not vertebra.level or (centre is not None and bool(in_view(centre[None])[0]))

        kept = replace(self, vertebrae=tuple(filter(stays, self.vertebrae)))
        return kept.without_points(lambda points: ~in_view(points))

    def levels_with(self, *kinds: str) -> set[str]:
        return {finding.level for finding in self.findings if finding.kind in kinds}
