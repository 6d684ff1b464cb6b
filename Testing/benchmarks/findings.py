"""How right the findings are, on patients whom neither the localiser nor the appearance model has seen."""

import csv
import os
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from unseen import unseen_scans

from vertebra_mrf import Localization, measure, read_dataset, read_label_map
from vertebra_mrf.geometry.sampling import resample
from vertebra_mrf.geometry.shrinking import shrink
from vertebra_mrf.geometry.volume import AIR_HU, Volume, from_matvec
from vertebra_mrf.learning.augmentation import averaged_slices
from vertebra_mrf.learning.simulation.cement import cemented
from vertebra_mrf.learning.simulation.deformation import deformed
from vertebra_mrf.learning.simulation.fractures import FRACTURES, plan_fractures
from vertebra_mrf.learning.simulation.implants import add_screws
from vertebra_mrf.learning.simulation.patient import Patient
from vertebra_mrf.measurements.table import MEASUREMENT_TABLE
from vertebra_mrf.segmentation.mask_fitting import fit_masks
from vertebra_mrf.segmentation.skeleton import Skeleton
from vertebra_mrf.segmentation.training import train_appearance

DATA = Path(os.environ["VERTEBRA_MRF_DATA"])
EXTRA = DATA.parent / "spine-ct-extra"
GRADES = {
    (row["case"], row["level"]): (int(row["genant_grade"]), row["shape"])
    for row in csv.DictReader((EXTRA / "fracture-grades.csv").read_text().splitlines())
}
SEED = 9002  # training draws from the seeds of its models
CROP_LEVELS, THIN_MM = 6, 3.05
PLANNING = [quantity for quantity in MEASUREMENT_TABLE.values() if quantity.group == "Pedicles and canal"]
# These are measured against the scanner, and so a turn rightly changes them.
POSTURAL = ("coronal_tilt", "axial_rotation", "sacral_slope", "pelvic_tilt")


def measure_mask(labels, appearance):
    bones = fit_masks(labels, appearance.regions)
    return Skeleton(bones, Localization(tuple(bone.vertebra for bone in bones)), None, labels).measurements()


def grades(name, measurements):
    """(case, level, the radiologists' grade and shape, ours)."""
    rows = {row["level"]: row for row in measurements.rows()}
    for (case, level), given in GRADES.items():
        if case == name:
            row = rows.get(level, {})
            yield case, level, given, (row.get("genant_grade"), row.get("fracture_shape"))


def planning(from_ct, from_mask):
    for item in from_mask.items:
        if MEASUREMENT_TABLE[item.name] in PLANNING and item.value is not None:
            own = from_ct.value(item.where, item.name)
            yield item.name.removeprefix("left_").removeprefix("right_"), np.nan if own is None else own - item.value


def crop_of(case, volume, rng):
    levels = [v.level for v in case.vertebrae if v.level[0] in "TL" and v.points_lps]
    start = rng.integers(max(1, len(levels) - CROP_LEVELS + 1))
    return Patient(volume, case.vertebrae).around(levels[start : start + CROP_LEVELS]).prepared()


def row_at(patient, level, model):
    """The rows of a simulated scan by the reference's levels, paired by place: a crop may well be misnamed."""
    measurements = measure(patient.volume, model=model)
    rows = {row["level"]: row for row in measurements.rows()}
    paired = {}
    for vertebra in (v for v in patient.vertebrae if v.centre_lps is not None and level in (None, v.level)):
        near = [r.level for r in measurements.regions if np.linalg.norm(r.centre_lps - vertebra.centre_lps) < 8]
        paired[vertebra.level] = rows[near[0]] if near else defaultdict(lambda: None)
    return paired


def simulated_fractures(patient, sound, model, rng):
    """(kind, the greatest true loss at the front, middle or back, the loss that was measured, the grade)."""
    for kind in FRACTURES:
        spared = [vertebra.level for vertebra in patient.vertebrae if vertebra.level not in sound]
        if not (plan := plan_fractures(kind, patient, rng, spared, count=1)):
            continue
        points = next(v.points_lps for v in patient.vertebrae if v.level == plan.levels[0])
        shares = np.array([0, 0.3, 0.4, 0.5, 0.6, 1])[:, None]
        ends = np.array([points[f"A{end}"] * (1 - shares) + points[f"P{end}"] * shares for end in "SI"])
        moved = []

        def carry(result, move, ends=ends, moved=moved):
            moved.append(move(ends.reshape(-1, 3)).reshape(ends.shape))
            return result

        broken = deformed(patient, [replace(plan, finish=carry)])
        before, after = (np.linalg.norm(top - foot, axis=1) for top, foot in (ends, moved[0]))
        row = row_at(broken, plan.levels[0], model).get(plan.levels[0], defaultdict(lambda: None))
        yield kind, float(np.max(1 - after / before)), row["height_loss"], row["genant_grade"]


