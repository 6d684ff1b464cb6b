"""From a scan's result to what the cohort's tables and page say of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.anatomy.renaming import counted_places, with_names
from vertebra_mrf.api.exporting import ScanResult
from vertebra_mrf.cohort.records import Details, Job, Record, Row
from vertebra_mrf.files.straight_picture import Caption, StraightPicture, straight_picture
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.results import SPINE, Measurements

_OF_THE_SCAN = ("series", "slice_thickness_mm", "slice_step_mm", "vertebrae", "first_level", "last_level")
_OF_THE_COUNT = ("thoracic", "lumbar", "variants")
SUMMARY_COLUMNS = (*_OF_THE_SCAN, *_OF_THE_COUNT, *Measurements(()).summary())

# What a vertebra is apt to get when the scan ends within its body.
_FROM_THE_BORDER = (
    *("unlike-vertebra", "unclear-vertebra", "unclear-points", "close-second", "points-not-found", "odd-distance"),
    *("mask-texture", "mask-shape", "mask-drifted"),
)


def record_of(job: Job, result: ScanResult, failures: Sequence[str]) -> Record:
    """Without what only the files can tell."""
    found = result.reviewed
    return Record(
        job.name,
        job.stem,
        "done" if found.vertebrae else "empty",
        " ".join(found.notes),
        levels=tuple(vertebra.level for vertebra in found.vertebrae if vertebra.level),
        doubts=(*_lines(_with_names_together(_doubts_of_scan(result))), *failures),
        confidence=round(float(min((min(v.confidence, v.level_confidence) for v in found.vertebrae), default=1)), 3),
        signature=job.signature,
        series=job.series,
        parts=job.parts,
        findings=_lines(result.measurements.findings),
    )


def details_of(result: ScanResult, picture: StraightPicture | None) -> Details:
    confidences = {
        v.level: {"confidence": round(v.confidence, 3), "level_confidence": round(v.level_confidence, 3)}
        for v in result.localization.vertebrae
    }
    rows = [row | confidences.get(row["level"], {}) for row in result.measurements.rows()]
    summary = _summary(result)
    return Details(rows, summary, _for_page(result, summary, picture))


def picture_of(result: ScanResult) -> StraightPicture | None:
    """None where there is no spine in a CT to straighten."""
    found, measurements = result.reviewed, result.measurements
    if not result.is_ct or not any(v.level and v.body_centre_lps is not None for v in found.vertebrae):
        return None
    captions = {row["level"]: _caption(row) for row in measurements.rows() if row["level"] != SPINE}
    regions = [region for region in measurements.regions if captions[region.level].text]
    labels = result.segmentation.labels if result.segmentation else None
    return straight_picture(result.volume, found, labels, regions, captions)


def _doubts_of_scan(result: ScanResult) -> dict[str, list[Doubt]]:
    """Nearly every scan cuts a vertebra. Its grade and density are withheld, so its row is marked but not the scan."""
    withheld = result.measurements.withheld
    cut = {level for level, remarks in withheld.items() if any(remark.kind.endswith("-cut-off") for remark in remarks)}
    return {
        level: [doubt for doubt in doubts if level not in cut or doubt.kind not in _FROM_THE_BORDER]
        for level, doubts in result.doubts.items()
    }


def _with_names_together(by_level: Mapping[str, list[Doubt]]) -> dict[str, list[Doubt]]:
    """One sentence for a run of uncertain names, with all the names that they may have."""
    others = defaultdict(list)
    for doubt in (doubt for doubts in by_level.values() for doubt in doubts if list(doubt.parameters) == ["other"]):
        others[doubt.kind].append(doubt.parameters["other"])
    together = {kind: Doubt(kind, other=", ".join(names)) for kind, names in others.items()}
    return {level: [together.get(doubt.kind, doubt) for doubt in doubts] for level, doubts in by_level.items()}


def _caption(row: Row) -> Caption:
    density = "" if row["density_hu"] is None else f"{row['density_hu']:.0f} HU"
    is_unsure = row["genant_grade"] is None and row["genant_range"]
    grade = f"grade {row['genant_grade']}" if row["genant_grade"] else f"grade {row['genant_range']}?" * bool(is_unsure)
    return Caption(density, grade)


def _summary(result: ScanResult) -> Row:
    volume, count = result.volume, result.localization.count
    levels = [vertebra.level for vertebra in result.localization.vertebrae if vertebra.level]
    step_mm = _slice_step_mm(volume)
    thickness_mm = volume.slice_thickness_mm and round(volume.slice_thickness_mm, 2)
    facts = (volume.series, thickness_mm or step_mm, step_mm, len(levels), *(levels[:1] + levels[-1:] or (None, None)))
    counts = (count.thoracic, count.lumbar, "; ".join(count.variants)) if count else _counts_by_name(levels)
    return dict(zip((*_OF_THE_SCAN, *_OF_THE_COUNT), (*facts, *counts), strict=True)) | result.measurements.summary()


def _counts_by_name(levels: list[str]) -> tuple[int | None, int | None, str]:
    """For a person's names: a region's count is known if it is whole, with a vertebra beyond either end."""
    numbers = {region: [int(level[1:]) for level in levels if level[0] == region] for region in "TL"}
    thoracic, lumbar = (
        len(own) if own == list(range(1, len(own) + 1)) and len(own) >= least and below in levels else None
        for own, least, below in ((numbers["T"], 11, "L1"), (numbers["L"], 4, "S1"))
    )
    unusual = [("T13" in levels, "13 thoracic"), (thoracic == 11, "11 thoracic")]
    unusual += [("L6" in levels, "6 lumbar"), (lumbar == 4, "4 lumbar")]
    return thoracic, lumbar, "; ".join(f"{words} vertebrae" for holds, words in unusual if holds)


def _slice_step_mm(volume: Volume) -> float | None:
    """A file does not say which way it was sliced, but that is its coarsest axis."""
    steps_mm = np.abs((unit(volume.lps_to_ijk[:3, :3]) * volume.ijk_to_lps[:3, :3].T).sum(axis=1))
    return None if volume.is_2d else round(float(steps_mm[2] if volume.dicom_images else steps_mm.max()), 2)


def _for_page(result: ScanResult, summary: Row, picture: StraightPicture | None) -> dict[str, Any]:
    found, measurements = result.localization, result.measurements
    remarks = [remark for by in (measurements.findings, measurements.withheld) for own in by.values() for remark in own]
    kinds = {remark.kind for remark in remarks} | ({"variant"} if summary["variants"] else set())
    kinds |= {
        "doubt-name" if doubt.is_about_level else "doubt-shape"
        for own in _doubts_of_scan(result).values()
        for doubt in own
    }
    rows = [picture and picture.rows.get(vertebra.level) for vertebra in found.vertebrae if vertebra.level]
    places, thoracic = counted_places(found)
    return {
        "kinds": sorted(kinds),
        "withheld": _lines(measurements.withheld),
        "rows": [row and round(row, 3) for row in rows],
        "places": places,
        "thoracic": thoracic,
        "other": _other_numbering(found),
    }


def _other_numbering(found: Localization) -> dict[str, Any] | None:
    """The count's own runner-up, or else each vertebra's, if those make one numbering."""
    row = [vertebra for vertebra in found.vertebrae if vertebra.level]
    names = list(found.count.other_levels) if found.count else []
    names = names or [(v.runner_up_level if v.level_doubts else None) or v.level for v in row]
    if names == [vertebra.level for vertebra in row] or len(names) != len(row):
        return None
    if names != [level for level in LEVELS if level in names]:
        return None
    other = with_names(found, {vertebra.level: name for vertebra, name in zip(row, names, strict=True)})
    return {"names": names, "thoracic": counted_places(other)[1]}


def _lines(by_level: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Each sentence once, after the levels that it is about."""
    levels_of = defaultdict(list)
    for level, sentences in by_level.items():
        for sentence in sentences:
            levels_of[sentence].append(level or "Landmarks")
    return tuple(
        str(sentence) if levels == [SPINE] else f"{', '.join(levels)}: {sentence}"
        for sentence, levels in levels_of.items()
    )
