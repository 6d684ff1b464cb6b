"""One scan's work, which is the same on a local process and on a cluster."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.api.checking import checked
from vertebra_mrf.api.exporting import ScanResult
from vertebra_mrf.api.fitting import fit_landmarks
from vertebra_mrf.api.localizing import localize
from vertebra_mrf.cohort.describing import details_of, picture_of, record_of
from vertebra_mrf.cohort.records import (
    LANDMARKS,
    REPORT,
    SEGMENTATION,
    THUMBNAIL,
    Job,
    Record,
    encode_record,
    load_record,
    record_path,
)
from vertebra_mrf.cohort.resuming import has_same_landmarks, own_digests
from vertebra_mrf.cohort.scans import fingerprint
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.files.markups import decode_landmarks, encode_landmarks, read_landmarks
from vertebra_mrf.files.ownership import OBSOLETE, Others, OtherWorkError, Output, holds_other_work, write_outputs
from vertebra_mrf.files.seals import digest
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.model import Model, load_model

_SAME_POINTS_MM = 2.0  # two models differ by less, and two scans or two counts of levels by far more


def process(job: Job) -> Record:
    """Write a scan's results and its record. Any error becomes the record of a failure, and changes no file."""
    try:
        model = _model(job.model, fingerprint([Path(job.model)]) if job.model else "")
        paths = tuple(Path(job.folder, part) for part in job.parts)
        volume = read_volume(paths, series=job.series)
        try:
            return _process(job, volume, model)
        except OtherWorkError:  # the landmarks were corrected meanwhile, so the results must follow those
            return _process(job, volume, model)
    except InputError as error:
        return job.failure(str(error))
    except MemoryError:
        return job.failure("Memory ran out; use fewer workers.")
    except Exception as error:  # a bug of ours on one odd scan must not stop a thousand others
        return job.failure(f"Unexpected {type(error).__name__} ({error}); run 'localize' on this scan and report it.")


@lru_cache(maxsize=1)
def _model(path: str | None, _fingerprint: str) -> Model:
    """A cluster's workers outlive a run, and the file may have been trained anew since."""
    return load_model(path)


def _process(job: Job, volume: Volume, model: Model) -> Record:
    old = load_record(Path(job.output), job.stem)
    ours, landmarks_digest, placed_on = own_digests(old), job.digest_of(LANDMARKS), _voxels_digest(volume)
    edited = holds_other_work(job.path(LANDMARKS), ours)
    outputs: dict[Path, Output] = {}
    if edited:
        found, placed_on = _corrected(job, volume, old)
    elif old and landmarks_digest and has_same_landmarks(job, old):
        found = read_landmarks(job.path(LANDMARKS))
    elif (found := localize(volume, model)).vertebrae:
        outputs[job.path(LANDMARKS)] = encode_landmarks(found)
        found = decode_landmarks(outputs[job.path(LANDMARKS)].data, job.name)  # as a later run will see them

    # A mask of ours must not fall behind its landmarks, even if this run did not ask for one.
    segment = job.segment or _is_own(job.path(SEGMENTATION), ours)
    result, failures = _measured(job, ScanResult(volume, found, name=job.name), model, segment)
    picture = picture_of(result)
    outputs |= result.outputs(
        report=job.path(REPORT),
        picture=None if picture else job.path(THUMBNAIL),
        masks=job.path(SEGMENTATION) if segment else None,
    )
    outputs |= {job.path(THUMBNAIL): picture.encoded(THUMBNAIL)} if picture else {}

    digests = {LANDMARKS: landmarks_digest} if edited or found.vertebrae else {}
    for suffix in (LANDMARKS, SEGMENTATION, REPORT, THUMBNAIL):
        if (path := job.path(suffix)) in outputs:
            digests[suffix] = digest(outputs[path].files(path)[path])
    if old and holds_other_work(job.path(SEGMENTATION), ours) and _inherits_mask(job, old, found):
        outputs.pop(job.path(SEGMENTATION), None)
    # What is left of the scan as it was. A user's mask stays while its voxels do.
    is_another_scan = old is not None and old.placed_on not in ("", _voxels_digest(volume)) and not edited
    for suffix in {LANDMARKS, SEGMENTATION} - set(digests):
        if is_another_scan or _is_own(job.path(suffix), ours):
            outputs[job.path(suffix)] = OBSOLETE
    record = replace(record_of(job, result, failures), edited=edited, digests=digests, placed_on=placed_on)
    record = replace(record, segmented=segment, fitted=segment or job.findings, voxels=_voxels_digest(volume))
    _save(job, outputs, record, encode_record(record, details_of(result, picture)), ours)
    return record


def _measured(job: Job, result: ScanResult, model: Model, segment: bool) -> tuple[ScanResult, list[str]]:
    """With surfaces and their findings, or with the reason why not. Other images and anatomy have none to give."""
    found = result.localization
    has_findings = job.findings and result.is_ct and any(vertebra.level for vertebra in found.vertebrae)
    if not found.vertebrae or not (segment or has_findings):
        return result, []
    try:
        fitted = fit_landmarks(result.volume, found, model)
    except InputError as error:  # the landmarks are still worth having
        return result, [f"Not segmented: {error}"]
    return replace(result, segmentation=fitted.segmentation(), measured=fitted.measurements()), []


def _corrected(job: Job, volume: Volume, old: Record | None) -> tuple[Localization, str]:
    """The user's landmarks if they fit the scan, and the digest of the voxels that they were placed on."""
    path, now = job.path(LANDMARKS), _voxels_digest(volume)
    found = checked(read_landmarks(path), volume, f"the corrected '{path}'")
    if old is None or old.placed_on in ("", now):
        return found, now
    if any(vertebra.has_doubt("off-bone") for vertebra in found.vertebrae):
        raise InputError(f"'{path}' was corrected on another scan; move it away, or use another output folder.")
    if old.edited and old.digests.get(LANDMARKS) != job.digest_of(LANDMARKS):  # looked at again since it was marked
        return found, now
    return replace(
        found, vertebrae=tuple(v.with_reasons([Doubt("scan-changed")]) for v in found.vertebrae)
    ), old.placed_on


def _inherits_mask(job: Job, old: Record, found: Localization) -> bool:
    """Whether a scan is redone only because release 0.1.0 did it, so that a corrected mask can stay in its place."""
    if old.signature or not old.digests.get(LANDMARKS) or job.digest_of(LANDMARKS) != old.digests[LANDMARKS]:
        return False
    before, now = read_landmarks(job.path(LANDMARKS)).points_lps, found.points_lps
    moves_mm = [np.linalg.norm(now[label] - before[label]) for label in before.keys() & now.keys()]
    return bool(moves_mm and np.median(moves_mm) < _SAME_POINTS_MM)


def _save(job: Job, outputs: dict[Path, Output], record: Record, encoded: Output, ours: set[str]) -> None:
    place = record_path(Path(job.output), job.stem)
    others: dict[Path, Others] = dict.fromkeys(outputs, "set aside")
    others |= {job.path(LANDMARKS): "refuse", place: "replace"}
    write_outputs(outputs | {place: encoded}, others, ours)


def _is_own(path: Path, ours: set[str]) -> bool:
    return path.is_file() and not holds_other_work(path, ours)


def _voxels_digest(volume: Volume) -> str:
    """The same for one scan in any format."""
    sample = volume.voxels_kji[::3, ::7, ::7].astype("<f4")
    return digest(sample.tobytes() + (volume.ijk_to_lps.round(1) + 0.0).tobytes())
