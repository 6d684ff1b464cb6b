"""Findings, and the reasons why a value is withheld: their kinds, and the one place where they are worded."""

from vertebra_mrf.anatomy.doubts import Doubt, _

WORDING = {
    "fracture-wedge": _("Wedge fracture of Genant grade {grade}."),
    "fracture-biconcave": _("Biconcave fracture of Genant grade {grade}."),
    "fracture-crush": _("Crush fracture of Genant grade {grade}."),
    "cement": _("Cement or another very dense material in the body."),
    "metal": _("Metal in the vertebra."),
    "dense-body": _("The body is much denser than its neighbours."),
    "low-density": _("Low density: {hu} HU at {level}."),
    "curve-left": _("A curve of {degrees} degrees from {upper} to {lower}, convex to the left."),
    "curve-right": _("A curve of {degrees} degrees from {upper} to {lower}, convex to the right."),
    "grade-cut-off": _("No grade: the scan does not show the whole body."),
    "grade-unsure": _("No grade: this scan cannot tell whether the loss of height is a fracture."),
    "grade-no-middle": _("No grade: the corners show no fracture, but they say nothing of the endplates' middles."),
    "grade-doubtful": _("No grade: the outline of the body is in doubt."),
    "density-cut-off": _("No density: the scan does not show the whole body."),
    "density-fracture": _("No density: the body has or may have lost height, which packs its bone."),
    "density-cement": _("No density: the body holds cement or another very dense material."),
    "density-metal": _("No density: the vertebra holds metal."),
    "density-streaks": _("No density: metal or dense contrast agent in the same slices casts streaks."),
    "density-uneven": _("No density: too little of the body is even trabecular bone."),
    "density-outlier": _("No density: the body differs too much from its neighbours."),
    "no-sound-level": _("No density for the patient: no thoracic or lumbar body has one."),
}


class Remark(Doubt):
    """A finding, or a reason why a value is withheld. Like a `Doubt` it is a sentence with a `kind`."""

    _wording = WORDING
