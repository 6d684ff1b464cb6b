"""How long the cohort page takes to open, sort and step with 5,000 scans: cohort_page.py RESULTS [SCREENSHOT.png]."""

import sys
import tempfile
import time
from pathlib import Path

from support.browser import Browser
from support.cohorts import write_large_page
from vertebra_mrf.cohort.records import load_records

_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def main():
    output = Path(sys.argv[1])
    page = write_large_page(output, max(load_records(output), key=lambda record: len(record.levels)), 5000)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        browser = Browser(Path(folder))
        steps = {
            f"Open {page.stat().st_size / 1e6:.1f} MB": lambda: browser.open(page),
            "Sort by name": lambda: browser.click("#head :nth-child(1)"),
            "Accept and go on": lambda: browser.press("a"),
        }
        try:
            for name, step in steps.items():
                seconds = []
                for _ in range(5):
                    start = time.perf_counter()
                    step()
                    browser.value(_PAINTED)
                    seconds.append(time.perf_counter() - start)
                print(f"{name}: {seconds[0]:.2f} s at first, median {sorted(seconds)[2]:.2f} s")
            if sys.argv[2:]:
                browser.screenshot(Path(sys.argv[2]))
        finally:
            browser.close()
            page.unlink()


if __name__ == "__main__":
    main()
