"""Dice and surface distance of segments against a case's own masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.tables import aligned
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.appearance import AppearanceModel
from vertebra_mrf.segmentation.ends import ATLAS, AXIS, template_name
from vertebra_mrf.segmentation.fitting import fit_vertebrae
from vertebra_mrf.segmentation.labelling import dice
from vertebra_mrf.segmentation.masks import checked_mask
from vertebra_mrf.segmentation.scan import FittedScan

FAILED_DICE = 0.8


@dataclass(frozen=True)
class Overlap:
    """One reference vertebra against the segment that covers most of it, whose name is `found_level`.

    If no segment touches it, Dice is 0 and there is neither a distance nor a name.
    """

    case: str
    level: str
    dice: float
    surface_mm: float | None = None
    found_level: str | None = None
    needs_review: bool = False


def overlaps(case: Case, localization: Localization, appearance: AppearanceModel | None) -> list[Overlap]:
    """Segment a case from `localization`, and score each vertebra that has both reference landmarks and a mask."""
    if case.mask_path is None or appearance is None:
        return []
    volume = case.read_volume()
    fits = fit_vertebrae(volume, appearance, localization.vertebrae)
    result = FittedScan(volume, localization, appearance, fits).segmentation()
    marked = [vertebra.level for vertebra in result.vertebrae if vertebra.needs_review]
    mask = checked_mask(case, volume)
    return compare_labels(case, mask, result.labels, marked) if mask else []


def compare_labels(case: Case, mask: Volume, labels: Volume, marked: Sequence[str] = ()) -> list[Overlap]:
    """Score a label map against a case's mask on the same grid. `marked` are the levels marked for review."""
    names = {label: level for level, label in VERSE_IDS.items()}
    scores = []
    levels = [vertebra.level for vertebra in case.vertebrae if vertebra.level]
    for level in dict.fromkeys([ATLAS, *levels] if AXIS in levels else levels):  # C1 has no landmarks
        reference = mask.voxels_kji == VERSE_IDS[level]
        covering = labels.voxels_kji[reference]
        if covering.any():
            label = int(np.bincount(covering[covering > 0]).argmax())
            found = labels.voxels_kji == label
            distance_mm = surface_distance_mm(reference, found, mask)
            scores.append(
                Overlap(case.name, level, dice(reference, found), distance_mm, names[label], names[label] in marked)
            )
        elif covering.size:
            scores.append(Overlap(case.name, level, 0.0))
    return scores


def surface_distance_mm(a: np.ndarray, b: np.ndarray, grid: Volume) -> float:
    """The mean distance from each surface voxel of two masks to the nearest of the other's.

    Where the scan cuts a mask off, the cut is no surface.
    """
    box = tuple(slice(max(0, s.start - 1), s.stop + 1) for s in ndimage.find_objects((a | b).view(np.uint8))[0])
    rims = [mask[box] & ~ndimage.binary_erosion(mask[box], border_value=1) for mask in (a, b)]
    first, second = (grid.to_lps(np.argwhere(rim)[:, ::-1]) for rim in rims)
    return float(np.concatenate([KDTree(first).query(second)[0], KDTree(second).query(first)[0]]).mean())


def overlap_rows(scores: Sequence[Overlap]) -> list[dict[str, Any]]:
    """Summarise the overlaps by region.

    A summary for each region. A missed vertebra counts as Dice 0, and in `dice_by_name` a misnamed one does too.
    """
    rows = []
    for region in dict.fromkeys(map(template_name, LEVELS)):
        own = [score for score in scores if template_name(score.level) == region]
        found = [score for score in own if score.found_level]
        if own:
            rows.append(
                {
                    "group": region,
                    "vertebrae": len(own),
                    "dice": float(np.mean([score.dice for score in own])),
                    "dice_by_name": float(np.mean([score.dice * (score.found_level == score.level) for score in own])),
                    "surface_mm": float(np.mean([score.surface_mm or 0 for score in found])) if found else None,
                    "missed": len(own) - len(found),
                    "failed": sum(score.dice < FAILED_DICE for score in found),
                    "marked": sum(score.needs_review for score in found),
                }
            )
    return rows


def overlap_text(scores: Sequence[Overlap]) -> str:
    """`overlap_rows` as a table, or nothing if there are no masks."""
    table = [["masks", "vertebrae", "Dice", "by name", "surface mm", "missed", f"Dice<{FAILED_DICE}", "marked"]]
    for row in overlap_rows(scores):
        dices = (f"{row[key]:.3f}" for key in ("dice", "dice_by_name"))
        distance = "-" if row["surface_mm"] is None else f"{row['surface_mm']:.2f}"
        counts = (str(row[key]) for key in ("missed", "failed", "marked"))
        table.append([row["group"], str(row["vertebrae"]), *dices, distance, *counts])
    return aligned(table) if scores else ""
