"""What section 4.3.3 leaves open about the qualities."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """How far the volume is smoothed for each term, and which pairs of candidates a median is taken over.

    `gradient_sigma_mm` is for the angles and the edge descriptor. With `one_median`, a term is normalised over the
    pairs of all edges together. A pair whose length is within `spared_sigmas` of the model's is never pruned.
    """

    descriptor_sigma_mm: float = 0.0
    gradient_sigma_mm: float = 0.0
    one_median: bool = False
    spared_sigmas: float = 0.0


PLAIN = Reading()
