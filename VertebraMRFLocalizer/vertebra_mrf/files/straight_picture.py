"""The straightened spine as a picture: from the side, from the front, and with its ribs, level beside level."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import level_colour
from vertebra_mrf.anatomy.parts import LEVELS_BY_ID
from vertebra_mrf.anatomy.straightening import Column, column_of
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.geometry.volume import Volume

_MOST_ROWS, _FINEST_MM = 1300, 0.4
_SIDE_MM, _FRONT_MM, _RIBS_MM = (-42.0, 82.0), (-42.0, 42.0), (-115.0, 115.0)
_BEHIND_MM = (10.0, 75.0)  # the ribs' necks and angles, without the bodies and the aorta
_RIB_STEPS_MM = (1.25, 2.0, 1.25)
_RIM_STEPS = 8
_BONE_HU, _RIBS_HU = (-200.0, 900.0), (0.0, 1000.0)
_TEXT_PIXELS, _GAP_PIXELS = 20, 6
_BACKGROUND, _TEXT, _ALERT, _REGION = (16, 16, 20), (225, 225, 230), (255, 110, 110), (255, 255, 255)


class Ellipsoid(Protocol):
    """With `radii_mm` along the columns of `axes`."""

    @property
    def centre_lps(self) -> np.ndarray: ...
    @property
    def axes(self) -> np.ndarray: ...
    @property
    def radii_mm(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Caption:
    """What stands beside a level's name. An `alert` is red."""

    text: str = ""
    alert: str = ""


@dataclass(frozen=True, eq=False)
class StraightPicture:
    """`rows` has each level's place in it, from 0 at the top to 1."""

    image: Image.Image
    rows: dict[str, float]

    def encoded(self, path: PathLike) -> Output:
        stream, kind = io.BytesIO(), "PNG" if str(path).lower().endswith(".png") else "JPEG"
        self.image.save(stream, kind, quality=85, subsampling=0, compress_level=3)
        return Output(stream.getvalue())


def straight_picture(
    volume: Volume,
    localization: Localization,
    labels: Volume | None = None,
    regions: Sequence[Ellipsoid] = (),
    captions: Mapping[str, Caption] | None = None,
) -> StraightPicture:
    """With the outlines of `labels`, or else the landmarks. A vertebra that needs review has a question mark."""
    column = column_of(localization)
    pixel_mm = max(float(np.ptp(column.heights_mm)) / _MOST_ROWS, _FINEST_MM)
    volume = Volume(np.ascontiguousarray(volume.voxels_kji), volume.ijk_to_lps)
    straight = column.straightened(localization)
    planes = (((0.0, 0.0), _SIDE_MM), (_FRONT_MM, (0.0, 0.0)))
    panels = [_section(column, volume, labels, regions, pixel_mm, *ranges_mm) for ranges_mm in planes]
    panels.append(_ribs(column, volume, pixel_mm, panels[0].height))

    def row_of(point_straight: np.ndarray) -> float:
        return panels[0].height - 0.5 - float(point_straight[2] - column.heights_mm[0]) / pixel_mm

    rows = {v.level: row_of(c) for v in straight.vertebrae if v.level and (c := v.body_centre_lps) is not None}
    for vertebra in straight.vertebrae if labels is None else ():
        for point in (point for point in vertebra.points_lps.values() if abs(point[0]) < 5):
            x, y = (point[1] - _SIDE_MM[0]) / pixel_mm, row_of(point)
            ImageDraw.Draw(panels[0]).ellipse((x - 3, y - 3, x + 3, y + 3), _colour(vertebra.level), "black")
    marked = {vertebra.level for vertebra in localization.vertebrae if vertebra.needs_review}
    image = _laid_out(panels, rows, marked, captions or {})
    return StraightPicture(image, {level: row / image.height for level, row in rows.items()})