def with_foci(patient, levels, rng):
    """A round focus in each body, of 2 to 8 mm in radius: sclerotic in two of three, and else lytic."""
    voxels, volume = patient.volume.voxels_kji.copy(), patient.volume
    for vertebra in (v for v in patient.vertebrae if v.level in levels):
        centre, radius_mm = vertebra.centre_lps + rng.normal(0, (4, 3, 2)), rng.uniform(2, 8)
        box = Volume(voxels, volume.ijk_to_lps).crop(centre, radius_mm + 2)
        points = box.to_lps(np.moveaxis(np.indices(box.voxels_kji.shape)[::-1], 0, -1))
        cover = np.clip(radius_mm + 0.5 - np.linalg.norm(points - centre, axis=-1), 0, 1)
        change = rng.uniform(150, 800) if rng.random() < 2 / 3 else 35 - box.voxels_kji.mean(where=cover > 0)
        box.voxels_kji[...] += cover * change
    return patient.with_voxels(voxels)


def disturbed_densities(patient, before, model, rng):
    """(what was added, whether to this level, the change in HU or NaN if withheld) for each level that had a value."""
    known = [level for level, row in before.items() if row["density_hu"] is not None]
    if not known:
        return
    chosen = known[rng.integers(len(known)) % 2 :: 2] or known
    screwed = add_screws(patient, rng)
    changes = {"cement": (cemented(patient, chosen, rng), chosen), "focus": (with_foci(patient, chosen, rng), chosen)}
    changes |= {"screws": (screwed, screwed.levels_with("screws"))} if screwed else {}
    for kind, (changed, levels) in changes.items():
        after = row_at(changed, None, model)
        for level in known:
            hu = after[level]["density_hu"]
            yield kind, level in levels, np.nan if hu is None else hu - before[level]["density_hu"]


def rescanned(volume, rng):
    """The patient turned by 10 to 20 degrees about a random axis, in 3 mm axial slices with 30 HU of noise."""
    axis = rng.normal(size=3)
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * np.radians(rng.uniform(10, 20))).as_matrix()
    fine = shrink(volume, 1.0, value_range=(AIR_HU, np.inf))
    fine = Volume(fine.voxels_kji, from_matvec(turn, np.zeros(3)) @ fine.ijk_to_lps)
    low, high = fine.bounds_lps
    turned = resample(fine, from_matvec(np.eye(3), low), high - low + 1, outside=AIR_HU)
    thick = averaged_slices(turned, 2, 3.0, 1.0)
    return Volume(thick.voxels_kji + 30 * rng.standard_normal(thick.voxels_kji.shape, np.float32), thick.ijk_to_lps)


def changes(first, second):
    """(measurement, change) without the first and the last vertebra, which a turned scan's padding cuts anew."""
    levels = [row["level"] for row in first.rows()[:-1]]
    for item in first.items:
        if item.value is not None and item.name not in POSTURAL and item.where.partition("-")[0] not in levels[:1]:
            again = second.value(item.where, item.name)
            yield (
                item.name.removeprefix("left_").removeprefix("right_"),
                np.nan if again is None else again - item.value,
            )


def results_of(model, case, volume):
    rng, found = np.random.default_rng([SEED, zlib.crc32(case.name.encode())]), measure(volume, model=model)
    results = {"grades from CT": list(grades(case.name, found))}
    results["sound"] = [
        (volume.spacing_mm.max(), row["genant_grade"]) for row in found.rows() if row["height_loss"] is not None
    ]
    if case.mask_path:
        results["planning"] = list(planning(found, measure_mask(read_label_map(case.mask_path), model.appearance)))
    if volume.spacing_mm.max() <= THIN_MM and sum(vertebra.level[0] in "TL" for vertebra in case.vertebrae) > 2:
        patient = crop_of(case, volume, rng)
        before = row_at(patient, None, model)
        sound = [level for level, row in before.items() if row["genant_grade"] == 0]
        results["fractures"] = list(simulated_fractures(patient, sound, model, rng))
        results["density"] = list(disturbed_densities(patient, before, model, rng))
        spine = Patient(volume, case.vertebrae).around([v.level for v in case.vertebrae]).volume
        results["again"] = list(changes(found, measure(rescanned(spine, rng), model=model)))
    return results


