"""Cheap cohorts: slow steps that are remembered, and a large page from one real record, varied by a rule."""

from dataclasses import replace
from unittest import mock

from vertebra_mrf.cohort import page
from vertebra_mrf.cohort.records import load_details


def remembered(function, key_of=lambda *arguments: ()):
    """A slow step that gives the same for the same scan, as long as `key_of` its other arguments is the same."""
    results = {}

    def call(volume, *arguments):
        key = volume.voxels_kji.tobytes(), (volume.ijk_to_lps.round(2) + 0.0).tobytes(), key_of(*arguments)
        if key not in results:
            results[key] = function(volume, *arguments)
        return results[key]

    return call


def grade_of(number):
    return (0, 0, 1, 0, 2, 0, 0, 3, None, 0)[number % 10]


def density_of(number):
    return None if number % 50 == 7 else 40.5 + number * 37 % 101 + number * 11 % 103


def write_large_page(output, record, count):
    """Beside the record's own results, so that its picture shows. Every third scan has a doubt."""
    details = load_details(output, record)

    def varied(_, own):
        number = int(own.name.split()[1])
        return replace(
            details, summary=details.summary | {"worst_grade": grade_of(number), "density_hu": density_of(number)}
        )

    doubts = [("L1: The image is unclear at SP.",), (), ()]
    records = [
        replace(record, name=f"patient {n}", doubts=doubts[n % 3], confidence=1 - n / 2 / count) for n in range(count)
    ]
    with mock.patch.object(page, "load_details", varied):
        (output / "large.html").write_bytes(page.encode_page(output, records).data)
    return output / "large.html"
