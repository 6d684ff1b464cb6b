"""What the reproduction of the thesis's section 5.3 compares, and what the thesis reported."""

from dataclasses import dataclass, replace
from typing import Any, get_args

from vertebra_mrf.descriptors.dissimilarity import Dissimilarity
from vertebra_mrf.matching.reading import Reading
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.methods.thesis.settings import THESIS_SETTINGS, reading_for
from vertebra_mrf.mrf.solvers import SolverName

GROUPS = {"L1-L3": ("L1", "L2", "L3"), "L4-L5": ("L4", "L5")}


@dataclass(frozen=True)
class Method:
    """One row of a table. `published_mm` has the thesis's error for each of `GROUPS`.

    `changes` are to the preset's `Reading`. Without `clicked`, the detectors get the crop alone.
    """

    name: str
    settings: MatchSettings = THESIS_SETTINGS
    spinous: bool = False
    published_mm: tuple[float, float] | None = None
    changes: tuple[tuple[str, Any], ...] = ()
    clicked: bool = True

    @property
    def reading(self) -> Reading:
        return replace(reading_for(self.settings), **dict(self.changes))


def _with(**overrides: Any) -> MatchSettings:
    return THESIS_SETTINGS.updated(overrides)


DEFAULT = Method("default preset")

SHAPE_INDEX = Method("shape index", published_mm=(5.43, 10.73))
_SPIN_IMAGE = Method("spin-image", _with(descriptor="spin-image"), published_mm=(5.52, 9.51))
_WITH_EDGES = Method("shape index + edges", _with(edge_descriptor=True), published_mm=(4.64, 14.55))
CONFIGURATIONS = (SHAPE_INDEX, _SPIN_IMAGE, _WITH_EDGES)

# The same three under the thesis's protocol, where the test patient's other vertebrae are trained on.
LEFT_OUT = tuple(replace(method, name=f"{method.name}, one vertebra left out") for method in CONFIGURATIONS)

_UNSMOOTHED = (("descriptor_sigma_mm", 0.0), ("gradient_sigma_mm", 0.0))
CHOICES = (
    SHAPE_INDEX,
    Method("100 candidates", _with(candidates=100, min_posterior=0)),
    Method("no Gaussian smoothing", changes=_UNSMOOTHED),
    Method("a median for each edge", changes=(("one_median", False),)),
    Method("no pair spared from pruning", changes=(("spared_sigmas", 0.0),)),
    Method("no pruning", _with(prune=False)),
    Method("the crop without the click", clicked=False),
)

CURES = (
    SHAPE_INDEX,
    Method("shape index + spinous tip", spinous=True),
    Method("shape index + oriented offsets", _with(offset_weight=0.5)),
    Method("shape index, top and bottom not shared", _with(shared_detectors=False)),
)

# With the exact solver, so that only the measure differs.
DISSIMILARITIES = (
    *(
        Method(f"{descriptor}, {measure}", _with(descriptor=descriptor, dissimilarity=measure, solver="maxsum"))
        for descriptor in ("shape-index", "spin-image")
        for measure in get_args(Dissimilarity)
    ),
    Method("shape-index-rings, chi-square", _with(descriptor="shape-index-rings", solver="maxsum")),
)

SOLVERS = tuple(Method(solver, _with(solver=solver)) for solver in get_args(SolverName))

METHODS = tuple(dict.fromkeys((*CONFIGURATIONS, *CHOICES, *CURES, *DISSIMILARITIES, *SOLVERS)))
