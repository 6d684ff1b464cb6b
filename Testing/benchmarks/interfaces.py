"""The seconds that every command, Python function and method of Slicer's logic takes on one scan."""

import inspect
import os
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from timing import FLOOR, TOOL, in_process, median_of, seconds_of

import vertebra_mrf
from vertebra_mrf.geometry.frames import flip_ras_lps


@dataclass(frozen=True)
class Inputs:
    """A scan, and a data set of two copies of it whose vertebrae have one landmark more than the bundled model."""

    scan: Path
    folder: Path

    def prepared(self):
        found = vertebra_mrf.localize(self.scan)
        labelled = vertebra_mrf.Localization(tuple(map(_with_own_point, found.vertebrae)))
        for name in "ab":
            labelled.save(self.dataset / f"{name}.mrk.json")
            shutil.copy(self.scan, self.dataset / f"{name}.nii.gz")
        return self

    @property
    def dataset(self):
        return self.folder / "dataset"

    def fresh(self):
        """So that no run resumes the one before."""
        return Path(tempfile.mkdtemp(dir=self.folder))


def _with_own_point(vertebra):
    if not {"AS", "AI"} <= vertebra.points_lps.keys():
        return vertebra
    front = vertebra_mrf.Landmark("FRONT", tuple((vertebra.points_lps["AS"] + vertebra.points_lps["AI"]) / 2))
    return replace(vertebra, landmarks=(*vertebra.landmarks, front))


def command_times(inputs, repeats):
    points, mask = inputs.folder / "points.mrk.json", inputs.folder / "mask.seg.nrrd"
    commands = {
        "demo": "demo -o @",
        "localize": "localize CT -o POINTS",
        "localize --report --picture": "localize CT -o POINTS --report @r.json --picture @p.png",
        "segment": "segment CT -o MASK",
        "segment --parts --points --meshes": "segment CT --parts @p.nii.gz --points @p.mrk.json --meshes @",
        "segment --masks": "segment CT --masks @",
        "segment --seeds": "segment CT --seeds @",
        "measure CT": "measure CT",
        "measure MASK": "measure MASK",
        "measure LANDMARKS": "measure POINTS",
        "rename MASK": "rename MASK L1=T12 -o @r.seg.nrrd",
        "slice": "slice CT --level L1 -o @s.nii.gz",
        "straighten": "straighten CT -o @s.nii.gz",
        "batch --segment": "batch DATASET --segment -o @",
        "train": "train DATASET -o @m.vmrf",
        "evaluate": "evaluate DATASET",
    }
    known = {"CT": inputs.scan, "POINTS": points, "MASK": mask, "DATASET": inputs.dataset}

    def run(line):
        words = (inputs.fresh() / word[1:] if word[0] == "@" else known.get(word, word) for word in line.split())
        return in_process(*TOOL, *words)[0]

    yield "The floor", median_of(lambda: in_process("-c", FLOOR, inputs.scan)[0], repeats)
    for name, line in commands.items():
        yield f"`{name}`", median_of(partial(run, line), repeats)


def function_times(inputs, repeats):
    api, folder, ct = vertebra_mrf, inputs.folder, vertebra_mrf.read_volume(inputs.scan)
    found = api.localize(ct)
    masks, l1 = api.segment(ct, found), next(v for v in found.vertebrae if v.level == "L1")
    found.save(centroids := folder / "found_ctd.json", image=ct)
    rng, edges = np.random.default_rng(0), tuple((n, n + 1) for n in range(len(found.points_lps) - 1))
    chain = api.Problem(tuple(rng.random((len(edges) + 1, 12))), edges, tuple(rng.random((len(edges), 12, 12))))
    calls = {
        "read_volume": lambda: api.read_volume(inputs.scan),
        "write_volume": lambda: api.write_volume(folder / "copy.nii.gz", ct),
        "localize": lambda: api.localize(ct),
        "localize(near_lps=…)": lambda: api.localize(ct, near_lps=l1.centre_lps),
        "localize_centroids": lambda: api.localize_centroids(ct, centroids),
        "refit": lambda: api.refit(ct, l1),
        "segment(ct, landmarks)": lambda: api.segment(ct, found),
        "make_seeds(ct, landmarks)": lambda: api.make_seeds(ct, found),
        "measure(landmarks, ct)": lambda: api.measure(found, ct),
        "measure(mask)": lambda: api.measure(masks.labels),
        "rename_levels(mask)": lambda: api.rename_levels(masks.labels, {"L1": "T12"}),
        "axial_slice": lambda: api.axial_slice(ct, "L1", found),
        "straighten": lambda: api.straighten(ct, found),
        "save(masks)": lambda: api.save(masks, folder / "saved.seg.nrrd"),
        "read_label_map": lambda: api.read_label_map(folder / "saved.seg.nrrd"),
        "run_batch": lambda: api.run_batch(inputs.dataset, inputs.fresh()),
        "inspect_dataset": lambda: api.inspect_dataset(inputs.dataset, read_scans=True),
        "train": lambda: api.train(inputs.dataset, folder / "own.vmrf"),
        "evaluate": lambda: api.evaluate(inputs.dataset),
    }
    without_scan = {
        "load_model": lambda: api.load_model(folder / "own.vmrf"),
        "synthetic_spine": api.synthetic_spine,
        "read_dataset": lambda: api.read_dataset(inputs.dataset),
        "write_landmarks": lambda: api.write_landmarks(folder / "found.mrk.json", found),
        "read_landmarks": lambda: api.read_landmarks(folder / "found.mrk.json"),
        "rename": lambda: api.rename(found, found.vertebrae.index(l1), "T13"),
        "solve": lambda: api.solve(chain),
    }
    functions = {name for name in api.__all__ if inspect.isfunction(getattr(api, name))}
    assert functions == {name.partition("(")[0] for name in calls | without_scan}
    seconds = {name: median_of(partial(seconds_of, call), repeats) for name, call in (calls | without_scan).items()}
    yield from ((f"Python `{name}`", seconds[name]) for name in calls)
    yield f"Python, the slowest of the other {len(without_scan)}", max(map(seconds.get, without_scan))


