"""Keeping the finished stages of a training, so that cross-validation and a restart reuse them."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.archive import read_archive, write_archive
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.images import data_files
from vertebra_mrf.files.schema import Kind

T = TypeVar("T")

_NOT_LEARNING = ("api", "cli", "cohort", "evaluation", "measurements", "thesis", "gvf", "workers")


@dataclass(frozen=True)
class StageCache:
    """A stage is reused only for the same scans, labels, seed, settings and program. No folder means no cache."""

    folder: Path | None
    key: str

    def fetch(self, name: str, schema: Kind, build: Callable[[], T], *inputs: object) -> T:
        if self.folder is None:
            return build()
        path = self.folder / f"{name}-{_digest([self.key, repr(inputs)])}.zip"
        try:
            return read_archive(path, schema)
        except InputError:
            stage = build()
            write_archive(path, stage, schema)
            return stage


def cache_for(folder: PathLike | None, cases: Sequence[Case], seed: int) -> StageCache:
    if folder is None:
        return StageCache(None, "")
    files = [path for case in cases for path in (case.volume_path, case.landmarks_path)]
    return StageCache(
        Path(folder),
        _digest([program_digest(), seed, [(case.name, case.patient) for case in cases], files_digest(files)]),
    )


def files_digest(paths: Iterable[Path]) -> str:
    """Of the contents of files with the voxels of a detached header, or of all files in folders."""
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path, *data_files(path)]:
            with suppress(FileNotFoundError), file.open("rb") as stream:  # reading the scan will name what is missing
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


@cache
def program_digest() -> str:
    package = Path(__file__).parents[1]
    return files_digest(path for path in sorted(package.rglob("*.py")) if path.parent.name not in _NOT_LEARNING)


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def user_cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vertebra-mrf"
