"""A data set: a folder of scans, each with a landmark file of the same name."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from vertebra_mrf.anatomy.codes import DERIVED_CODES
from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.case_facts import FACTS_FILE, CaseFacts, folded_name, read_facts, require_known
from vertebra_mrf.files.images import PICTURE_SUFFIXES, VOLUME_SUFFIXES, encode_volume, read_volume, suffix_of
from vertebra_mrf.files.markups import LANDMARK_SUFFIXES, encode_landmarks, read_landmarks, require_inside
from vertebra_mrf.files.ownership import Output, write_outputs
from vertebra_mrf.geometry.volume import Volume

MASK_ENDINGS = ("_mask", "_msk", "_seg")
"""What the name of a label map ends in, before its suffix."""

Reader = Callable[[Path], Volume]

_BAD_NAME = re.compile(r'^$|^[. ]|[. ]$|[<>:"/\\|?*\x00-\x1f]|^.{121}')
_FILE_ENDINGS = (
    *LANDMARK_SUFFIXES,
    *(end + suffix for end in ("", *MASK_ENDINGS) for suffix in ("", ".img", *VOLUME_SUFFIXES) if end or suffix),
    "/",
)


@dataclass(frozen=True)
class Case:
    """One labelled scan of a data set.

    Attributes
    ----------
    name : str
        What its files are called, without suffix.
    patient : str
        From cases.json, or else its name. One patient's cases always share a fold.
    volume_path, landmarks_path : Path
        The scan and its landmark file.
    mask_path : Path or None
        Its label map, if it has one.
    vertebrae : tuple of Vertebra
        Those that are labelled, which need not be all in view.
    rough_centres_lps : dict of str to (3,) array
        From cases.json, by level: where vertebrae lie that lack corners.
    reader : callable
        Opens the scan and the mask.
    """

    name: str
    patient: str
    volume_path: Path
    landmarks_path: Path
    mask_path: Path | None
    vertebrae: tuple[Vertebra, ...]
    rough_centres_lps: dict[str, np.ndarray] = field(default_factory=dict, compare=False)
    reader: Reader = field(default=read_volume, compare=False, repr=False)

    def read_volume(self) -> Volume:
        """Read the scan, and check that the landmarks lie in it."""
        volume = self.reader(self.volume_path)
        require_inside(Localization(self.vertebrae), volume, f"'{self.landmarks_path}'")
        return volume

    def read_mask(self) -> Volume | None:
        """Read the label map, if there is one."""
        return None if self.mask_path is None else self.reader(self.mask_path)


@dataclass(frozen=True)
class Shape:
    """A label map without a CT. `patients` are whom a cases.json gives it to."""

    name: str
    path: Path
    patients: tuple[str, ...] = ()


@dataclass(frozen=True)
class CaseSummary:
    """What `inspect_dataset` found in one case.

    Attributes
    ----------
    name : str
        The case, or the folder or cases.json if the problem lies there.
    vertebrae, points : int
        How many are labelled.
    unconfirmed : int
        How many of the points are predictions that nobody has accepted.
    levels : tuple of str
        Those of the labelled vertebrae.
    problems : tuple of str
        Why training would stop, or would leave the case out.
    """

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


def read_dataset(folder: PathLike, *, shapes: PathLike | None = None, reader: Reader = read_volume) -> tuple[Case, ...]:
    """List the labelled cases of a folder. No scan is opened yet.

    Parameters
    ----------
    folder : path
        Holds CASE.nii.gz, or any other scan, beside CASE.mrk.json. Scans without landmarks are left out.
    shapes : path, optional
        A folder of further label maps, which cases.json may list too.
    reader : callable, optional
        Opens a scan or mask by its path; `read_volume` by default.

    Returns
    -------
    tuple of Case
        In order of name. `train` and `evaluate` take any selection of them.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> vertebra_mrf.write_volume("dataset/a.nrrd", ct)
    >>> vertebra_mrf.localize(ct).save("dataset/a.mrk.json")
    >>> [(case.name, len(case.vertebrae)) for case in vertebra_mrf.read_dataset("dataset")]
    [('a', 10)]
    """
    root, found = Path(folder), _list_files(Path(folder))
    names = {*found, *(_list_files(Path(shapes)) if shapes else ())}
    facts = _facts(root, names)
    cases = [_case(files, facts, reader) for files in found.values() if files.landmarks]
    if not cases:
        raise InputError(f"'{folder}' holds no labelled scan; put CASE.nii.gz and CASE.mrk.json side by side in it.")
    require_known(facts, names, root)
    spellings: dict[str, str] = {}  # P1 and p1 are one patient
    return tuple(replace(c, patient=spellings.setdefault(folded_name(c.patient), c.patient)) for c in cases)


def read_case(folder: PathLike, name: str, *, reader: Reader = read_volume) -> Case:
    """One case, whatever the state of the others."""
    if not has_case(folder, name):
        raise InputError(f"The data set '{folder}' has no case '{name}'; check the name.")
    found = _list_files(Path(folder))
    return _case(found[folded_name(name)], _facts(Path(folder), found), reader)


def read_shapes(folder: PathLike, dataset: PathLike | None = None) -> list[Shape]:
    """The label maps of a folder, with their patients from its own cases.json and from that of `dataset`."""
    root, found = Path(folder), _list_files(Path(folder))
    sources = [_facts(root, found)]
    require_known(sources[0], found, root)
    if dataset is not None:
        sources.append(_facts(Path(dataset), {*found, *_list_files(Path(dataset))}))
    shapes = []
    for name, files in found.items():
        if (path := _mask_of(name, files)) is not None:
            patients = (facts[name].patient for facts in sources if name in facts)
            shapes.append(Shape(name, path, tuple(filter(None, patients))))
    return sorted(shapes, key=lambda shape: shape.path)


def has_case(folder: PathLike, name: str) -> bool:
    """Whether saving under this name would replace something."""
    files = _list_files(Path(folder)).get(folded_name(name)) if Path(folder).is_dir() else None
    return bool(files and files.name)


def inspect_dataset(
    folder: PathLike, *, read_scans: bool = False, reader: Reader = read_volume
) -> tuple[CaseSummary, ...]:
    """Count each case's landmarks and list its problems, without raising.

    Parameters
    ----------
    folder : path
        A data set.
    read_scans : bool, optional
        Also open each scan and check that its landmarks lie in it, which takes longer.
    reader : callable, optional
        Opens a scan or mask by its path; `read_volume` by default.

    Returns
    -------
    tuple of CaseSummary
        In order of name.

    Examples
    --------
    >>> import vertebra_mrf
    >>> vertebra_mrf.write_volume("dataset/a.nrrd", vertebra_mrf.synthetic_spine())
    >>> vertebra_mrf.inspect_dataset("dataset")[0].problems
    ('There is no a.mrk.json, so this scan is left out; annotate it to use it.',)
    """
    try:
        found = _list_files(Path(folder))
        facts = _facts(Path(folder), found)
    except InputError as error:
        return (CaseSummary(Path(folder).name, problems=(str(error),)),)
    wanted = [files for files in found.values() if files.landmarks or any(map(Path.is_file, files.volumes))]
    summaries = [_summary(files, facts, reader, read_scans) for files in wanted]
    try:
        require_known(facts, found, Path(folder))
    except InputError as error:
        summaries.append(CaseSummary(FACTS_FILE, problems=(str(error),)))
    return tuple(summaries)


def save_case(folder: PathLike, name: str, volume: Volume, localization: Localization, overwrite: bool = False) -> Path:
    """Add a scan, as NRRD, and its landmarks to a data set. Returns the landmark file."""
    root = Path(folder)
    if _BAD_NAME.search(name) or (name.lower().endswith(MASK_ENDINGS) and not has_case(root, name)):
        raise InputError(
            f"'{name}' cannot name a case; use letters, digits and dashes, and do not end in {', '.join(MASK_ENDINGS)}."
        )
    require_inside(localization, volume, f"case '{name}'")
    old = (_list_files(root) if root.is_dir() else {}).get(folded_name(name), _Files())
    if any(path.is_dir() or suffix_of(path, (".zip",)) for path in old.volumes) or (old.name and not overwrite):
        raise InputError(f"The data set already has a case '{old.name}'; choose another name.")
    scan, landmarks = root / f"{name}.nrrd", root / f"{name}.mrk.json"
    files = {scan: encode_volume(volume, ".nrrd"), landmarks: encode_landmarks(localization).data}
    write_outputs({path: Output(data, computed=False) for path, data in files.items()}, "replace")
    for path in old.volumes + old.landmarks:
        # A picture may stay, as it is taken for a preview of the scan beside it.
        if not (path.samefile(scan) or path.samefile(landmarks) or suffix_of(path, PICTURE_SUFFIXES)):
            path.unlink()
    return landmarks


def _list_files(folder: Path) -> dict[str, _Files]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot open the folder '{folder}' ({error.strerror}); give a folder of scans.") from error
    suffixes = {
        path: "" if path.is_dir() else suffix_of(path, (".seg.nrrd", *VOLUME_SUFFIXES, *LANDMARK_SUFFIXES))
        for path in paths
    }
    names = {path: path.name[: len(path.name) - len(suffix)] for path, suffix in suffixes.items()}
    labelled = {folded_name(names[path]) for path in paths if suffixes[path] in LANDMARK_SUFFIXES}
    found: dict[str, _Files] = defaultdict(_Files)
    for path in paths:
        name, suffix = names[path], suffixes[path]
        if suffix == ".seg.nrrd" or not (suffix or path.is_dir()):
            continue
        # With landmarks of its own, it is a scan whatever its name ends in.
        if suffix in VOLUME_SUFFIXES and name.lower().endswith(MASK_ENDINGS) and folded_name(name) not in labelled:
            found[folded_name(name.rpartition("_")[0])].masks.append(path)
        else:
            files = found[folded_name(name)]
            files.name = files.name or name
            (files.landmarks if suffix in LANDMARK_SUFFIXES else files.volumes).append(path)
    return dict(sorted(found.items()))


def _facts(folder: Path, names: Collection[str]) -> dict[str, CaseFacts]:
    return read_facts(folder, names, _FILE_ENDINGS)


def _case(files: _Files, facts: dict[str, CaseFacts], reader: Reader) -> Case:
    if not files.landmarks:
        raise InputError(f"There is no {files.name}.mrk.json, so this scan is left out; annotate it to use it.")
    if not files.volumes:
        raise InputError(f"'{files.landmarks[0]}' has no scan beside it; add {files.name}.nii.gz or remove the file.")
    # A picture beside a scan of the same name is a preview of it, and a zip is where it was unpacked from.
    scan = _best(files.name, files.volumes, lambda path: suffix_of(path) in (*PICTURE_SUFFIXES, ".zip"))
    landmarks = _best(files.name, files.landmarks, lambda path: False)
    known = facts.get(folded_name(files.name), CaseFacts())
    vertebrae, mask = tuple(map(_as_labels, read_landmarks(landmarks).vertebrae)), _mask_of(files.name, files)
    patient = known.patient or files.name
    return Case(files.name, patient, scan, landmarks, mask, vertebrae, known.rough_centres_lps, reader)


def _as_labels(vertebra: Vertebra) -> Vertebra:
    """Points that were derived from a surface are no labels until a person confirms them."""
    labels = (mark for mark in vertebra.landmarks if mark.code not in DERIVED_CODES or mark.origin != "predicted")
    return replace(vertebra, landmarks=tuple(labels))


def _mask_of(name: str, files: _Files) -> Path | None:
    """Beside CASE_mask, a CASE_seg or CASE_msk is taken to hold something else."""
    masks = [path for path in files.masks if not suffix_of(path, PICTURE_SUFFIXES)]
    return _best(name, masks, lambda path: not suffix_of(path, (f"_mask{suffix_of(path)}",))) if masks else None


def _best(name: str, paths: list[Path], is_second_choice: Callable[[Path], bool]) -> Path:
    best = [path for path in paths if not is_second_choice(path)] or paths
    if len(best) > 1:
        raise InputError(f"Case '{name}' has both {best[0].name} and {best[1].name}; keep one of them.")
    return best[0]


def _summary(files: _Files, facts: dict[str, CaseFacts], reader: Reader, read_scans: bool) -> CaseSummary:
    try:
        case = _case(files, facts, reader)
        if read_scans:
            case.read_volume()
    except InputError as error:
        return CaseSummary(files.name, problems=(str(error),))
    levels = tuple(vertebra.level for vertebra in case.vertebrae if vertebra.level and vertebra.points_lps)
    origins = [origin for vertebra in case.vertebrae for origin in vertebra.origins]
    problems = () if origins else ("No point has been placed; annotate a vertebra or remove the case.",)
    return CaseSummary(case.name, len(levels), len(origins), origins.count("predicted"), levels, problems)
