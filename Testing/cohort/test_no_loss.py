"""Whatever happens to a batch's folder, and in whatever order, no byte that a user wrote is lost."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from support.cohorts import remembered
from support.limits import full_disk
from support.small_scans import contents, drag_first_point, patient
from vertebra_mrf.cohort import describing, work
from vertebra_mrf.cohort.run import run_batch
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import write_volume
from vertebra_mrf.files.markups import read_landmarks

NAMES = ("ct.mrk.json", "ct.seg.nrrd", "ct.report.json", "ct.preview.jpg", "results.csv", "scans.csv", "index.html")
OPTIONS = st.fixed_dictionaries({"segment": st.booleans(), "series": st.sampled_from([None, "largest"])})


class Killed(BaseException):
    pass


class Batches(RuleBasedStateMachine):
    def __init__(self, folder, patients):
        super().__init__()
        self.folder, self.patients = folder, patients
        self.output, self.written, self.edits, self.number = folder / "r", set(), 0, 0

    @initialize(options=OPTIONS)
    def start(self, options):
        self.change_patient(0)
        self.run(options)

    @rule(options=OPTIONS)
    def run(self, options):
        (record,) = run_batch(self.folder / "in", self.output, **options).records
        if record.status == "done":  # then with this patient's points, whoever's were there before
            found = read_landmarks(self.output / "ct.mrk.json").vertebrae[1]
            assert abs(found.centre_lps - self.patients[self.number][1].vertebrae[1].centre_lps).max() < 2
            assert (self.output / "ct.seg.nrrd").exists() or not options["segment"]
        else:
            assert (self.output / "ct.mrk.json").read_bytes() in self.written

    @rule(options=OPTIONS, steps=st.integers(0, 12))
    def kill(self, options, steps):
        """After that many changes to the disk, the process makes no further one, nor cleans up."""
        left = iter(range(steps))

        def mortal(function):
            def call(*arguments, **keywords):
                if next(left, None) is None:
                    raise Killed
                return function(*arguments, **keywords)

            return call

        self.touch_scan()
        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for owner, name in ((Path, "replace"), (Path, "rename"), (Path, "unlink"), (os, "fsync")):
                patch.setattr(owner, name, mortal(getattr(owner, name)))
            run_batch(self.folder / "in", self.output, **options)

    @rule(options=OPTIONS, room=st.sampled_from([0, 600, 5000, 20_000]))
    def fill_disk(self, options, room):
        self.touch_scan()
        before = set(contents(self.output))
        with full_disk(room), suppress(InputError):
            run_batch(self.folder / "in", self.output, **options)
        assert before & set(NAMES) <= set(contents(self.output))

    @rule(name=st.sampled_from(NAMES), options=OPTIONS)
    def edit_during_a_run(self, name, options):
        details_of = work.details_of

        def meanwhile(*arguments):
            patch.undo()
            self.edit(name)
            return details_of(*arguments)

        self.touch_scan()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(work, "details_of", meanwhile)
            self.run(options)

    @rule(name=st.sampled_from(NAMES))
    def edit(self, name):
        path, self.edits = self.output / name, self.edits + 1
        old = path.read_bytes() if path.exists() else b""
        if name == "ct.mrk.json" and old:
            drag_first_point(path, 0.01)
        else:
            path.write_bytes(old + b"note %d" % self.edits)
        self.written = self.written - {old} | {path.read_bytes()}  # users may replace their own work

    @rule(ignored=st.sampled_from([".records", ".*", "nothing"]))
    def copy(self, ignored):
        ignore, target = shutil.ignore_patterns(ignored), self.output.with_name(self.output.name + "c")
        self.output = shutil.copytree(self.output, target, ignore=ignore, copy_function=shutil.copyfile)

    @rule(number=st.integers(0, 1))
    def change_patient(self, number):
        self.number = number
        write_volume(self.folder / "in" / "ct.nii", self.patients[number][0])

    def touch_scan(self):
        self.edits += 1
        os.utime(self.folder / "in" / "ct.nii", (self.edits, self.edits))

    @invariant()
    def all_that_users_wrote_is_there(self):
        assert self.written <= {data for name, data in contents(self.output).items() if not name.startswith(".")}


def test_no_byte_that_a_user_wrote_is_lost(in_process, demo_volume, tmp_path_factory):
    in_process.setattr(work, "fit_landmarks", remembered(work.fit_landmarks))  # no mask follows an edit of 0.01 mm
    in_process.setattr(describing, "straight_picture", remembered(describing.straight_picture))
    patients = [(scan, work.localize(scan)) for scan in (patient(demo_volume, n) for n in range(2))]
    run_state_machine_as_test(
        lambda: Batches(tmp_path_factory.mktemp("machine"), patients),
        settings=settings(max_examples=int(os.environ.get("VERTEBRA_MRF_EXAMPLES", "15")), stateful_step_count=12),
    )
