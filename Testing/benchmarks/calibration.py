"""Fits `Calibration` to cross-validated errors, real and simulated, and checks each fold with the fit to the others."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from unseen import placed_references, unseen_scans

from support.abnormal import simulated_copies
from vertebra_mrf.learning.simulation.patient import Patient
from vertebra_mrf.methods.spine.confidence import RIGHT_WITHIN_MM, Calibration, indicators_of
from vertebra_mrf.methods.spine.grids import fine_volume, levelled_pyramid

_LIMITS_MM = np.array([2.5, RIGHT_WITHIN_MM, 6.0])


def collect():
    """Per vertebra: its fold, whether it is real, and its points' indicators and errors."""
    for fold, model, case, volume in unseen_scans(__doc__):
        localizer = model.localizer
        for kind, patient in (("real", Patient(volume, case.vertebrae)), *simulated_copies(case, volume)):
            pyramid = levelled_pyramid(patient.volume)
            if not len((chain := localizer.find_chain(pyramid)).guesses):
                continue
            fine, levels = fine_volume(patient.volume, chain.guesses.points_lps), localizer.number(pyramid.base, chain)
            placement = localizer.place(fine, chain.guesses, list(levels[0].levels), {})
            indicators = indicators_of(placement, chain.guesses.log_odds, patient.volume, fine)
            for row, columns, errors_mm in placed_references(patient.vertebrae, placement, localizer.codes):
                yield fold, kind == "real", indicators[row, columns], errors_mm


def regress(indicators, errors_mm):
    """The weights and spread that best predict which errors pass each of the limits."""
    sides = np.where(errors_mm[:, None] <= _LIMITS_MM, 1, -1)

    def surprise(values):
        margins = (np.log(_LIMITS_MM) - (indicators @ values[1:])[:, None]) / np.exp(values[0])
        return np.logaddexp(0, -sides * margins).mean()

    values = minimize(surprise, np.r_[-1, np.zeros(indicators.shape[1])]).x
    return tuple(values[1:].round(3).tolist()), round(float(np.exp(values[0])), 2)


def fit(vertebrae):
    points = Calibration(*regress(np.vstack([v[2] for v in vertebrae]), np.concatenate([v[3] for v in vertebrae])))
    expected = [[1, np.log(points.point_errors_mm(indicators).mean())] for *_, indicators, _ in vertebrae]
    weights, spread = regress(np.array(expected), np.array([errors.mean() for *_, errors in vertebrae]))
    return replace(points, vertebra_weights=weights, vertebra_spread=spread)


def main(vertebrae):
    print(fit(vertebrae))
    said = {True: [], False: []}
    for fold in {entry[0] for entry in vertebrae}:
        calibration = fit([entry for entry in vertebrae if entry[0] != fold])
        for _, is_real, indicators, errors_mm in (entry for entry in vertebrae if entry[0] == fold):
            probabilities = calibration.point_probabilities(calibration.point_errors_mm(indicators))
            said[is_real] += zip(probabilities, errors_mm <= RIGHT_WITHIN_MM, strict=True)
    print("| Confidence | Real points: said, right | Simulated: said, right |\n|---|---|---|")
    for low, high in ((0, 0.7), (0.7, 0.9), (0.9, 0.98), (0.98, 1)):
        bins = [np.array([pair for pair in pairs if low < pair[0] <= high]) for pairs in said.values()]
        cells = [f"{100 * own[:, 0].mean():.1f}%, {100 * own[:, 1].mean():.1f}% of {len(own)}" for own in bins]
        print(f"| {low} to {high} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(list(collect()))