def grades_from_masks(appearance):
    for name in dict.fromkeys(case for case, _ in GRADES):
        path = next(p for folder in (DATA, EXTRA / "shapes") if (p := folder / f"{name}_mask.nii.gz").exists())
        yield from grades(name, measure_mask(read_label_map(path), appearance))


def print_grades(title, rows):
    pairs = [(given, own) for _, _, (given, _), (own, _) in rows]
    serious = [own for given, own in pairs if given >= 2]
    shapes = [given == own for _, _, (grade, given), (ours, own) in rows if grade and ours]
    print(
        f"\n{title}: {len(pairs)} vertebrae, {sum(own is None for _, own in pairs)} withheld; "
        f"{sum(own == given for given, own in pairs)} the same grade, "
        f"{sum(own is not None and abs(own - given) <= 1 for given, own in pairs)} within one; "
        f"of {len(serious)} of grade 2 or 3, {sum(bool(own) for own in serious)} found, "
        f"{sum((own or 0) >= 2 for own in serious)} as 2 or 3; "
        f"{sum(given == 0 and (own or 0) >= 2 for given, own in pairs)} of grade 0 called 2 or 3; "
        f"the same shape in {sum(shapes)} of {len(shapes)}"
    )
    print(*(f"  {case} {level}: {given}, ours {own}" for case, level, given, own in rows if given != own), sep="\n")


def print_differences(title, rows):
    print(f"\n{title}: given, mean, 95th percentile, bias")
    for name in dict.fromkeys(name for name, _ in rows):
        values = np.array([value for own, value in rows if own == name])
        if len(known := values[np.isfinite(values)]):
            mean, high = np.abs(known).mean(), np.percentile(np.abs(known), 95)
            print(f"  {name:24} {len(known):4} of {len(values):4} {mean:7.3f} {high:7.3f} {known.mean():7.3f}")


def print_results(results):
    for title in ("grades from CT", "grades from masks"):
        print_grades(title.capitalize(), results[title])
    for title, is_thick in (("up to 3 mm", False), ("over 3 mm", True)):
        counts = Counter(grade for step_mm, grade in results["sound"] if (step_mm > THIN_MM) == is_thick)
        print(f"Grades of all scans with slices {title}: {dict(counts)}")
    print_differences("From the CT against from the published mask", results["planning"])
    losses = [(kind, np.nan if own is None else own - true) for kind, true, own, _ in results["fractures"]]
    print_differences("Simulated fractures, height loss", losses + [("all", error) for _, error in losses])
    close, graded = (sum(abs(e) <= 0.05 for _, e in losses), sum(bool(row[-1]) for row in results["fractures"]))
    print(f"  {close} of {len(losses)} within 5 points; {graded} graded as a fracture")
    print("\nDensity: levels, withheld, within 15 HU, beyond, worst")
    for key in sorted({row[:2] for row in results["density"]}):
        shifts = np.abs([row[2] for row in results["density"] if row[:2] == key])
        counts = (len(shifts), np.isnan(shifts).sum(), (shifts <= 15).sum(), (shifts > 15).sum())
        print(f"  {key[0]:7}{'in it' if key[1] else 'beside':7}", *counts, f"{np.nanmax([0, *shifts]):.0f}")
    print_differences("Turned, with noise and 3 mm slices", results["again"])


def main():
    results = defaultdict(list)
    for _, model, case, volume in unseen_scans(__doc__, shapes=EXTRA / "shapes"):
        for title, rows in results_of(model, case, volume).items():
            results[title] += rows
    graded = {case for case, _ in GRADES}
    shapes = [p for p in sorted((EXTRA / "shapes").iterdir()) if p.name.removesuffix("_mask.nii.gz") not in graded]
    ungraded = train_appearance([case for case in read_dataset(DATA) if case.name not in graded], extra_shapes=shapes)
    results["grades from masks"] = list(grades_from_masks(ungraded))
    print_results(results)


if __name__ == "__main__":
    main()
