"""The one rule for what is ours to replace: a result whose seal is unbroken. All else is somebody's work."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, check_writable, replacing
from vertebra_mrf.files.seals import digest, is_sealed, with_seal

Others = Literal["refuse", "set aside", "replace"]
"""What to do about a file in the way that holds somebody's work."""

_DOUBLE_SUFFIXES = (".mrk.json", ".report.json", ".preview.jpg", ".seg.nrrd", ".nii.gz")


class OtherWorkError(InputError):
    """Writing would replace a file that somebody made or corrected."""


@dataclass(frozen=True)
class Output:
    """A file's contents. `computed` ones could be made again, and so are sealed; others hold a person's work."""

    data: bytes
    computed: bool = True

    def files(self, path: Path) -> dict[Path, bytes]:
        return with_seal(path, self.data) if self.computed else {path: self.data}


OBSOLETE = Output(b"")
"""In place of contents: an earlier result of this name would mislead, and goes if it is ours."""


def holds_other_work(path: PathLike, ours: Collection[str] = ()) -> bool:
    """Whether a file is there that is not an untouched result. `ours` are the digests of results without a seal."""
    try:
        data = Path(path).read_bytes()
        return bool(data) and not is_sealed(Path(path), data) and digest(data) not in ours
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True


def check_outputs(paths: Iterable[PathLike], inputs: Iterable[PathLike] = (), *, overwrite: bool = False) -> None:
    """Refuse, before any long work, outputs that cannot be written or would replace an input or somebody's work."""
    taken = {Path(path).resolve() for path in inputs}
    for path in paths:
        check_writable(path)
        if Path(path).resolve() in taken:
            raise InputError(f"'{path}' is named twice and would be overwritten; choose another name.")
        taken.add(Path(path).resolve())
        if not overwrite and holds_other_work(path):
            raise _refusal(path)


def write_outputs(
    outputs: Mapping[Path, Output], others: Others | Mapping[Path, Others] = "refuse", ours: Collection[str] = ()
) -> None:
    """Write all or none. Files in the way are judged at the last moment, since a user may save one at any time."""
    obsolete = [path for path, output in outputs.items() if output is OBSOLETE and path.is_file()]
    outputs = {path: output for path, output in outputs.items() if output is not OBSOLETE}
    files = {path: data for target, output in outputs.items() for path, data in output.files(target).items()}
    files = {path: data for path, data in files.items() if not _holds(path, data)}
    with replacing(files):
        rules = {path: others if isinstance(others, str) else others[path] for path in outputs if path in files}
        rules = {path: rule for path, rule in rules.items() if rule != "replace" and holds_other_work(path, ours)}
        for path, rule in rules.items():
            if rule == "refuse":
                raise _refusal(path)
        for path in rules:
            _set_aside(path)
        for path in obsolete:
            if not holds_other_work(path, ours):
                path.unlink()
            elif (others if isinstance(others, str) else others[path]) == "set aside":
                _set_aside(path)


def _refusal(path: PathLike) -> OtherWorkError:
    return OtherWorkError(
        f"'{path}' holds more than predictions that this program wrote; "
        "choose another name, delete it, or ask to overwrite it (--overwrite, or overwrite=True)."
    )


def _holds(path: Path, data: bytes) -> bool:
    try:
        return path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError:
        return False


def _set_aside(path: Path) -> None:
    suffix = next((end for end in _DOUBLE_SUFFIXES if path.name.endswith(end)), path.suffix)
    try:
        stem = f"{path.name.removesuffix(suffix)}.corrected-{digest(path.read_bytes())[:8]}"
        names = (path.with_name(f"{stem}-{n}{suffix}" if n else stem + suffix) for n in count())
        path.rename(next(name for name in names if not name.exists()))
    except OSError as error:
        raise InputError(
            f"Cannot move '{path}' aside ({error.strerror}); close any program that has it open."
        ) from error
