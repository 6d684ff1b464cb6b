"""What a reviewer decides about a batch's scans, on its page or in Slicer.

A decision is a file beside the scan's results. It holds while the landmarks and the voxels are those that were seen.
The tables and the page show it, and a correction is measured, when the batch is next run.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.cohort.records import DECISION, LANDMARKS, Record, digest_of, load_records
from vertebra_mrf.cohort.resuming import own_digests
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.markups import encode_landmarks
from vertebra_mrf.files.ownership import Others, Output, write_outputs
from vertebra_mrf.files.seals import digest

Decision = Literal["accepted", "rejected", "renumbered", "corrected", "none"]

_LAPSED = "It was rejected, but its results have changed since."


def doubtful_scans(output: PathLike) -> list[Record]:
    """The scans of a batch that have landmarks and doubts, and no decision yet. The least confident come first.

    A record's scan is at its `parts` below the batch's input folder, and its landmarks at `stem` + ".mrk.json".
    """
    records = (with_decision(Path(output), record) for record in load_records(Path(output)))
    doubtful = (record for record in records if record.status == "done" and record.needs_review)
    return sorted(doubtful, key=lambda record: (record.confidence, -len(record.doubts), record.name))


def store_decision(output: PathLike, record: Record, decision: Decision) -> None:
    """Accept or reject a scan with its landmark file as it is now. "none" takes a decision back."""
    if decision not in get_args(Decision):
        raise InputError(f"'{decision}' is no decision; use one of {', '.join(get_args(Decision))}.")
    key = digest_of(Path(output, record.stem + LANDMARKS))
    write_outputs({Path(output, record.stem + DECISION): _encode(record, decision, key)}, "replace")


def store_correction(
    output: PathLike, record: Record, localization: Localization, names: Mapping[str, str] | None = None
) -> None:
    """Replace a scan's landmarks by a person's. An earlier correction is kept beside them.

    `names` are the new levels by the old, if renumbering is all that was done.
    """
    path, note = (Path(output, record.stem + suffix) for suffix in (LANDMARKS, DECISION))
    landmarks = replace(encode_landmarks(localization), computed=False)
    decision: Decision = "renumbered" if names else "corrected"
    outputs = {
        path: landmarks,
        note: _encode(record, decision, digest(landmarks.data), seen=digest_of(path), names=names),
    }
    others: dict[Path, Others] = {path: "set aside", note: "replace"}
    write_outputs(outputs, others, own_digests(record))


def with_decision(output: Path, record: Record) -> Record:
    """The record with the decision that holds for it. A rejected scan never returns to the study unnoticed."""
    stored = stored_decision(output, record)
    if record.status == "failed" or stored.get("decision", "none") == "none":
        return record
    if (stored.get("landmarks"), stored.get("voxels")) == (
        digest_of(output / (record.stem + LANDMARKS)),
        record.voxels,
    ):
        return replace(record, decision=stored["decision"])
    return replace(record, doubts=(*record.doubts, _LAPSED)) if stored["decision"] == "rejected" else record


def stored_decision(output: Path, record: Record) -> dict[str, Any]:
    """Empty if there is none. A damaged one is refused, as it may have been a rejection."""
    path = output / (record.stem + DECISION)
    try:
        stored = json.loads(path.read_bytes())
        if stored["decision"] not in get_args(Decision):
            raise ValueError
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"Cannot read the decision in '{path}'; delete it, and review that scan again.") from error
    return stored


def _encode(record: Record, decision: Decision, landmarks: str, **further: object) -> Output:
    fields = {"decision": decision, "landmarks": landmarks, "voxels": record.voxels, **further}
    return Output(json.dumps(fields, indent=1).encode() + b"\n", computed=False)
