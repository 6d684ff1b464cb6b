"""Going back to the DICOM files that a volume was read from."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_frames import File, as_damage
from vertebra_mrf.files.images import reading
from vertebra_mrf.files.zips import members_of
from vertebra_mrf.geometry.volume import DicomImage


def source_name(image: DicomImage) -> str:
    """Its path; in a zip, the zip's path followed by its own."""
    return f"{image.path}/{image.member}" if image.member else image.path


def source_bytes(images: Sequence[DicomImage]) -> Iterator[bytes]:
    """The whole file of each image."""
    with ExitStack() as stack:
        zipped: dict[str, dict[str, File]] = {}
        for image in images:
            with reading(f"'{image.path}'"):
                if image.member and image.path not in zipped:
                    members = stack.enter_context(members_of(Path(image.path)))
                    zipped[image.path] = {member.inner_path: member for member in members}
                file = zipped[image.path].get(image.member) if image.member else Path(image.path)
                if file is None:
                    raise InputError(f"'{source_name(image)}' has gone since the scan was read; read it again.")
                data = file.read_bytes()
            yield data


def source_headers(images: Sequence[DicomImage]) -> list[Any]:
    """The pydicom data set of each image's file, without the pixels."""
    import pydicom

    headers = []
    for image, data in zip(images, source_bytes(images), strict=True):
        with as_damage(Path(source_name(image))), warnings.catch_warnings(action="ignore"):
            headers.append(pydicom.dcmread(io.BytesIO(data), stop_before_pixels=True, force=True))
    return headers
