"""Cross-validation splits that never put one patient on both sides."""

from collections.abc import Sequence

from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case


def split_by_patient(cases: Sequence[Case], folds: int) -> list[tuple[tuple[Case, ...], tuple[Case, ...]]]:
    """Split cases into the (training, test) sets of each fold.

    Patients are sorted by the part of the spine that their scans show and dealt out in turn,
    so that rare regions are spread over the folds. The split depends on nothing else.
    """
    places: dict[str, list[int]] = {}
    for case in cases:
        places.setdefault(case.patient, []).extend(LEVELS.index(v.level) for v in case.vertebrae if v.level)
    if not 2 <= folds <= len(places):
        raise InputError(
            f"{folds} folds cannot be made from {len(places)} patient(s); use at least 2 and at most one per patient."
        )
    order = sorted(places, key=lambda patient: (sum(places[patient]) / max(1, len(places[patient])), patient))
    fold_of = {patient: n % folds for n, patient in enumerate(order)}
    return [
        (tuple(c for c in cases if fold_of[c.patient] != fold), tuple(c for c in cases if fold_of[c.patient] == fold))
        for fold in range(folds)
    ]
