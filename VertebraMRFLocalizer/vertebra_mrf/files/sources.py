"""Telling what a user gave: landmarks, a label map or a scan. Each file is read once."""

import os
from dataclasses import dataclass
from pathlib import Path

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import ImageSource, name_of, read_volume, suffix_of
from vertebra_mrf.files.label_maps import labels_in, looks_like_labels, read_named_segments
from vertebra_mrf.files.markups import read_landmarks
from vertebra_mrf.geometry.volume import Volume


@dataclass(frozen=True, eq=False)
class Source:
    """Exactly one is set. `labels` are as `read_label_map` gives them. A `scan` is any other image, CT or not."""

    landmarks: Localization | None = None
    labels: Volume | None = None
    scan: Volume | None = None


def read_source(source: Localization | ImageSource, *, series: str | None = None) -> Source:
    """Read landmarks by their suffix, and tell a label map from a scan by its header or its values."""
    if isinstance(source, Localization):
        return Source(landmarks=source)
    if isinstance(source, str | os.PathLike) and suffix_of(Path(source), (".json", ".fcsv")):
        return Source(landmarks=read_landmarks(source))
    if labels := read_named_segments(source):
        return Source(labels=labels)
    volume = read_volume(source, series=series)
    if not volume.is_2d and not volume.dicom_images and looks_like_labels(volume):
        return Source(labels=labels_in(volume, source))
    return Source(scan=volume)


def read_inputs(
    given: Localization | ImageSource, image: ImageSource | None, series: str | None
) -> tuple[Source, Volume | None]:
    """Something to measure, and its scan if that is given apart."""
    source = read_source(given, series=series if image is None else None)
    if source.scan and image is not None and not isinstance(given, Localization):
        raise InputError(f"{name_of(given)} is a scan and no mask, so it needs no second image; give only one CT.")
    return source, None if image is None else read_volume(image, series=series)
