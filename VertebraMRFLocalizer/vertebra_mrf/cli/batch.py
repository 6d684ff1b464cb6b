"""Localise and measure every scan under a folder, with tables and a page for review."""

import argparse

from vertebra_mrf.cli.common import add_shared_arguments, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="searched at any depth for image files and DICOM folders")
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="the results; run again to resume")
    add_shared_arguments(parser, "--model", "--series")
    parser.add_argument("--segment", action="store_true", help="also write a .seg.nrrd for each scan")
    parser.add_argument("--no-findings", action="store_true", help="fit no surfaces: faster, but no fracture grades")
    parser.add_argument("--decisions", metavar="FILE", help="apply the decisions that the page downloaded")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, metavar="N", help="local processes (default: the cores, up to 4)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.cohort.run import run_batch

    with progress_bar() as progress:
        result = run_batch(
            arguments.folder,
            arguments.output,
            model=arguments.model,
            segment=arguments.segment,
            findings=not arguments.no_findings,
            decisions=arguments.decisions,
            series=arguments.series,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            progress=progress,
        )
    print(result.text())
    return 0 if result.done else 1 if result.empty else 2
