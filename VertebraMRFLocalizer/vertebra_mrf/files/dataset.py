"""A data set: a folder of scans, each with a landmark file of the same name."""

import json
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.images import PICTURE_SUFFIXES, VOLUME_SUFFIXES, read_volume, suffix_of, write_volume
from vertebra_mrf.files.markups import LANDMARK_SUFFIXES, read_landmarks, require_inside, write_landmarks
from vertebra_mrf.files.nifti import is_sheared
from vertebra_mrf.landmarks import Localization, Vertebra
from vertebra_mrf.volume.grid import Volume

_FACTS = "cases.json"
_MASK = "_mask"
_BAD_NAME = re.compile(rf'^$|^[. ]|[. ]$|[<>:"/\\|?*\x00-\x1f]|{_MASK}$|^.{{121}}', re.I)


@dataclass(frozen=True)
class Case:
    """One labelled scan. Its vertebrae need not be all those in view."""

    name: str
    patient: str
    volume_path: Path
    landmarks_path: Path
    mask_path: Path | None
    vertebrae: tuple[Vertebra, ...]
    rough_centres_lps: dict[str, np.ndarray] = field(default_factory=dict, compare=False)

    def read_volume(self) -> Volume:
        """The scan, having checked that the landmarks lie in it."""
        volume = read_volume(self.volume_path)
        require_inside(Localization(self.vertebrae), volume, f"'{self.landmarks_path}'")
        return volume

    def read_mask(self) -> Volume | None:
        return None if self.mask_path is None else read_volume(self.mask_path)


@dataclass(frozen=True)
class CaseSummary:
    """What a case holds, and what would stop training. `unconfirmed` points are predictions that nobody accepted."""

    name: str
    vertebrae: int = 0
    points: int = 0
    unconfirmed: int = 0
    levels: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


@dataclass
class _Files:
    name: str = ""
    volumes: list[Path] = field(default_factory=list)
    landmarks: list[Path] = field(default_factory=list)
    masks: list[Path] = field(default_factory=list)


_Facts = dict[str, tuple[str, dict[str, np.ndarray]]]


def read_dataset(folder: PathLike) -> tuple[Case, ...]:
    """The labelled cases in order of name. Scans without a landmark file are left out."""
    found, facts = _list_files(Path(folder)), _read_facts(Path(folder))
    cases = tuple(_case(files, facts) for files in found.values() if files.landmarks)
    if not cases:
        raise InputError(f"'{folder}' holds no labelled scan; put CASE.nii.gz and CASE.mrk.json side by side in it.")
    return cases


def read_case(folder: PathLike, name: str) -> Case:
    """One case, whatever the state of the others."""
    if not has_case(folder, name):
        raise InputError(f"The data set '{folder}' has no case '{name}'; check the name.")
    return _case(_list_files(Path(folder))[folded_name(name)], _read_facts(Path(folder)))


def has_case(folder: PathLike, name: str) -> bool:
    """Whether saving under this name would replace something."""
    files = _list_files(Path(folder)).get(folded_name(name)) if Path(folder).is_dir() else None
    return bool(files and files.name)


def inspect_dataset(folder: PathLike, *, read_scans: bool = False) -> tuple[CaseSummary, ...]:
    """Counts and problems per case, without raising. `read_scans` also opens each scan, which takes longer."""
    try:
        found, facts = _list_files(Path(folder)), _read_facts(Path(folder))
    except InputError as error:
        return (CaseSummary(Path(folder).name, problems=(str(error),)),)
    wanted = [files for files in found.values() if files.landmarks or any(map(Path.is_file, files.volumes))]
    return tuple(_summary(files, facts, read_scans) for files in wanted)


