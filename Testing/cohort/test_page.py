"""The cohort page in a real browser, from its keys through to the corrected tables."""

import json
import os
import shutil

import pandas as pd
import pytest

from support.browser import CHROMIUM, Browser
from support.cohorts import density_of, grade_of, write_large_page
from support.small_scans import air, contents, drag_first_point, patient
from vertebra_mrf import InputError, read_landmarks, run_batch, write_volume
from vertebra_mrf.cli.main import main

ODD = "=b <img src=x onerror=alert(1)> #ü $data/<!--"
NAMES = [f"{ODD}/script>.nii", "a.nii", "c.nii"]
COUNT = 5000


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    browser = Browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture(autouse=True)
def _no_error_and_no_network(browser):
    yield
    assert browser.errors == []
    assert {url.partition(":")[0] for url in browser.requests} <= {"file", "data", "blob"}


@pytest.fixture(scope="module")
def first_run(in_process, demo_volume, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    for name in NAMES:
        write_volume(folder / "in" / name, patient(demo_volume))
    write_volume(folder / "in" / "air.nii", air())
    (folder / "in" / "broken.nii").write_text("no scan")
    return folder, run_batch(folder / "in", folder / "r").records[1]


@pytest.fixture
def folder(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_run[0], tmp_path / "copy"))
    return tmp_path / "copy"


def chosen(browser):
    return browser.texts('[aria-selected="true"] span')


def go_to(browser, name):
    browser.value("byId('search').value = ''")
    browser.press("/", *name, "Enter")
    assert name in chosen(browser)[0]


def test_a_large_cohort_is_sorted_and_filtered(browser, first_run):
    browser.open(write_large_page(first_run[0] / "r", first_run[1], COUNT))
    numbers = range(COUNT)

    def shown():
        return int(browser.texts("#count")[0].split()[0])

    assert (shown(), chosen(browser)[0]) == (COUNT, "patient 4998")  # the least confident with a doubt
    assert len(browser.texts("#rows .row")) < 40
    browser.click("#head :nth-child(1)")
    browser.press("End", "ArrowUp", "k")
    assert chosen(browser)[0] == "patient 4997"
    densities = [hu for hu in map(density_of, numbers) if hu]
    for expected in (min(densities), max(densities)):
        browser.click("#head :nth-child(4)")
        assert int(chosen(browser)[3]) == expected + 0.5
    browser.select("#finding", "Fracture of grade 2 or 3")
    severe = [n for n in numbers if grade_of(n) in (2, 3)]
    assert shown() == len(severe)
    browser.select("#doubt", "No doubt")
    assert shown() == len(sure := [n for n in severe if n % 3])
    browser.click("#plot", 0.01, 0.39)  # of 0 to 250 HU
    assert "under 100 HU" in browser.texts("#plot-title")[0]
    assert shown() == sum((density_of(n) or 999) < 100 for n in sure)
    bars = browser.value("[...document.querySelectorAll('#plot title')].map((title) => +title.textContent)")
    assert sum(bars) == sum(density_of(n) is not None for n in sure)
    browser.click("#all-densities")
    browser.press("/", *"ent 499", "Enter")
    assert set(browser.texts("#rows .row > :first-child")) == {f"patient {n}" for n in sure if str(n).startswith("499")}
    assert browser.texts("#count")[0].endswith("to download: 0.")  # typing pressed no key of the page's