class TimedLogic:
    """Notes how long the first call of each method takes."""

    def __init__(self, logic):
        self.logic, self.seconds = logic, {}

    def __getattr__(self, name):
        def call(*arguments, **options):
            start = time.perf_counter()
            try:
                return getattr(self.logic, name)(*arguments, **options)
            finally:
                self.seconds.setdefault(name, time.perf_counter() - start)

        return call


@cache
def _desktop(folder):
    os.environ.update(QT_QPA_PLATFORM="offscreen", VTK_DEFAULT_OPENGL_WINDOW="vtkOSOpenGLRenderWindow")
    from support.slicer_host.core import start_scene
    from support.slicer_host.desktop import Desktop

    return Desktop(start_scene(folder))


def logic_times(inputs, repeats):
    """On slicer-core, as a script calls them: in one process, which keeps no fit from one call to the next."""
    desktop = _desktop(inputs.folder.parent)

    from support.slicer_host.core import load_volume
    from VertebraMRFLocalizerLib import VertebraMRFLocalizerLogic

    desktop.reset()
    timed = TimedLogic(VertebraMRFLocalizerLogic())
    ct = load_volume(inputs.scan)
    _analyse(timed, ct, inputs)
    _annotate(timed, ct, inputs)
    _review_cohort(timed, inputs)
    desktop.reset()
    methods = {name for name, _ in inspect.getmembers(timed.logic, callable) if name[0] != "_" and name[-3:] != "Job"}
    assert methods == set(timed.seconds), methods - set(timed.seconds)
    for name in LONGER_METHODS:
        yield f"Slicer `{name}`", timed.seconds.pop(name)
    yield f"Slicer, the slowest of the other {len(timed.seconds)}", max(timed.seconds.values())


LONGER_METHODS = (
    *("localize", "localizeAt", "pinPoint", "segment", "segmentParts", "makeSeeds", "measure", "update", "export"),
    *("measureSegmentation", "saveCase", "openCase", "buildModel", "crossValidate", "runBatch", "openBatchScan"),
)


def _analyse(logic, ct, inputs):
    logic.getModel(), logic.getParameterNode(), logic.closeScan(logic.addDemoVolume())
    node = next(node for node in logic.localize(ct) if logic.getVertebra(node).level == "L1")
    node = logic.localizeAt(ct, flip_ras_lps(logic.getVertebra(node).centre_lps))
    masks = logic.segment(ct)
    logic.segmentParts(ct), logic.makeSeeds(ct), logic.measure(ct), logic.showVertebra(node)
    logic.pinPoint(node, "AS", flip_ras_lps(logic.getVertebra(node).points_lps["AS"] + 1))
    logic.update(ct), logic.export(ct, inputs.fresh())
    logic.pinMovedPoints(node), logic.unpinPoint(node, "AS"), logic.markReviewed(node), logic.nextToReview(ct)
    for name in ("Annotations", "BatchStem", "Doubts", "LandmarkNodes", "Localization", "MeasurementsTable"):
        getattr(logic, f"get{name}")(ct)
    for name in ("NamedVertebrae", "OutdatedLevels", "Parts", "SeedSegments", "Segmentation"):
        getattr(logic, f"get{name}")(ct)
    logic.getDerivedPoints(node), logic.getStages(node), logic.renameVertebra(node, "T13"), logic.getOtherNumbering(ct)
    with suppress(vertebra_mrf.InputError):  # where the count is in no doubt
        logic.takeOtherNumbering(ct)
    logic.deleteVertebra(node, overwrite=True)
    logic.measureSegmentation(ct, masks, overwrite=True)


def _annotate(logic, ct, inputs):
    nodes = logic.importLandmarks(ct, inputs.dataset / "a.mrk.json", overwrite=True)
    old = next(node for node in nodes if logic.getVertebra(node).level == "L1")
    points_lps = logic.getVertebra(old).points_lps
    logic.deleteVertebra(old, overwrite=True)
    node = logic.startAnnotation(ct, "L1")
    logic.annotationCodes("L1"), logic.levelAfter("L1"), logic.placePoints(node)
    for n in range(2):
        node.SetNthControlPointPosition(n, *flip_ras_lps(points_lps[logic.nextPoint(node)]))
        logic.recordEdits(node)
    logic.isReadyForSuggestion(node), logic.expectedVertebra(node), logic.suggest(node), logic.acceptSuggestions(node)
    logic.annotationWarnings(node), logic.redoPoint(node, "LT"), logic.skipPoint(node), logic.undo(node)
    name = logic.caseName(ct, cases := inputs.fresh())
    logic.saveCase(ct, cases, name), logic.closeScan(ct), logic.closeScan(logic.openCase(cases, name))
    logic.inspectDataset(inputs.dataset), logic.presetSettings("default")
    logic.buildModel(inputs.dataset, inputs.fresh() / "own.vmrf"), logic.useModel(None)
    logic.crossValidate(inputs.dataset, folds=2)


def _review_cohort(logic, inputs):
    from VertebraMRFLocalizerLib.worker.cohorts import DoubtfulScan

    logic.runBatch(inputs.dataset, results := inputs.fresh())
    logic.listDoubtfulScans(results)
    ct = logic.openBatchScan(inputs.dataset, results, DoubtfulScan("a.nii.gz", "a", ()))
    logic.requireSaved(ct), logic.decide(ct, "accepted")
