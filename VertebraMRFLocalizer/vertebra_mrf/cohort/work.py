"""One scan's work, which is the same on a local process and on a cluster."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from vertebra_mrf.cohort.records import LANDMARKS, REPORT, SEGMENTATION, THUMBNAIL, Job, Record
from vertebra_mrf.cohort.scans import fingerprint
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.files.markups import read_landmarks, write_landmarks
from vertebra_mrf.files.picture import write_picture
from vertebra_mrf.files.report import write_report
from vertebra_mrf.landmarks import Vertebra
from vertebra_mrf.localizing import localize
from vertebra_mrf.measurements.run import measure
from vertebra_mrf.model import Model, load_model
from vertebra_mrf.segmentation.results import SegmentedVertebra
from vertebra_mrf.segmentation.writing import write_segmentation
from vertebra_mrf.segmenting import segment

_THUMBNAIL_HEIGHT = 480


def process(job: Job) -> Record:
    """Write a scan's results. Any error becomes the record of a failure."""
    try:
        return _process(job)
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


def _process(job: Job) -> Record:
    model = _model(job.model, fingerprint(Path(job.model)) if job.model else "")
    volume = read_volume(Path(job.folder, job.name), series=job.series)
    found = read_landmarks(job.path(LANDMARKS)) if job.edited else localize(volume, model)
    suffixes, notes, doubts = [REPORT, THUMBNAIL], list(found.notes), _doubts(found.vertebrae)
    write_report(job.path(REPORT), found, measure(found, volume))
    write_picture(job.path(THUMBNAIL), volume, found, height=_THUMBNAIL_HEIGHT)
    if found.vertebrae and job.segment:
        try:
            segmentation = segment(volume, found, model)
        except InputError as error:  # the landmarks are still worth having
            doubts.append(f"Not segmented: {error}")
        else:
            write_segmentation(job.path(SEGMENTATION), segmentation)
            suffixes.append(SEGMENTATION)
            doubts += _doubts(segmentation.vertebrae)
            notes += segmentation.notes
    if found.vertebrae:
        suffixes.append(LANDMARKS)
        if not job.edited:
            write_landmarks(job.path(LANDMARKS), found)
    return Record(
        job.name,
        job.stem,
        "done" if found.vertebrae else "empty",
        " ".join(dict.fromkeys(notes)),
        levels=tuple(vertebra.level for vertebra in found.vertebrae if vertebra.level),
        doubts=tuple(dict.fromkeys(doubts)),
        confidence=round(float(min((min(v.confidence, v.level_confidence) for v in found.vertebrae), default=1)), 3),
        suffixes=tuple(suffixes),
        signature=job.signature,
        landmarks_digest=job.digest_of(LANDMARKS),
        segmentation_digest=job.digest_of(SEGMENTATION) if SEGMENTATION in suffixes else "",
        edited=job.edited,
    )


def _doubts(vertebrae: Iterable[Vertebra | SegmentedVertebra]) -> list[str]:
    levels_of = defaultdict(list)
    for vertebra in vertebrae:
        for reason in vertebra.review_reasons:
            levels_of[reason].append(vertebra.level or "Landmarks")
    return [f"{', '.join(levels)}: {reason}" for reason, levels in levels_of.items()]
