"""Training scans, real and simulated, kept at the working resolutions."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertebra_mrf.anatomy.levels import region_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.geometry.pyramid import Pyramid
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.simulation.kinds import KINDS, simulate
from vertebra_mrf.learning.simulation.patient import Finding, Patient
from vertebra_mrf.methods.spine.grids import COARSE_MM, fine_volume, medium_pyramid
from vertebra_mrf.methods.spine.training.labels import Labels, labels_of

_BONE_HU = 90
_CROP_VERTEBRAE = 7
_COPIES_PER_VERTEBRA, _MOST_COPIES = 1.0, 400
_JUNCTIONS = {
    "stump-ribs": (("T12", "L1", "L2"), 8),
    "cervical-ribs": (("C6", "C7", "T1"), 1),
    "sacralised": (("L4", "L5", "S1"), 3),
}
_RARE_WEIGHT, _DISEASED_WEIGHT = 2.0, 2.5


@dataclass(frozen=True, eq=False)
class TrainingScan:
    """A real scan, or with `findings` a simulated copy of part of one."""

    labels: Labels
    pyramid: Pyramid
    fine: Volume
    findings: tuple[Finding, ...] = ()

    @cached_property
    def bone_lps(self) -> np.ndarray:
        """Bright voxels that are surely no vertebra's centre: ribs, hips, sternum, contrast in vessels."""
        coarse = self.pyramid.at(COARSE_MM)
        points_lps = coarse.to_lps(np.argwhere(coarse.voxels_kji > _BONE_HU)[:, ::-1])
        return points_lps[self.labels.surely_no_centre(points_lps)]

    @property
    def weights(self) -> np.ndarray:
        """How often each vertebra is drawn: more for the rare levels at both ends of the spine, and where diseased."""
        diseased = {finding.level for finding in self.findings}
        return np.array(
            [_weight(level) * (_DISEASED_WEIGHT if level in diseased else 1) for level in self.labels.levels]
        )


def read_ct(case: Case) -> Volume:
    volume = case.read_volume()
    try:
        require_ct(volume)
    except InputError as error:
        raise InputError(f"Case '{case.name}': {error}") from error
    return volume


def read_scans(case: Case, codes: tuple[str, ...], shapes_mm: np.ndarray, copies: int, seed: int) -> list[TrainingScan]:
    """The case's scan, then `copies` diseased ones, which depend on no other case."""
    real, rng = _patient_of(case), np.random.default_rng([seed, zlib.crc32(case.name.encode(errors="replace"))])
    return _scans_of((real, *diseased_copies(real, copies, rng)), codes, shapes_mm)


def read_junctions(
    case: Case, codes: tuple[str, ...], shapes_mm: np.ndarray, rng: np.random.Generator
) -> list[TrainingScan]:
    """Copies of the borders between regions with their variants, which a random mix has too seldom to learn from."""
    real, copies = _patient_of(case), []
    levels = {vertebra.level for vertebra in real.vertebrae}
    for kind, (around, count) in _JUNCTIONS.items():
        if len(levels & set(around)) > 1:
            crop = real.around(around)
            copies += [KINDS[kind](crop, rng) for _ in range(count)]
    return _scans_of(filter(None, copies), codes, shapes_mm)


def _patient_of(case: Case) -> Patient:
    return Patient(read_ct(case), tuple(v for v in case.vertebrae if v.level and len(v.points_lps) >= 2))


def _scans_of(patients: Iterable[Patient], codes: tuple[str, ...], shapes_mm: np.ndarray) -> list[TrainingScan]:
    scans = []
    for patient in patients:
        if (labels := labels_of(patient.vertebrae, codes, shapes_mm)).levels:
            fine = fine_volume(patient.volume, labels.points_lps)
            fine = Volume(fine.voxels_kji.astype(np.int16), fine.ijk_to_lps)  # hundreds are kept
            scans.append(TrainingScan(labels, medium_pyramid(patient.volume), fine, patient.findings))
    return scans


def diseased_copies(patient: Patient, copies: int, rng: np.random.Generator) -> Iterator[Patient]:
    levels = [vertebra.level for vertebra in patient.vertebrae]
    weights = np.array(list(map(_weight, levels)))
    for middle in rng.choice(len(levels), copies, p=weights / weights.sum()):
        start = int(np.clip(middle - _CROP_VERTEBRAE // 2, 0, max(0, len(levels) - _CROP_VERTEBRAE)))
        yield simulate(patient.around(levels[start : start + _CROP_VERTEBRAE]), rng)


def copy_counts(cases: Sequence[Case]) -> list[int]:
    """How many diseased copies each case gets."""
    counts = np.array([sum(bool(v.level and v.points_lps) for v in case.vertebrae) for case in cases])
    return np.rint(counts * min(_COPIES_PER_VERTEBRA, _MOST_COPIES / counts.sum())).astype(int).tolist()


def passes(
    scans: Sequence[TrainingScan], real: int, simulated: int, *, most_each: int, repeats: int
) -> list[tuple[TrainingScan, float]]:
    """The scans to visit, each with its draws per vertebra, for about `real` and `simulated` draws in all.

    A real scan is visited `repeats` times, to be augmented anew. No vertebra is drawn more than `most_each` times.
    """
    visits: list[tuple[TrainingScan, float]] = []
    for is_simulated, total, times in ((False, real, repeats), (True, simulated, 1)):
        if own := [scan for scan in scans if bool(scan.findings) == is_simulated]:
            draws = min(most_each, total / sum(scan.weights.sum() for scan in own))
            visits += [(scan, draws / times) for scan in own] * times
    return visits


def draw_rows(scan: TrainingScan, draws: float, rng: np.random.Generator) -> np.ndarray:
    """Rows of the scan's vertebrae, about `draws` times the weight of each."""
    weights = scan.weights
    return rng.choice(len(weights), int(np.ceil(draws * weights.sum())), p=weights / weights.sum())


def _weight(level: str) -> float:
    return _RARE_WEIGHT if region_of(level) in ("cervical", "sacral") or level in ("L4", "L5", "L6") else 1.0
