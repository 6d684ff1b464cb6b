"""The kinds of simulated change by name, and a random mix of them for training."""

from collections.abc import Callable
from functools import partial

import numpy as np

from vertebra_mrf.learning.simulation.cement import add_cement, cemented
from vertebra_mrf.learning.simulation.chance import by_weight
from vertebra_mrf.learning.simulation.counts import change_count
from vertebra_mrf.learning.simulation.curves import plan_kyphosis, plan_scoliosis
from vertebra_mrf.learning.simulation.deformation import Deformation, deformed
from vertebra_mrf.learning.simulation.discs import plan_narrowed_discs, plan_slip
from vertebra_mrf.learning.simulation.fractures import FRACTURES, plan_fractures
from vertebra_mrf.learning.simulation.implants import add_cage, add_screws
from vertebra_mrf.learning.simulation.laminectomy import remove_laminae
from vertebra_mrf.learning.simulation.patient import Patient
from vertebra_mrf.learning.simulation.ribs import add_cervical_ribs, add_stump_ribs
from vertebra_mrf.learning.simulation.sacralisation import plan_sacralisation
from vertebra_mrf.learning.simulation.scanning import add_noise, make_small, scan_by_cone_beam, thicken_slices

Kind = Callable[[Patient, np.random.Generator], Patient | None]

_PLANS: dict[str, Callable[..., Deformation | None]] = {
    **{kind: partial(plan_fractures, kind) for kind in FRACTURES},
    "scoliosis": plan_scoliosis,
    "kyphosis": plan_kyphosis,
    "slip": plan_slip,
    "fused-disc": partial(plan_narrowed_discs, "fused-disc"),
    "collapsed-disc": partial(plan_narrowed_discs, "collapsed-disc"),
    "sacralised": plan_sacralisation,
}
_CHANGES: dict[str, Kind] = {
    "cement": add_cement,
    "screws": add_screws,
    "cage": add_cage,
    "laminectomy": remove_laminae,
    "extra-thoracic": partial(change_count, "T", 1),
    "missing-thoracic": partial(change_count, "T", -1),
    "extra-lumbar": partial(change_count, "L", 1),
    "missing-lumbar": partial(change_count, "L", -1),
    "missing-cervical": partial(change_count, "C", -1),
    "stump-ribs": add_stump_ribs,
    "cervical-ribs": add_cervical_ribs,
    "small": make_small,
    "cone-beam": scan_by_cone_beam,
    "noise": add_noise,
    "thick-slices": thicken_slices,
}


def _apply(kind: str, patient: Patient, rng: np.random.Generator) -> Patient | None:
    patient = patient.prepared()
    if kind in _CHANGES:
        return _CHANGES[kind](patient, rng)
    plan = _PLANS[kind](patient, rng)
    return None if plan is None else deformed(patient, [plan])


KINDS: dict[str, Kind] = {kind: partial(_apply, kind) for kind in (*_PLANS, *_CHANGES)}
"""Each gives a new patient, or None where the scan cannot have the change."""

# The mix has at most one kind of each of these groups, with the group's chance, and one or two local kinds.
_VARIANTS = {
    "stump-ribs": 3.0,
    "cervical-ribs": 1.5,
    "sacralised": 3.0,
    "extra-thoracic": 0.6,
    "missing-thoracic": 0.6,
    "extra-lumbar": 1.0,
    "missing-lumbar": 1.0,
}
_CURVES = {"scoliosis": 3.0, "kyphosis": 1.0}
_SCANS = {"noise": 1.2, "thick-slices": 1.0, "cone-beam": 0.8}
_VARIANT_CHANCE, _CURVE_CHANCE, _SMALL_CHANCE, _SCAN_CHANCE = 0.25, 0.4, 0.17, 0.45
_LOCAL = {
    "wedge": 2.2,
    "biconcave": 1.3,
    "crush": 1.6,
    "collapsed-disc": 1.0,
    "fused-disc": 0.7,
    "slip": 0.7,
    "screws": 1.5,
    "cage": 0.4,
    "laminectomy": 0.5,
}
_KIND_COUNTS = (2, 4)
_VERTEBRAE_PER_LOCAL_KIND = 5.5
_CEMENTED_FRACTURE_CHANCE = 0.2
_CAGE_WITH_SCREWS_CHANCE = 0.35
_LAMINECTOMY_WITH_SCREWS_CHANCE = 0.25


def simulate(patient: Patient, rng: np.random.Generator) -> Patient:
    """A plausible mix of about two to four kinds, in the order of life: born with, acquired, treated, scanned."""
    patient = patient.prepared()
    known, plans = len(patient.findings), []
    if rng.random() < _VARIANT_CHANCE:
        for kind in _shuffled(_VARIANTS, rng):
            if kind in _PLANS and (plan := _PLANS[kind](patient, rng)):
                plans.append(plan)
                break
            if kind in _CHANGES and (varied := _CHANGES[kind](patient, rng)):
                patient = varied
                break

    local = _shuffled(_LOCAL, rng)[: max(1, int(len(patient.vertebrae) / _VERTEBRAE_PER_LOCAL_KIND + rng.random()))]
    for kind in local:
        if kind in _PLANS and (plan := _PLANS[kind](patient, rng, spared=_levels(plans))):
            plans.append(plan)
            if kind in FRACTURES and rng.random() < _CEMENTED_FRACTURE_CHANCE:
                patient = cemented(patient, plan.levels, rng)
    if rng.random() < _CURVE_CHANCE and (plan := _PLANS[by_weight(_CURVES, rng)](patient, rng)):
        plans.append(plan)
    patient = _treated(deformed(patient, plans), local, _levels(plans), rng)

    if rng.random() < _SMALL_CHANCE:
        patient = make_small(patient, rng) or patient
    count = len({finding.kind for finding in patient.findings[known:]})
    if count < _KIND_COUNTS[0] or (count < _KIND_COUNTS[1] and rng.random() < _SCAN_CHANCE):
        patient = _CHANGES[by_weight(_SCANS, rng)](patient, rng) or add_noise(patient, rng)
    return patient


def _treated(patient: Patient, kinds: list[str], diseased: set[str], rng: np.random.Generator) -> Patient:
    if "laminectomy" in kinds or ("screws" in kinds and rng.random() < _LAMINECTOMY_WITH_SCREWS_CHANCE):
        patient = remove_laminae(patient, rng) or patient
    if "screws" in kinds:
        return add_screws(patient, rng, cage_chance=1 if "cage" in kinds else _CAGE_WITH_SCREWS_CHANCE) or patient
    return (add_cage(patient, rng, diseased) or patient) if "cage" in kinds else patient


def _shuffled(weights: dict[str, float], rng: np.random.Generator) -> list[str]:
    """The heavier a kind, the likelier that it comes early."""
    return sorted(weights, key=lambda kind: rng.exponential() / weights[kind])


def _levels(plans: list[Deformation]) -> set[str]:
    return {level for plan in plans for level in plan.levels}
