"""Simulated copies of a test patient, and what counts as right on them."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.evaluation.pairing import outcomes_of
from vertebra_mrf.learning.simulation.kinds import KINDS
from vertebra_mrf.learning.simulation.patient import Patient

TEST_SEED = 9001  # training draws from the seeds of its models
_EVERY = 4  # a patient gets every fourth kind, and all that few scans can have

# A count can be told only where both ends of its region are in view.
_NEEDS = {
    "extra-thoracic": {"C7", "L1"},
    "missing-thoracic": {"C7", "L1"},
    "extra-lumbar": {"T12", "S1"},
    "missing-lumbar": {"T12", "S1"},
    "sacralised": {"S1"},
    "cervical-ribs": {"C6", "T2"},
}


def simulated_copies(case, volume):
    """(kind, patient) pairs, each the whole labelled spine with one kind of change."""
    levels = {vertebra.level for vertebra in case.vertebrae if vertebra.points_lps}
    patient, own = Patient(volume, case.vertebrae).around(levels), zlib.crc32(case.name.encode())
    for n, (kind, change) in enumerate(KINDS.items()):
        chosen = _NEEDS[kind] <= levels if kind in _NEEDS else (n + own) % _EVERY == 0
        chosen &= kind != "missing-cervical"  # our levels cannot name that spine
        if chosen and (changed := change(patient, np.random.default_rng([TEST_SEED, own, n]))):
            yield kind, changed


@dataclass(frozen=True)
class Verdict:
    """On one reference vertebra. It is right with the true name and all of its corners within 4 mm."""

    level: str
    changed: bool
    found: bool
    named: bool
    placed: bool
    marked: bool

    @property
    def right(self):
        return self.named and self.placed

    @property
    def wrong_unmarked(self):
        return self.found and not self.right and not self.marked


def verdicts(case, patient, result):
    """For each vertebra whose corners are all in the reference."""
    changed = {finding.level for finding in patient.findings}
    reference = replace(case, vertebrae=patient.vertebrae, rough_centres_lps={})
    for o in outcomes_of(reference, result.vertebrae, patient.volume):
        if o.reference and set(CORNERS) <= set(o.reference.points_lps):
            placed = bool(o.found) and all(o.errors_mm.get(code, 0) <= 4 for code in CORNERS)
            named, marked = bool(o.found) and not o.misnamed, bool(o.found and o.found.needs_review)
            yield Verdict(o.level, bool(changed & {o.level, ""}), bool(o.found), named, placed, marked)
