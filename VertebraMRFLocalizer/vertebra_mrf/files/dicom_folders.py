"""Which folders of DICOM files belong together as one scan."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_fields import Known
from vertebra_mrf.files.dicom_frames import Frame, Header, looks_like_dicom, read_dicom_header
from vertebra_mrf.files.dicom_stacks import MIN_SLICES, Stack, complete_each_other, cover_the_same_ground, stacks_of

_SeriesKey = tuple[str, str, str, tuple[int, int], tuple[float, ...]]


@dataclass(eq=False)
class _Group:
    """Folders, and their slices by series."""

    folders: list[Path]
    series: dict[_SeriesKey, list[Frame]] = field(default_factory=lambda: defaultdict(list))


def group_folders(folders: Sequence[Path]) -> list[tuple[Path, ...]]:
    """Group folders of DICOM files into scans, in the order given.

    Folders with complementary parts of a series are joined. One with no slices is dropped if its study has a stack
    elsewhere. Three headers are read in a folder, and all only where those call for it. An unreadable folder stays.
    """
    samples = {folder: _sample(folder) for folder in folders}
    holders: dict[tuple, list[Path]] = defaultdict(list)
    for folder, headers in samples.items():
        for key in {key for frame in _slices(headers) for key in _identities(frame, headers)}:
            holders[key].append(folder)
    groups = {folder: _Group([folder]) for folder in samples}
    for sharing in holders.values():
        if len(sharing) > 1:
            _join(sharing, groups)
    distinct = list(dict.fromkeys(groups.values()))
    studies = {
        (frame.patient, frame.study_uid)
        for group in distinct
        if _seems_a_stack(group, samples)
        for folder in group.folders
        for frame in _slices(samples[folder])
    }
    return [tuple(sorted(group.folders)) for group in distinct if not _is_accessory(group, samples, studies)]


def _files(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    return []


def _headers(paths: Iterable[Path]) -> Iterable[Header | None]:
    """None for each file that cannot be read."""
    known = Known()
    for path in paths:
        try:
            if looks_like_dicom(path):
                yield read_dicom_header(path, known)
        except (OSError, InputError):
            yield None


def _sample(folder: Path) -> list[Header]:
    """From the start, the middle and the end. Two frames stand for a multi-frame file."""
    paths = _files(folder)
    runs = [paths] if len(paths) <= 3 else [paths, paths[len(paths) // 2 :], paths[::-1]]
    found = [header for run in runs for header in islice(filter(None, _headers(run)), 3 // len(runs))]
    return [Header(header.patient, header.study_uid, header.frames[:2]) for header in found]


def _slices(headers: Iterable[Header | None]) -> list[Frame]:
    return [frame for header in headers if header for frame in header.frames if frame.is_slice]


def _key(frame: Frame) -> _SeriesKey:
    return frame.patient, frame.modality, frame.series_number, frame.shape_ji, tuple(frame.steps_lps.round(2).flat)


def _identities(frame: Frame, sample: list[Header]) -> list[tuple]:
    """What another part of its series would share. A study's UID means nothing if every file has its own."""
    is_study_sound = len({header.study_uid for header in sample}) < 3
    return [(_key(frame), "series", frame.series_uid), (_key(frame), frame.study_uid if is_study_sound else None)]


def _join(folders: list[Path], groups: dict[Path, _Group]) -> None:
    joined: list[_Group] = []
    for group in dict.fromkeys(groups[folder] for folder in folders):
        if not group.series:
            for frame in _slices(_headers(_files(group.folders[0]))):
                group.series[_key(frame)].append(frame)
        if other := next((other for other in reversed(joined) if _are_parts(other, group)), None):
            other.folders += group.folders
            for key, frames in group.series.items():
                other.series[key] += frames
            groups.update(dict.fromkeys(group.folders, other))
        else:
            joined.append(group)


def _are_parts(a: _Group, b: _Group) -> bool:
    shared = [(a.series[key], b.series[key]) for key in a.series.keys() & b.series.keys()]
    is_one_patient = len({patient for patient, *_ in (*a.series, *b.series)}) == 1
    return is_one_patient and bool(shared) and all(_are_complementary(*parts) for parts in shared)


def _are_complementary(a: list[Frame], b: list[Frame]) -> bool:
    if not {frame.series_uid for frame in a} & {frame.series_uid for frame in b} - {""}:
        return complete_each_other(a, b)
    normal = Stack("", tuple(a)).normal_lps
    places_a, places_b = (set((np.array([f.position_lps for f in part]) @ normal).round(1)) for part in (a, b))
    if len(places_a & places_b) > min(len(places_a), len(places_b)) / 4:
        return False
    is_one_pass = {(f.acquisition, f.reconstruction) for f in a} & {(f.acquisition, f.reconstruction) for f in b}
    return bool(is_one_pass) or not cover_the_same_ground([a, b])


def _seems_a_stack(group: _Group, samples: dict[Path, list[Header]]) -> bool:
    slices = _slices(header for folder in group.folders for header in samples[folder])
    has_many = sum(len(_files(folder)) for folder in group.folders) >= MIN_SLICES
    return any(frame.index or has_many for frame in slices) and len({str(f.position_lps) for f in slices}) > 1


def _is_accessory(group: _Group, samples: dict[Path, list[Header]], studies: set[tuple[str, str]]) -> bool:
    """Whether it holds only scouts, reports, key images and the like, of a study that has a stack."""
    if _seems_a_stack(group, samples):
        return False
    headers = [header for folder in group.folders for header in _headers(_files(folder))]
    if not headers or not all(header and (header.patient, header.study_uid) in studies for header in headers):
        return False
    return not any(stack.is_real for stack in stacks_of(_slices(headers)))
