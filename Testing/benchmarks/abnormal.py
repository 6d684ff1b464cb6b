"""Right names and corners on simulated disease, made from test patients only, and on the real scans themselves."""

from collections import defaultdict

import numpy as np
from unseen import unseen_scans

from support.abnormal import simulated_copies, verdicts
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.learning.simulation.patient import Patient
from vertebra_mrf.methods.protocol import Request

_BONE_HU = 130
_BALL_MM = np.array([point for point in np.indices((11, 11, 11)).reshape(3, -1).T - 5.0 if point @ point <= 25])


def main():
    judged, scans, points, off_bone = defaultdict(list), defaultdict(int), 0, []
    for _, model, case, volume in unseen_scans(__doc__):
        for kind, patient in (("real", Patient(volume, case.vertebrae)), *simulated_copies(case, volume)):
            result = model.localize(patient.volume, Request())
            judged[kind] += verdicts(case, patient, result)
            scans[kind] += 1
            for vertebra in (v for v in result.vertebrae if kind == "real" and not v.needs_review):
                for code, point_lps in vertebra.points_lps.items():
                    points += 1
                    if sample(volume.crop(point_lps, 6), point_lps + _BALL_MM).max() < _BONE_HU:
                        off_bone.append(f"{case.name} {vertebra.label(code)}")
    real, scans["real"] = judged.pop("real"), scans.pop("real")
    judged = dict(sorted(judged.items())) | {"all simulated": [v for own in judged.values() for v in own], "real": real}
    scans["all simulated"] = sum(scans.values()) - scans["real"]
    print(
        "| Kind | Scans | Vertebrae | Right | Changed ones right | Wrong and unmarked | Marked |\n" + "|---" * 7 + "|"
    )
    for kind, own in judged.items():
        changed = [verdict.right for verdict in own if verdict.changed]
        right, marked = (100 * np.mean([getattr(v, name) for v in own]) for name in ("right", "marked"))
        cells = scans[kind], len(own), f"{right:.0f}%", f"{sum(changed)} of {len(changed)}" if changed else ""
        print(f"| {kind} | {' | '.join(map(str, cells))} | {sum(v.wrong_unmarked for v in own)} | {marked:.0f}% |")
    print(f"Unmarked real points with no bone within 5 mm: {len(off_bone)} of {points}", *off_bone)


if __name__ == "__main__":
    main()
