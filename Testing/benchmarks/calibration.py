"""Fits `spine.confidence.Calibration` to cross-validated errors, and checks each fold with the fit to the others."""

from dataclasses import replace

import numpy as np
from unseen import unseen_scans

from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.evaluation.pairing import PAIRING_MM, reference_centre
from vertebra_mrf.methods.spine.chain import level_chances
from vertebra_mrf.methods.spine.confidence import RIGHT_WITHIN_MM, Calibration, signs_of
from vertebra_mrf.methods.spine.grids import medium_pyramid

_FLOOR_MM = 0.5  # below the labels' own repeatability, an error's logarithm is noise


def collect():
    """Per vertebra (fold, signs, errors), and per stretch of spine (fold, chain, true level numbers)."""
    vertebrae, stretches = [], []
    for fold, localizer, case, volume in unseen_scans(__doc__):
        chain = localizer.find_chain(medium_pyramid(volume))
        placement = localizer.place(volume, chain.guesses, list(chain.levels), {})
        signs, true_levels = signs_of(placement, chain.guesses.log_odds, volume), np.full(len(chain.levels), -1)
        for vertebra in case.vertebrae:
            gaps_mm = np.linalg.norm(chain.guesses.poses.centre_lps - reference_centre(case, vertebra), axis=1)
            if vertebra.points_lps and gaps_mm.min() <= PAIRING_MM:
                row, columns = gaps_mm.argmin(), [localizer.codes.index(code) for code in vertebra.points_lps]
                found_lps = placement.refined.points_lps[row, columns]
                errors_mm = np.linalg.norm(found_lps - list(vertebra.points_lps.values()), axis=1)
                vertebrae.append((fold, signs[row, columns], errors_mm))
                true_levels[row] = LEVELS.index(vertebra.level)
        # Whole spines are hardly ever misnamed, so shorter stretches supply the doubtful cases.
        for length in (2, 4, 8, len(true_levels)):
            for start in range(0, len(true_levels) - length + 1, length):
                stop = start + length
                stretch = replace(chain, evidence=chain.evidence[start:stop], steps=chain.steps[start : stop - 1])
                stretches.append((fold, stretch, true_levels[start:stop]))
    return vertebrae, stretches


def regress(signs, errors_mm):
    """Least squares for the median, then the spread that best predicts which errors pass the limit."""
    weights = np.linalg.lstsq(signs, np.log(np.maximum(errors_mm, _FLOOR_MM)))[0]
    margins = (np.log(RIGHT_WITHIN_MM) - signs @ weights) * np.where(errors_mm <= RIGHT_WITHIN_MM, 1, -1)
    spread = min(np.arange(0.12, 0.8, 0.01), key=lambda s: np.logaddexp(0, -margins / s).sum())
    return tuple(weights.round(3).tolist()), round(float(spread), 2)


def fit(vertebrae, stretches):
    points = Calibration(*regress(np.vstack([v[1] for v in vertebrae]), np.concatenate([v[2] for v in vertebrae])))
    expected = [[1, np.log(points.point_errors_mm(signs).mean())] for _, signs, _ in vertebrae]
    weights, spread = regress(np.array(expected), np.array([errors.mean() for *_, errors in vertebrae]))

    def surprise(sharpness):
        return -sum(np.log(level_chances(c, sharpness)[t >= 0, t[t >= 0]] + 1e-9).sum() for _, c, t in stretches)

    sharpness = round(float(min(np.arange(0.3, 2.5, 0.1), key=surprise)), 1)
    return replace(points, vertebra_weights=weights, vertebra_spread=spread, name_sharpness=sharpness)


def main():
    vertebrae, stretches = collect()
    print(fit(vertebrae, stretches))
    said = {"points": [], "vertebrae": [], "names": []}
    for fold in range(5):
        calibration = fit(*([entry for entry in entries if entry[0] != fold] for entries in (vertebrae, stretches)))
        for _, signs, errors_mm in (entry for entry in vertebrae if entry[0] == fold):
            expected_mm = calibration.point_errors_mm(signs)
            said["points"] += zip(calibration.point_chances(expected_mm), errors_mm <= RIGHT_WITHIN_MM, strict=True)
            said["vertebrae"].append((calibration.vertebra_chance(expected_mm), errors_mm.mean() <= RIGHT_WITHIN_MM))
        for _, chain, true in (entry for entry in stretches if entry[0] == fold):
            chances = level_chances(chain, calibration.name_sharpness)[true >= 0]
            said["names"] += zip(chances.max(axis=1), chances.argmax(axis=1) == true[true >= 0], strict=True)
    print("| | Confidence | Cases | Mean confidence | Right |\n|---|---|---|---|---|")
    for name, pairs in said.items():
        chances, right = np.transpose(pairs)
        for low, high in ((0, 0.7), (0.7, 0.9), (0.9, 0.98), (0.98, 1)):
            if (inside := (chances > low) & (chances <= high)).any():
                shares = f"{100 * chances[inside].mean():.1f}% | {100 * right[inside].mean():.1f}%"
                print(f"| {name} | {low} to {high} | {inside.sum()} | {shares} |")


if __name__ == "__main__":
    main()
