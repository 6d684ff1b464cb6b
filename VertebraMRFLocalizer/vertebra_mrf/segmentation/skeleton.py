"""A scan's bones as surfaces, from a CT or from a mask, and the points and findings that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from vertebra_mrf.anatomy.codes import DERIVED_CODES
from vertebra_mrf.anatomy.doubts import Doubt, doubts_about_values
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra, as_point
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.anatomy.parts import FEMUR_IDS
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.canal import Canal, canal_at
from vertebra_mrf.measurements.results import Measurements
from vertebra_mrf.measurements.run import measure_landmarks
from vertebra_mrf.measurements.solid import Solid
from vertebra_mrf.segmentation.bones import Bone, neighbours_of
from vertebra_mrf.segmentation.corners import corners_on_plates
from vertebra_mrf.segmentation.derived_points import derived_points, inside_lamina_lps, solid_round_canal
from vertebra_mrf.segmentation.ends import SACRUM
from vertebra_mrf.segmentation.femoral_heads import femoral_heads

_LEAST_BONE_HU, _MASKED_BONE_HU = 110.0, 500
_BORDER_MM = 1.0


@dataclass(frozen=True, eq=False)
class Skeleton:
    """`bones` were fitted to `mask` if there is one, and else to `ct`. `doubts` are those of their fits, by level."""

    bones: tuple[Bone, ...]
    localization: Localization
    ct: Volume | None
    mask: Volume | None = None
    doubts: Mapping[str, tuple[Doubt, ...]] = field(default_factory=dict)

    @cached_property
    def points(self) -> Localization:
        """The landmarks and the derived points. Those that a person placed or accepted stay as they are."""
        vertebrae = {vertebra.level: vertebra for vertebra in self.localization.vertebrae}
        for bone in self.bones:
            vertebra = vertebrae.get(bone.level, bone.vertebra)
            vertebrae[bone.level] = _with_derived(vertebra, self._derived(bone))
        order = [*LEVELS, ""]
        ordered = sorted(vertebrae.values(), key=lambda vertebra: order.index(vertebra.level))
        return replace(self.localization, vertebrae=tuple(v for v in ordered if v.landmarks))

    @cached_property
    def canals(self) -> dict[str, Canal]:
        centres = {v.level: v.points_lps["CAN"] for v in self.points.vertebrae if "CAN" in v.points_lps}
        canals = {level: canal_at(solid, centres[level]) for level, solid in self._solids.items() if level in centres}
        return {level: canal for level, canal in canals.items() if np.isfinite(canal.radii_mm).all()}

    def measurements(self) -> Measurements:
        return self._measurements

    @cached_property
    def _measurements(self) -> Measurements:
        vertebrae = tuple(
            replace(v, review_reasons=doubts_about_values((*v.review_reasons, *self.doubts.get(v.level, ()))))
            for v in self.points.vertebrae
        )
        return measure_landmarks(replace(self.points, vertebrae=vertebrae), self.ct, self._solids, self.mask)

    @property
    def _source(self) -> Volume:
        source = self.mask or self.ct
        assert source is not None
        return source

    @cached_property
    def _below(self) -> dict[str, Bone]:
        return {upper.level: lower for upper, lower in neighbours_of(self.bones)}

    @cached_property
    def _solids(self) -> dict[str, Solid]:
        return {
            bone.level: replace(
                solid_round_canal(bone, self._below.get(bone.level)), corners_lps=corners_on_plates(bone)
            )
            for bone in self.bones
        }

    def _derived(self, bone: Bone) -> dict[str, np.ndarray]:
        """Beyond the scan a surface is only the model's guess, and so is a lamina where the scan shows none."""
        points, source = derived_points(bone, self._below.get(bone.level)), self._source
        if "CAN" in points:
            lamina = inside_lamina_lps(bone)
            values = sample(source.crop(lamina, 1), lamina, outside=0)
            if values.max() <= (0 if self.mask else _LEAST_BONE_HU):
                del points["CAN"]
        if bone.level == SACRUM:
            points |= self._femoral_heads(bone)
        return {code: at for code, at in points.items() if source.depth_mm(at) > (0 if self.mask else _BORDER_MM)}

    def _femoral_heads(self, sacrum: Bone) -> dict[str, np.ndarray]:
        if self.mask and (femora := self.mask.voxels_kji >= min(FEMUR_IDS.values())).any():
            return femoral_heads(Volume(femora * np.int16(_MASKED_BONE_HU), self.mask.ijk_to_lps), sacrum)
        return femoral_heads(self.ct, sacrum) if self.ct else {}


def _with_derived(vertebra: Vertebra, points_lps: Mapping[str, np.ndarray]) -> Vertebra:
    kept = [m for m in vertebra.landmarks if m.code not in DERIVED_CODES or m.origin != "predicted" or m.pinned]
    taken = {mark.code for mark in kept}
    fresh = [
        Landmark(c, as_point(points_lps[c]), "predicted") for c in DERIVED_CODES if c in points_lps and c not in taken
    ]
    return replace(vertebra, landmarks=(*kept, *fresh))