def _section(
    column: Column,
    volume: Volume,
    labels: Volume | None,
    regions: Sequence[Ellipsoid],
    pixel_mm: float,
    across_mm: tuple[float, float],
    depth_mm: tuple[float, float],
) -> Image.Image:
    plane = column.resample(volume, pixel_mm, across_mm=across_mm, depth_mm=depth_mm)
    shape = len(plane.voxels_kji), -1
    pixels = np.repeat(_grey(plane.voxels_kji, _BONE_HU).reshape(*shape, 1), 3, axis=2)
    if labels is not None:
        ids = column.resample(labels, pixel_mm, across_mm=across_mm, depth_mm=depth_mm, nearest=True).voxels_kji
        ids = _rounded(ids.reshape(shape), 0.35 * labels.spacing_mm.max() / pixel_mm)
        palette = np.array([_colour(LEVELS_BY_ID.get(label, "")) for label in range(256)], np.uint8)
        edge = _edge(ids)
        pixels[edge] = palette[ids[edge]]
    inside = np.zeros_like(pixels[..., 0], bool)
    middles = plane.to_ijk(column.to_straight(np.reshape([region.centre_lps for region in regions], (-1, 3))))[:, 2]
    for region, middle in zip(regions, middles, strict=True):
        reach = region.radii_mm.max() / pixel_mm + 2
        low, high = np.clip([middle - reach, middle + reach], 0, len(inside)).astype(int)
        ijk = np.indices((*plane.size_ijk[:2], high - low)).T + np.array([0, 0, low])
        local = (column.to_lps(plane.to_lps(ijk)) - region.centre_lps) @ region.axes / region.radii_mm
        inside[low:high] |= ((local**2).sum(axis=-1) <= 1).reshape(high - low, pixels.shape[1])
    pixels[_edge(inside)] = _REGION
    return Image.fromarray(pixels[::-1])


def _ribs(column: Column, volume: Volume, pixel_mm: float, height: int) -> Image.Image:
    slab = column.resample(volume, _RIB_STEPS_MM, across_mm=_RIBS_MM, depth_mm=_BEHIND_MM)
    brightest = slab.voxels_kji.max(axis=1)
    seen = np.flatnonzero((brightest > _RIBS_HU[0]).any(axis=0))  # a narrow field leaves the room to the other views
    kept = slice(max(seen[0] - _RIM_STEPS, 0), seen[-1] + _RIM_STEPS) if len(seen) else slice(None)
    image = Image.fromarray(_grey(brightest[::-1, kept], _RIBS_HU))
    return image.resize((round(image.width * _RIB_STEPS_MM[0] / pixel_mm), height), Image.Resampling.BICUBIC).convert(
        "RGB"
    )


def _laid_out(
    panels: list[Image.Image], rows: dict[str, float], marked: set[str], captions: Mapping[str, Caption]
) -> Image.Image:
    font = ImageFont.load_default(_TEXT_PIXELS)
    name_width = round(font.getlength("T12? "))
    widths = [font.getlength(f"{caption.text}  {caption.alert}".strip()) for caption in captions.values()]
    left = _GAP_PIXELS + name_width + round(max(widths, default=0)) + _GAP_PIXELS
    width = left + sum(panel.width + _GAP_PIXELS for panel in panels) + round(font.getlength("T12 "))
    image = Image.new("RGB", (width, panels[0].height), _BACKGROUND)
    draw = ImageDraw.Draw(image)

    def write(x: float, y: float, text: str, colour: tuple[int, ...], anchor: str = "lm") -> None:
        draw.text((x, y), text, colour, font, anchor, stroke_width=1, stroke_fill="black")

    for panel, sides in zip(panels, ("AP", "RL", "RL"), strict=True):
        image.paste(panel, (left, 0))
        write(left + 4, 2, sides[0], _TEXT, "la")
        write(left + panel.width - 4, 2, sides[1], _TEXT, "ra")
        left += panel.width + _GAP_PIXELS
    for level, row in rows.items():
        caption, x = captions.get(level, Caption()), _GAP_PIXELS + name_width
        write(_GAP_PIXELS, row, level + "?" * (level in marked), _colour(level))
        write(x, row, caption.text, _TEXT)
        write(x + font.getlength(f"{caption.text}  ".lstrip()), row, caption.alert, _ALERT)
        write(left, row, level, _colour(level))
    return image


def _rounded(ids: np.ndarray, sigma: float) -> np.ndarray:
    """Without the stairs of thick slices, which would hide an endplate's shape."""
    rounded, rim = np.zeros_like(ids), int(3 * sigma) + 1
    for label, box in enumerate(ndimage.find_objects(ids), 1):
        if box:
            box = tuple(slice(max(span.start - rim, 0), span.stop + rim) for span in box)
            rounded[box][ndimage.gaussian_filter((ids[box] == label).astype(np.float32), sigma) > 0.5] = label
    return rounded


def _edge(ids: np.ndarray) -> np.ndarray:
    """The pixels of each label that have another beside them."""
    padded = np.pad(ids, 1, mode="edge")
    beside = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    return (ids != 0) & np.any([other != ids for other in beside], axis=0)


def _grey(values: np.ndarray, window_hu: tuple[float, float]) -> np.ndarray:
    return ((values - window_hu[0]) * (255 / (window_hu[1] - window_hu[0]))).clip(0, 255).astype(np.uint8)


def _colour(level: str) -> tuple[int, ...]:
    return tuple(round(255 * channel) for channel in level_colour(level))
