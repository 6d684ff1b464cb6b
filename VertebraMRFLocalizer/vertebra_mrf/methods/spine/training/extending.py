"""Extending the bundled model by a data set that could not teach a whole spine on its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.levels import USUAL_LEVELS, region_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.spine.extension import Extension
from vertebra_mrf.methods.spine.grids import fine_volume, medium_pyramid
from vertebra_mrf.methods.spine.localizer import SpineLocalizer
from vertebra_mrf.methods.spine.training.labels import MIN_EXAMPLES, Labels, level_means, mirror_partners
from vertebra_mrf.methods.spine.training.points import train_point_groups
from vertebra_mrf.methods.spine.training.scans import TrainingScan, read_ct
from vertebra_mrf.progress import Progress, part

_LEAST_PATIENTS = 15  # with fewer, or with levels lacking, a classifier is sure of wrong names
_OWN_CONVENTION_MM = 2.0  # a standard point that lies this far from ours on average is another point


def teaches_whole_spine(cases: Sequence[Case]) -> bool:
    levels = {vertebra.level for case in cases for vertebra in case.vertebrae if vertebra.level and vertebra.points_lps}
    trunk = {level for level in USUAL_LEVELS if region_of(level) != "cervical"}
    return len({case.patient for case in cases}) >= _LEAST_PATIENTS and trunk < levels


def train_extension(
    base: SpineLocalizer, cases: Sequence[Case], rng: np.random.Generator, progress: Progress
) -> Extension:
    """Learn the points that `base` lacks or places elsewhere. It supplies the standard points that nobody placed."""
    labelled = [v for case in cases for v in case.vertebrae if v.level and v.points_lps]
    if len(labelled) < MIN_EXAMPLES:
        raise InputError(
            f"The data set has too few examples: {len(labelled)} labelled vertebra(e); a model needs {MIN_EXAMPLES}."
        )
    codes = (*base.codes, *sorted({code for vertebra in labelled for code in vertebra.points_lps} - set(base.codes)))
    scans, shifts_mm = [], []
    for n, case in enumerate(cases):
        progress(0.3 * n / len(cases), f"Reading scan {n + 1} of {len(cases)}")
        if vertebrae := [vertebra for vertebra in case.vertebrae if vertebra.level and vertebra.points_lps]:
            volume = read_ct(case)
            ours_lps = np.array([_our_points(base, volume, vertebra, codes) for vertebra in vertebrae])
            theirs_lps = np.array([[v.points_lps.get(code, np.full(3, np.nan)) for code in codes] for v in vertebrae])
            known = np.isfinite(theirs_lps[..., 0])
            labels = Labels(tuple(v.level for v in vertebrae), np.where(known[..., None], theirs_lps, ours_lps), known)
            scans.append(
                TrainingScan(labels, medium_pyramid(volume.crop(ours_lps, 0)), fine_volume(volume, labels.points_lps))
            )
            poses = replace(labels, points_lps=ours_lps).poses
            shifts_mm.append(poses.to_canonical(theirs_lps) - poses.to_canonical(ours_lps))

    places, stacked_mm = np.concatenate([scan.labels.level_indices for scan in scans]), np.concatenate(shifts_mm)
    seen = np.isfinite(stacked_mm[..., 0]).sum(axis=0)
    usual_mm = np.linalg.norm(np.ma.median(np.ma.masked_invalid(stacked_mm), axis=0).filled(0), axis=1)
    own = (np.arange(len(codes)) >= len(base.codes)) | ((usual_mm > _OWN_CONVENTION_MM) & (seen >= MIN_EXAMPLES))
    starts_mm = level_means(places, np.where(own[:, None], stacked_mm, 0))
    shapes_mm = np.concatenate([scan.labels.poses.to_canonical(scan.labels.points_lps) for scan in scans]).mean(axis=0)
    shapes_mm[len(base.codes) :] = starts_mm[places].mean(axis=0)[len(base.codes) :]
    groups = train_point_groups(
        scans, mirror_partners(shapes_mm[None]), rng, part(progress, 0.3, 1), np.flatnonzero(own)
    )
    return Extension(codes, starts_mm, groups)


def _our_points(base: SpineLocalizer, volume: Volume, vertebra: Vertebra, codes: tuple[str, ...]) -> np.ndarray:
    """(codes, 3): where the base model puts its points, and for the new ones the body's centre."""
    standard = {code: point for code, point in vertebra.points_lps.items() if code in base.codes}
    points_lps = base.points_near(volume, vertebra.level, standard, np.asarray(vertebra.centre_lps))
    return np.vstack([points_lps, np.tile(points_lps[CORNER_ROWS].mean(axis=0), (len(codes) - len(base.codes), 1))])
