"""How a scan's vertebrae were counted."""

from dataclasses import dataclass
from typing import Literal

Anchor = Literal["C2", "first rib", "last rib", "sacrum"]


@dataclass(frozen=True)
class Count:
    """How a scan's vertebrae were counted.

    Attributes
    ----------
    counted_from : tuple of str
        Those of "C2", "first rib", "last rib" and "sacrum" that are in view.
    thoracic, lumbar : int or None
        The number of vertebrae in the region, if both its ends are in view.
    variants : tuple of str
        Findings such as "11 thoracic vertebrae" or "stump ribs at T12".
    other_levels : tuple of str
        With a variant, the next likeliest numbering: a name for each vertebra of the result.
    """

    counted_from: tuple[Anchor, ...] = ()
    thoracic: int | None = None
    lumbar: int | None = None
    variants: tuple[str, ...] = ()
    other_levels: tuple[str, ...] = ()

    def text(self) -> str:
        """Put the count into sentences."""
        anchors = [anchor if anchor == "C2" else f"the {anchor}" for anchor in self.counted_from]
        sizes = [f"{n} {region}" for region, n in (("thoracic", self.thoracic), ("lumbar", self.lumbar)) if n]
        sentences = [
            f"Counted from {', '.join(anchors) or 'shape alone'}" + (f": {' and '.join(sizes)}." if sizes else ".")
        ]
        if self.variants:
            sentences.append(f"Variant: {', '.join(self.variants)}.")
        if self.other_levels:
            sentences.append(f"The other numbering is {' '.join(self.other_levels)}.")
        return " ".join(sentences)
