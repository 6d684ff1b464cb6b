"""A data set: a folder of scans, each with a landmark file of the same name."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.images import VOLUME_SUFFIXES, read_volume, write_volume
from vertebra_mrf.files.markups import LANDMARK_SUFFIXES, read_landmarks, write_landmarks
from vertebra_mrf.landmarks import Localization, Vertebra
from vertebra_mrf.volume.grid import Volume


@dataclass(frozen=True)
class Case:
    """One labelled scan."""

    name: str
    patient: str
    volume_path: Path
    landmarks_path: Path
    mask_path: Path | None
    vertebrae: tuple[Vertebra, ...]
    rough_centres_lps: dict[str, np.ndarray] = field(default_factory=dict, compare=False)

    def read_volume(self) -> Volume:
        return read_volume(self.volume_path)

    def read_mask(self) -> Volume | None:
        return None if self.mask_path is None else read_volume(self.mask_path)


def read_dataset(folder: PathLike) -> tuple[Case, ...]:
    """The cases in order of name."""
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"'{folder}' is not a folder; give a folder of scans and their .mrk.json files.")
    facts = json.loads((root / "cases.json").read_bytes()) if (root / "cases.json").exists() else {}
    files: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in root.iterdir():
        for suffix in VOLUME_SUFFIXES + LANDMARK_SUFFIXES:
            if path.name.lower().endswith(suffix) and not path.name.startswith("."):
                files[path.name[: -len(suffix)]]["landmarks" if suffix in LANDMARK_SUFFIXES else "volume"] = path
    return tuple(
        Case(
            name,
            facts.get(name, {}).get("patient", name),
            found["volume"],
            found["landmarks"],
            files.get(f"{name}_mask", {}).get("volume"),
            read_landmarks(found["landmarks"]).vertebrae,
            {k: np.array(v) for k, v in facts.get(name, {}).get("rough_centres_lps", {}).items()},
        )
        for name, found in sorted(files.items())
        if len(found) == 2
    )


def save_case(folder: PathLike, name: str, volume: Volume, localization: Localization, overwrite: bool = False) -> None:
    """Add a case to a data set."""
    if Path(folder, f"{name}.mrk.json").exists() and not overwrite:
        raise InputError(f"The data set already has a case '{name}'; choose another name.")
    write_volume(Path(folder, f"{name}.nii.gz"), volume)
    write_landmarks(Path(folder, f"{name}.mrk.json"), localization)
