"""Landmark files of release 0.1.0 are read whole."""

import json
import re

import pytest

from support.first_release import run_release
from vertebra_mrf import read_landmarks

# All that it wrote of a vertebra, apart from its checks of an annotation, which are run below.
SENTENCES = {
    "level-unanchored": "The level is uncertain: nothing in view fixes the count; it may be L2.",
    "level-variant": "The level is uncertain: the count of vertebrae is unusual here; it may be T13.",
    "level-beside-gap": "The level is uncertain: a vertebra next to it is hidden; it may be L2.",
    "level-ambiguous": "The level is uncertain: its shape and ribs fit more than one count; it may be L2.",
    "level-not-counted": "The level is uncertain: this model does not count levels.",
    "level-inserted": "The level is uncertain: it was counted from its neighbours when a vertebra was added.",
    "untrained-level": "The model has seen no example of this level.",
    "unseen-level": "The model has seen no L1.",
    "unlike-vertebra": "It looks little like a vertebra: metal, a collapse or the scan's border may hide it.",
    "unclear-points": "The image is unclear at PS, LT.",
    "unclear-vertebra": "The image is unclear at several of its points.",
    "uncalibrated": "This preset cannot tell a wrong match from a right one; its confidence is only a likeness.",
    "weak-match": "The match is only weakly like the examples.",
    "points-not-found": "Some landmarks were not found.",
    "undecided": "The solver ended undecided, so the points are means of several.",
    "mask-texture": "The image here does not look like a vertebra.",
    "mask-shape": "The bone's edge is far from any usual shape.",
    "mask-drifted": "The fit moved away from the landmarks.",
    "mask-metal": "Metal or cement hides the bone's edge.",
    "mask-cut-off": "The scan cuts this vertebra off.",
    "mask-untrained-level": "The model has seen no mask of this level.",
}
ANNOTATION_KINDS = {
    *("upside-down", "endplate-reversed", "back-to-front", "odd-distance"),
    *("both-sides-swapped", "left-tip-on-right", "right-tip-on-left"),
}
WRITE_DOUBTS = """
import json, sys
from itertools import permutations
from vertebra_mrf import Landmark, Localization, Vertebra
from vertebra_mrf.anatomy.checks import annotation_warnings
from vertebra_mrf.files.markups import read_landmarks, write_landmarks

points = read_landmarks(sys.argv[1]).vertebrae[2].points_lps
slips = [dict(zip(codes, points.values())) for codes in list(permutations(points))[::7]]
warnings = sorted({warning for slip in slips for warning in annotation_warnings("L2", slip)})
marks = (
    Landmark("PS", (1.0, 2.0, 3.0), "placed", pinned=True),
    Landmark("AS", (4.0, 5.0, 6.0), "accepted", 0.75),
    Landmark("LT", None, "predicted"),
)
vertebrae = (
    Vertebra("L1", marks, 0.5, 0.25, "L2", tuple(sys.argv[2:])),
    Vertebra("L2", marks, review_reasons=tuple(warnings)),
    Vertebra("", (Landmark("Navel", (7.0, 8.0, 9.0)),)),
)
write_landmarks("doubts.mrk.json", Localization(vertebrae, ("A note.",)))
"""


@pytest.fixture(scope="module")
def doubtful(release, old_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("landmarks")
    run_release(release, folder, WRITE_DOUBTS, old_files / "ct.mrk.json", *SENTENCES.values())
    return read_landmarks(folder / "doubts.mrk.json")


def test_a_result_reads_as_the_release_reported_it(old_files):
    found, report = read_landmarks(old_files / "ct.mrk.json"), json.loads((old_files / "ct.report.json").read_bytes())
    assert len(found.vertebrae) >= 5
    for vertebra, entry in zip(found.vertebrae, report["vertebrae"], strict=True):
        for name in ("level", "confidence", "level_confidence", "runner_up_level", "needs_review"):
            assert getattr(vertebra, name) == pytest.approx(entry[name], abs=2e-3)
        assert vertebra.centre_lps == pytest.approx(entry["centre_lps"], abs=2e-3)
        for mark, point in zip(vertebra.landmarks, entry["landmarks"], strict=True):
            for name in ("code", "position_lps", "confidence", "origin", "pinned"):
                assert getattr(mark, name) == pytest.approx(point[name], abs=2e-3)


def test_pins_origins_missing_points_free_names_and_notes_are_kept(doubtful):
    l1, _, free = doubtful.vertebrae
    assert [(mark.code, mark.position_lps, mark.origin, mark.confidence, mark.pinned) for mark in l1.landmarks] == [
        ("PS", (1, 2, 3), "placed", None, True),
        ("AS", (4, 5, 6), "accepted", 0.75, False),
        ("LT", None, "predicted", None, False),
    ]
    assert (l1.confidence, l1.level_confidence, l1.runner_up_level) == (0.5, 0.25, "L2")
    assert (free.level, list(free.points_lps), doubtful.notes) == ("", ["Navel"], ("A note.",))


def test_every_review_sentence_becomes_its_kind(doubtful):
    l1, l2, _ = doubtful.vertebrae
    assert [doubt.kind for doubt in l1.review_reasons] == list(SENTENCES)
    assert l1.review_reasons[0].parameters == {"other": "L2"}
    assert {doubt.kind for doubt in l2.review_reasons} == ANNOTATION_KINDS


def test_the_sentences_above_are_the_releases_own(release):
    source = "".join(path.read_text("utf-8") for path in release.rglob("*.py"))
    phrases = {phrase for text in SENTENCES.values() for phrase in re.split(r"[:;,.] ?|\b[A-Z][A-Z\d]+\b", text)}
    assert [phrase for phrase in phrases if phrase not in source] == []
