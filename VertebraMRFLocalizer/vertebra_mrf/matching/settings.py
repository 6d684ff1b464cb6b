"""The settings of the sparse model. The defaults are the thesis's (sections 4.2 and 4.3)."""

# ruff: noqa: RUF009 (`_setting` makes a dataclass field)
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args

from vertebra_mrf.anatomy.doubts import _
from vertebra_mrf.descriptors.dissimilarity import Dissimilarity
from vertebra_mrf.descriptors.gvf import PatchFrame
from vertebra_mrf.errors import InputError
from vertebra_mrf.mrf.solvers import SolverName

DescriptorName = Literal["shape-index", "shape-index-rings", "spin-image", "gvf-patch"]
InterestPoints = Literal["symmetry", "harris", "both"]

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Setting:
    """What a form needs to offer one setting: `choices` for a `str`, `limits` for a number, neither for a `bool`."""

    label: str
    help: str
    kind: type
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None

    def parse(self, name: str, value: object) -> Any:
        """The value as this setting's type. Text is accepted, as from a command line."""
        text = str(value).strip().lower()
        if self.limits is None:
            allowed = _TRUTH if self.kind is bool else dict(zip(self.choices, self.choices, strict=True))
            if text not in allowed:
                raise InputError(
                    f"{name} cannot be '{value}'; choose {' or '.join(self.choices or ('true', 'false'))}."
                )
            return allowed[text]
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        low, high = self.limits
        if not low <= number <= high or self.kind(number) != number:
            noun = "whole number" if self.kind is int else "number"
            raise InputError(f"{name} cannot be '{value}'; give a {noun} from {low:g} to {high:g}.")
        return self.kind(number)


def _setting(default: Any, label: str, help: str, *, choices: Any = None, limits: Any = None) -> Any:
    return field(default=default, metadata={"setting": Setting(label, help, type(default), get_args(choices), limits)})


def _weight(default: float, label: str, help: str) -> Any:
    return _setting(default, label, help, limits=(0, 100))


@dataclass(frozen=True)
class MatchSettings:
    """Validated on creation. The length, angle, edge and offset weights count only as shares of their sum."""

    candidates: int = _setting(
        600, _("Candidates"), _("Most candidates per landmark, before top and bottom share theirs."), limits=(1, 2000)
    )
    candidate_spacing_mm: float = _setting(
        0.0, _("Candidate spacing (mm)"), _("A candidate this near to a better one is dropped."), limits=(0, 20)
    )
    min_posterior: float = _setting(
        0.3, _("Least posterior"), _("The detector's posterior that a candidate must exceed."), limits=(0, 0.99)
    )
    shared_detectors: bool = _setting(
        True, _("Shared detectors"), _("A wall's top and bottom corner have the same candidates.")
    )
    descriptor: DescriptorName = _setting(
        "shape-index", _("Descriptor"), _("What is compared round each candidate."), choices=DescriptorName
    )
    min_radius_mm: float = _setting(
        2.0, _("Inner radius (mm)"), _("The descriptor's innermost ring."), limits=(0.5, 20)
    )
    max_radius_mm: float = _setting(6.0, _("Outer radius (mm)"), _("The descriptor's support."), limits=(2, 20))
    dissimilarity: Dissimilarity = _setting(
        "chi-square", _("Dissimilarity"), _("How two descriptors are compared."), choices=Dissimilarity
    )
    edge_descriptor: bool = _setting(
        False, _("Edge descriptor"), _("Also compare the gradients along each edge (eq. 4.3).")
    )
    descriptor_weight: float = _weight(1.0, _("Descriptor weight"), _("Of a candidate's dissimilarity (eq. 4.1)."))
    posterior_weight: float = _weight(0.0, _("Posterior weight"), _("Of the detector's posterior."))
    expected_weight: float = _weight(
        0.0, _("Position weight"), _("Of the distance from where the pose expects the point.")
    )
    pairwise_weight: float = _weight(1.0, _("Pairwise weight"), _("Of all terms between two landmarks together."))
    length_weight: float = _weight(0.5, _("Length share"), _("Of an edge's length (phi in eq. 4.2)."))
    angle_weight: float = _weight(0.5, _("Angle share"), _("Of an edge's angles to the gradients (gamma in eq. 4.2)."))
    edge_weight: float = _weight(
        0.5, _("Edge descriptor share"), _("Of the edge descriptor, if used (eta in eq. 4.4).")
    )
    offset_weight: float = _weight(
        0.0, _("Offset share"), _("Of an edge's direction in the patient, which forbids flips.")
    )
    prune: bool = _setting(True, _("Prune edges"), _("Forbid pairs of candidates that are worse than the median."))
    missing_cost: float = _setting(
        2.0, _("Cost of a missing point"), _("1 is the cost of a middling candidate."), limits=(0.1, 100)
    )
    solver: SolverName = _setting("dag", _("Solver"), _("What solves the Max-sum problem."), choices=SolverName)
    tolerance: float = _setting(
        1e-3,
        _("Tolerance"),
        _("The augmenting DAG solver's theta, as a share of the qualities' range."),
        limits=(1e-6, 1),
    )
    interest_points: InterestPoints = _setting(
        "symmetry", _("Interest points"), _("The gvf preset's detector."), choices=InterestPoints
    )
    patch_frame: PatchFrame = _setting(
        "upright",
        _("GVF patch frame"),
        _("Whether a patch follows a point's orientation and scale."),
        choices=PatchFrame,
    )
    max_tilt_degrees: float = _setting(
        12.0, _("Most tilt (degrees)"), _("How far the gvf preset turns a 2D image in its search."), limits=(0, 180)
    )
    gvf_mu: float = _setting(
        0.1, _("GVF smoothness"), _("The weight mu of the flow's smoothness."), limits=(0.001, 100)
    )
    gvf_step_mm: float = _setting(
        0.0, _("GVF step (mm)"), _("The gvf preset's working resolution; 0 fits it to the landmarks."), limits=(0, 1000)
    )

    def __post_init__(self) -> None:
        for name, setting in SETTINGS.items():
            object.__setattr__(self, name, setting.parse(name, getattr(self, name)))
        if self.min_radius_mm >= self.max_radius_mm:
            raise InputError("min_radius_mm must be less than max_radius_mm; change one of them.")
        if self.descriptor == "gvf-patch" and self.dissimilarity != "euclidean":
            raise InputError("A gvf-patch is no histogram; set dissimilarity to euclidean.")

    def updated(self, overrides: Mapping[str, Any] | None) -> "MatchSettings":
        """A copy with some settings changed by name."""
        for name in overrides or {}:
            if name not in SETTINGS:
                raise InputError(f"There is no setting '{name}'; choose from {', '.join(SETTINGS)}.")
        return replace(self, **(overrides or {}))


SETTINGS: dict[str, Setting] = {item.name: item.metadata["setting"] for item in fields(MatchSettings)}
