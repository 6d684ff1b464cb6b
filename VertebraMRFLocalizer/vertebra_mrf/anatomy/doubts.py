"""Reasons for review: their kinds, and the one place where they are worded."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self


def _(template: str) -> str:
    """Marks a text for the tools that collect what is to be translated."""
    return template


# A kind that starts with "level-" is about a vertebra's name, and renaming settles it.
WORDING = {
    "level-unanchored": _("The level is uncertain: nothing in view fixes the count; it may be {other}."),
    "level-variant": _("The level is uncertain: the count of vertebrae is unusual here; it may be {other}."),
    "level-beside-gap": _("The level is uncertain: a vertebra next to it is hidden; it may be {other}."),
    "level-from-sacrum": _("The level is uncertain: only the sacrum fixes the count; it may be {other}."),
    "level-ambiguous": _("The level is uncertain: its shape and ribs fit more than one count; it may be {other}."),
    "level-not-counted": _("The level is uncertain: this model does not count levels."),
    "level-inserted": _("The level is uncertain: it was counted from its neighbours when a vertebra was added."),
    "level-renamed": _("The level is uncertain: after renaming, the count of vertebrae is unusual here."),
    "level-out-of-order": _("The mask's names are out of order: {upper} lies above {lower}."),
    "level-skipped": _("The mask's names skip a level: {upper} lies directly on {lower}."),
    "untrained-level": _("The model has seen no example of this level."),
    "unlike-vertebra": _("It looks little like a vertebra: metal, a collapse or the scan's border may hide it."),
    "unclear-vertebra": _("The image is unclear at several of its points."),
    "unclear-points": _("The image is unclear at {codes}."),
    "close-second": _("Another place fits {codes} almost as well."),
    "uncalibrated": _("This preset cannot tell a wrong match from a right one; its confidence is only a likeness."),
    "weak-match": _("The match is only weakly like the examples."),
    "points-not-found": _("Some landmarks were not found."),
    "undecided": _("The solver ended undecided, so the points are means of several."),
    "missing-slices": _("Slices are missing here, and were interpolated."),
    "off-bone": _("The scan shows no vertebra at these landmarks."),
    "scan-changed": _("The scan has changed since these landmarks were corrected."),
    "restored": _("Another scan's points replaced these when the scene was saved; they were put back without marks."),
    "upside-down": _("Top and bottom look swapped: {upper} lies below {lower}."),
    "endplate-reversed": _("Front and back look swapped on one endplate."),
    "back-to-front": _("Front and back look swapped: the processes lie in front of the body."),
    "both-sides-swapped": _(
        "The sides look swapped: LT lies on the patient's right and RT lies on the patient's left."
    ),
    "left-tip-on-right": _("The sides look swapped: LT lies on the patient's right."),
    "right-tip-on-left": _("The sides look swapped: RT lies on the patient's left."),
    "odd-distance": _("{first} and {second} are {mm} mm apart; expect {low} to {high} mm at {level}."),
    "impossible-disc": _("The endplates of {upper} and {lower} are {mm} mm apart, which no disc is."),
    "mask-split": _("One vertebra seems split between the mask's {upper} and {lower}."),
    "mask-joined": _("This label of the mask seems to cover two vertebrae."),
    "mask-texture": _("The image here does not look like a vertebra."),
    "mask-shape": _("The bone's edge is far from any usual shape."),
    "mask-drifted": _("The fit moved away from the landmarks."),
    "mask-metal": _("Metal or cement hides the bone's edge."),
    "mask-cut-off": _("The scan cuts this vertebra off."),
    "mask-untrained-level": _("The model has seen no mask of this level."),
    "unseen-level": _("The model has seen no {level}."),
    "other": "{text}",
}
_STORED = re.compile(r"\[([a-z-]+)((?:\|\w+=[^|\]]*)*)\] (.*)", re.DOTALL)


class Doubt(str):
    """A reason for review. As a string it is its English sentence.

    Attributes
    ----------
    kind : str
        Such as "level-ambiguous". Kinds stay the same from release to release; sentences may not.
    parameters : mapping of str to str
        What the sentence is filled in with.
    """

    kind: str
    parameters: Mapping[str, str]
    _wording: ClassVar[Mapping[str, str]] = WORDING

    def __new__(cls, kind: str, **parameters: object) -> Self:
        doubt = super().__new__(cls, cls._wording[kind].format(**parameters))
        doubt.kind, doubt.parameters = kind, {name: str(value) for name, value in parameters.items()}
        return doubt

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.kind,), dict(self.parameters)

    @property
    def is_about_level(self) -> bool:
        return self.kind.startswith("level-")

    def worded(self, translate: Callable[[str], str]) -> str:
        return translate(self._wording[self.kind]).format(**self.parameters)

    def stored(self) -> str:
        """As files hold it: `[kind|name=value]`, then the sentence for whoever reads the file."""
        if self.kind == "other":
            return str(self)
        return f"[{'|'.join([self.kind, *map('='.join, self.parameters.items())])}] {self}"


def parse_doubt(text: str) -> Doubt:
    """Read what `Doubt.stored` gave, or a bare sentence. One that is not ours is kept, as the kind "other"."""
    if stored := _STORED.fullmatch(text):
        try:
            return Doubt(stored[1], **dict(item.split("=", 1) for item in stored[2].split("|")[1:]))
        except (KeyError, TypeError):  # a later release's
            text = stored[3]
    patterns = {kind: re.sub(r"\\{(\w+)\\}", r"(?P<\1>.*)", re.escape(words)) for kind, words in WORDING.items()}
    matches = ((kind, re.fullmatch(pattern, text, re.DOTALL)) for kind, pattern in patterns.items())
    return next(Doubt(kind, **match.groupdict()) for kind, match in matches if match)


def as_doubts(reasons: Iterable[str]) -> tuple[Doubt, ...]:
    """Each reason once, in order."""
    return tuple(dict.fromkeys(reason if isinstance(reason, Doubt) else parse_doubt(reason) for reason in reasons))


def doubts_about_values(reasons: Iterable[str]) -> tuple[Doubt, ...]:
    """That the scan cuts a bone off is none of them: what needs the missing part is not given."""
    return tuple(doubt for doubt in as_doubts(reasons) if doubt.kind != "mask-cut-off")