def save_case(folder: PathLike, name: str, volume: Volume, localization: Localization, overwrite: bool = False) -> Path:
    """Add a scan and its landmarks to a data set. Returns the landmark file."""
    if _BAD_NAME.search(name):
        raise InputError(f"'{name}' cannot name a case; use letters, digits and dashes, and do not end in {_MASK}.")
    require_inside(localization, volume, f"case '{name}'")
    root = Path(folder)
    old = (_list_files(root) if root.is_dir() else {}).get(folded_name(name), _Files())
    if any(path.is_dir() for path in old.volumes) or (old.name and not overwrite):
        raise InputError(f"The data set already has a case '{old.name}'; choose another name.")
    suffix = ".nrrd" if is_sheared(volume.ijk_to_lps) else ".nii.gz"  # Slicer would straighten a sheared NIfTI
    scan, landmarks = root / f"{name}{suffix}", root / f"{name}.mrk.json"
    write_volume(scan, volume)
    write_landmarks(landmarks, localization)
    for path in old.volumes + old.landmarks:
        if not (path.samefile(scan) or path.samefile(landmarks)):
            path.unlink()
    return landmarks


def folded_name(name: str) -> str:
    """Names that Windows or macOS would take for the same are the same."""
    return unicodedata.normalize("NFC", name).casefold()


def _list_files(folder: Path) -> dict[str, _Files]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot open the data set '{folder}' ({error.strerror}); give a folder of scans.") from error
    found: dict[str, _Files] = defaultdict(_Files)
    for path in paths:
        suffix = "" if path.is_dir() else suffix_of(path, (".seg.nrrd", *VOLUME_SUFFIXES, *LANDMARK_SUFFIXES))
        if suffix == ".seg.nrrd" or not (suffix or path.is_dir()):
            continue
        name = path.name[: len(path.name) - len(suffix)]
        if suffix in VOLUME_SUFFIXES and name.lower().endswith(_MASK):
            found[folded_name(name[: -len(_MASK)])].masks.append(path)
        else:
            files = found[folded_name(name)]
            files.name = files.name or name
            (files.landmarks if suffix in LANDMARK_SUFFIXES else files.volumes).append(path)
    return dict(sorted(found.items()))


def _read_facts(folder: Path) -> _Facts:
    path = folder / _FACTS
    try:
        return {
            folded_name(name.strip()): (
                str(entry.get("patient") or name).strip(),
                {
                    level: np.array(xyz, float).reshape(3)
                    for level, xyz in (entry.get("rough_centres_lps") or {}).items()
                },
            )
            for name, entry in (json.loads(path.read_bytes()) if path.exists() else {}).items()
        }
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f'Cannot read \'{path}\' ({error}); write it as {{"CASE": {{"patient": "ID"}}}}.') from error


def _case(files: _Files, facts: _Facts) -> Case:
    # A picture beside a scan of the same name is a preview of it.
    volumes = [path for path in files.volumes if not suffix_of(path, PICTURE_SUFFIXES)] or files.volumes
    if not files.landmarks:
        raise InputError(f"There is no {files.name}.mrk.json, so this scan is left out; annotate it to use it.")
    if not volumes:
        raise InputError(f"'{files.landmarks[0]}' has no scan beside it; add {files.name}.nii.gz or remove the file.")
    for paths in (volumes, files.landmarks, files.masks):
        if len(paths) > 1:
            raise InputError(f"Case '{files.name}' has both {paths[0].name} and {paths[1].name}; keep one of them.")
    patient, centres = facts.get(folded_name(files.name), (files.name, {}))
    vertebrae = read_landmarks(files.landmarks[0]).vertebrae
    return Case(files.name, patient, volumes[0], files.landmarks[0], next(iter(files.masks), None), vertebrae, centres)


def _summary(files: _Files, facts: _Facts, read_scans: bool) -> CaseSummary:
    try:
        case = _case(files, facts)
        if read_scans:
            case.read_volume()
    except InputError as error:
        return CaseSummary(files.name, problems=(str(error),))
    levels = tuple(vertebra.level for vertebra in case.vertebrae if vertebra.level and vertebra.points_lps)
    origins = [origin for vertebra in case.vertebrae for origin in vertebra.origins]
    problems = () if origins else ("No point has been placed; annotate a vertebra or remove the case.",)
    return CaseSummary(case.name, len(levels), len(origins), origins.count("predicted"), levels, problems)