def test_keys_lead_to_the_corrected_tables(browser, folder, first_run, capsys):
    levels = list(first_run[1].levels)
    assert levels[:3] == ["T11", "T12", "L1"]
    browser.open(folder / "r" / "index.html")
    go_to(browser, "script>")
    assert browser.value("byId('picture').decode().then(() => byId('picture').naturalWidth)") > 900
    assert (chosen(browser)[0], browser.value("document.images.length")) == (NAMES[0], 1)
    browser.press("r")
    go_to(browser, "broken")
    browser.press("a")
    go_to(browser, "a.nii")
    browser.press("r", "u", "a")
    go_to(browser, "c.nii")
    browser.press("-", "+", "+", "t")
    expected = ["T12", "T13", "L1", "L2", "L3"][: len(levels)]
    assert browser.texts("#names span") == expected
    browser.open(folder / "r" / "index.html")  # nothing is lost with the tab
    browser.until(lambda: browser.value("decisions.isLoaded"))
    assert browser.dialogs == ["beforeunload"]
    assert browser.texts("#count")[0].endswith("to download: 3.")
    browser.press("d")
    decisions = shutil.move(browser.downloaded("decisions.json"), folder)

    before = read_landmarks("r/c.mrk.json").points_lps
    assert main(["batch", "in", "-o", "r", "--decisions", decisions]) == 0
    assert "Rejected: 1." in capsys.readouterr().out
    scans, rows = (pd.read_csv(f"r/{name}.csv", index_col="scan") for name in ("scans", "results"))
    assert scans[["status", "decision", "needs_review"]].fillna("").to_dict("tight")["data"] == [
        ["rejected", "rejected", False],
        ["done", "accepted", False],
        ["empty", "", True],
        ["failed", "", True],
        ["done", "renumbered", False],
    ]
    assert scans["density_hu"].notna().tolist() == [False, True, False, False, True]
    assert rows.loc["c.nii", "level"].tolist() == [*expected, "spine"]
    assert rows.loc["'" + NAMES[0]].filter(like="_mm").isna().all()
    assert read_landmarks("r/c.mrk.json").points_lps["T13-PS"].tolist() == before["T12-PS"].tolist()

    applied = contents(folder / "r")
    for again in (decisions, None):
        assert run_batch("in", "r", decisions=again).notes == ()
        assert contents(folder / "r") == applied
    browser.open(folder / "r" / "index.html")
    browser.until(lambda: browser.value("decisions.isLoaded"))
    browser.select("#decision", "Rejected")
    assert browser.texts("#count")[0].endswith("to download: 0.")
    browser.press("u", "d")
    run_batch("in", "r", decisions=shutil.move(browser.downloaded("decisions.json"), folder / "undo.json"))
    assert pd.read_csv("r/scans.csv")["density_hu"].notna()[0]


def test_the_sacrum_stays_when_names_are_shifted(browser, folder):
    browser.open(folder / "r" / "index.html")
    scan = json.dumps({"levels": ["T12", "L1", "L3", "L4", "L5", "S1"], "places": [0, 1, 3, 4, 5, 6]})
    names = [browser.value(f"countedFrom({scan}, 'T12', {n}, 12)?.names.join(' ')") for n in (-2, -1, 1, 2)]
    assert names == [None, "T11 T12 L2 L3 L4 S1", "L1 L2 L4 L5 L6 S1", None]


def test_decisions_about_other_results_are_not_applied(folder, first_run):
    def write(scan, **fields):
        entry = {"scan": scan, "decision": "rejected", "landmarks": first_run[1].digests[".mrk.json"], **fields}
        (folder / "d.json").write_text(
            json.dumps({"format": "vertebra-mrf decisions", "version": 1, "decisions": [entry]})
        )
        return folder / "d.json"

    before = contents(folder / "r")
    for path, message in ((write("other.nii"), "about other scans"), ("r/a.report.json", "no file of decisions")):
        with pytest.raises(InputError, match=message):
            run_batch("in", "r", decisions=path)
    (note,) = run_batch("in", "r", decisions=write("a.nii", decision="renumbered", names={"T11": "T12"})).notes
    assert ("Two vertebrae would be T12" in note, contents(folder / "r")) == (True, before)
    drag_first_point(folder / "r" / "a.mrk.json")
    result = run_batch("in", "r", decisions=write("a.nii"))
    assert ("have changed since" in result.text(), result.records[1].decision) == (True, "")
