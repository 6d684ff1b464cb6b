"""A data set's cases.json: whose scan each case is. What it gets wrong would put one patient into two folds."""

import json
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.levels import parse_level
from vertebra_mrf.errors import InputError

FACTS_FILE = "cases.json"

_PATIENT_FIELDS = ("patient", "patientid")
_CENTRES_FIELDS = ("roughcentreslps", "roughcenterslps")
_REMARK_FIELDS = ("collection", "licence", "license", "doi", "view", "notes", "mask")


@dataclass(frozen=True)
class CaseFacts:
    """One entry. `key` is as the file has it, and `patient` is empty if it names none."""

    key: str = ""
    patient: str = ""
    rough_centres_lps: dict[str, np.ndarray] = field(default_factory=dict, compare=False)


def folded_name(name: str) -> str:
    """Normalise a name, so that those which Windows or macOS would take for the same are equal."""
    return unicodedata.normalize("NFC", name).casefold()


def read_facts(folder: Path, names: Collection[str], endings: Collection[str]) -> dict[str, CaseFacts]:
    """Read a folder's cases.json.

    The entries by folded case name. A key may be one of the folded `names` with one of a file's `endings`.
    """
    path = next((path for path in sorted(folder.iterdir(), reverse=True) if path.name.lower() == FACTS_FILE), None)
    if path is None:
        return {}
    try:
        entries = json.loads(path.read_bytes(), object_pairs_hook=lambda pairs: _once_each(pairs, path)).items()
        listed = [_entry(key, entry, path) for key, entry in entries]
    except InputError:
        raise
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f'Cannot read \'{path}\' ({error}); write it as {{"CASE": {{"patient": "ID"}}}}.') from error
    facts: dict[str, CaseFacts] = {}
    for entry in listed:
        key = folded_name(entry.key.strip())
        stems = [key, *sorted((key.removesuffix(end) for end in endings if key.endswith(end)), key=len, reverse=True)]
        name = next((stem for stem in stems if stem in names), stems[-1])
        if facts.setdefault(name, entry) is not entry:
            raise InputError(f"'{path}' lists one case as '{facts[name].key}' and as '{entry.key}'; keep one of them.")
    return facts


def require_known(facts: dict[str, CaseFacts], names: Collection[str], folder: Path) -> None:
    """Refuse an entry for a case that is not among the folded `names`: it may be meant for one that has none."""
    unknown = [entry.key for name, entry in facts.items() if name not in names]
    if unknown and any(name not in facts for name in names):
        more = f" (and {len(unknown) - 1} more)" if len(unknown) > 1 else ""
        raise InputError(
            f"'{folder / FACTS_FILE}' lists '{unknown[0]}'{more}, but the folder has no such case; "
            "correct the name or remove the entry."
        )


def _once_each(pairs: list[tuple[str, Any]], path: Path) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"'{path}' has the key '{key}' twice; keep one of them.")
        found[key] = value
    return found


def _entry(key: str, entry: Any, path: Path) -> CaseFacts:
    source = f"The entry '{key}' of '{path}'"
    values = entry if isinstance(entry, dict) else {"patient": entry}
    plain = {name: re.sub(r"[\W_]", "", name.casefold()) for name in values}
    patients, centres = ([name for name in values if plain[name] in own] for own in (_PATIENT_FIELDS, _CENTRES_FIELDS))
    patients = [name for name in patients if plain[name] == "patient"] or patients
    for fields in (patients, centres):
        if len(fields) > 1:
            raise InputError(f"{source} has both '{fields[0]}' and '{fields[1]}'; keep one of them.")
    patient = _patient(values[patients[0]], source) if patients else ""
    for name in (name for name in values if plain[name] not in (*_PATIENT_FIELDS, *_CENTRES_FIELDS, *_REMARK_FIELDS)):
        if not centres and get_close_matches(plain[name], _CENTRES_FIELDS, cutoff=0.8):
            raise InputError(f"{source} has the unknown field '{name}'; spell it 'rough_centres_lps'.")
        if not patients:
            raise InputError(f"{source} has the unknown field '{name}' and no 'patient'; correct it, or add that.")
    by_level = (values[centres[0]] if centres else None) or {}
    try:
        centres_lps = {parse_level(level): np.array(xyz, float).reshape(3) for level, xyz in by_level.items()}
    except (InputError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f'{source} has a wrong rough centre; write each as in "L1": [x, y, z].') from error
    return CaseFacts(key, patient, centres_lps)


def _patient(value: Any, source: str) -> str:
    if isinstance(value, bool | list | dict):
        raise InputError(f"{source} has {json.dumps(value)} as its patient; give one name or number.")
    if isinstance(value, float) and value.is_integer():  # as a table with empty cells exports whole numbers
        value = int(value)
    return "" if value is None or value != value else str(value).strip()
