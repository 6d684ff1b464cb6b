"""How much the cross-validated error rises when the scans are turned, noisier, less dense or cut short."""

from collections import defaultdict

import numpy as np
from unseen import unseen_scans

from support.alterations import cut_to, less_dense, noisy, turned  # isort: skip
from vertebra_mrf.evaluation.pairing import outcomes_of
from vertebra_mrf.evaluation.summary import row_of
from vertebra_mrf.methods.protocol import Request


def middle(case, count):
    whole = [v.level for v in case.vertebrae if {"PS", "AS", "PI", "AI"} <= set(v.points_lps)]
    start = max(0, (len(whole) - count) // 2)
    return whole[start : start + count]


ALTERATIONS = {
    "unchanged": lambda case, volume, sign: (case, volume),
    "turned 20 degrees about left-right": lambda case, volume, sign: turned(case, volume, "x", 20 * sign),
    "turned 20 degrees about front-back": lambda case, volume, sign: turned(case, volume, "y", 20 * sign),
    "turned 20 degrees about the long axis": lambda case, volume, sign: turned(case, volume, "z", 20 * sign),
    "on the side": lambda case, volume, sign: turned(case, volume, "z", 90 * sign),
    "header wrong by 180 degrees": lambda case, volume, sign: turned(case, volume, "z", 180),
    "head and feet exchanged": lambda case, volume, sign: turned(case, volume, "y", 180),
    "noise of 40 HU": lambda case, volume, sign: noisy(case, volume, 40),
    "bone 30% less dense": lambda case, volume, sign: less_dense(case, volume, 0.3),
    "cut to three vertebrae": lambda case, volume, sign: cut_to(case, volume, middle(case, 3)),
    "cut to one vertebra": lambda case, volume, sign: cut_to(case, volume, middle(case, 1)),
}


def main():
    outcomes = defaultdict(list)
    for n, (_, model, *scan) in enumerate(unseen_scans(__doc__)):
        for name, alter in ALTERATIONS.items():
            case, volume = alter(*scan, (-1) ** n)
            outcomes[name] += outcomes_of(case, model.localize(volume, Request()).vertebrae, volume)
    before = {(o.case, o.level): o.errors_mm for o in outcomes["unchanged"] if o.reference}
    print("| Scans | Vertebrae | Mean error | Rise | Missed | Invented | Flipped | Misnamed | of those unmarked |")
    print("|---|---|---|---|---|---|---|---|---|")
    for name, found in outcomes.items():
        row = row_of(name, found)
        rises = [
            o.errors_mm[code] - before[o.case, o.level][code]
            for o in found
            for code in o.counted(o.errors_mm)
            if code in before[o.case, o.level]
        ]
        unmarked = sum(o.misnamed and not o.found.needs_review for o in found)
        counts = " | ".join(str(row[key]) for key in ("missed", "invented", "flipped", "misnamed"))
        print(f"| {name} | {row['vertebrae']} | {row['mean_mm']:.2f} | {np.mean(rises):+.2f} | {counts} | {unmarked} |")


if __name__ == "__main__":
    main()
