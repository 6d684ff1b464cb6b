"""A picture of the landmarks on the scan, to judge a result at a glance."""

import io
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.anatomy.levels import level_colour
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.files.views import View, views_of
from vertebra_mrf.geometry.volume import Volume

_OVERSAMPLING = 2  # pillow draws shapes without smoothing
_BACKGROUND = (16, 16, 20)
_TEXT = (225, 225, 230)
_OUTLINE = ("PS", "AS", "AI", "PI")


def check_picture_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"Cannot write a picture as '{path}'; end the name in .png or .jpg.")


def encode_picture(
    path: PathLike, volume: Volume, localization: Localization, caption: str = "", *, height: int = 900
) -> Output:
    """Draw a sagittal and a coronal view, or a 2D image. A small `height`, the most pixels, gives a thumbnail.

    A vertebra that needs review has hollow points and a question mark after its name.
    """
    check_picture_name(path)
    vertebrae = localization.vertebrae
    text_size = round(8 + height / 75)
    views = views_of(volume, vertebrae, height)
    panels = [_panel(view, vertebrae, text_size) for view in views]
    lines = [caption]
    if not localization.points_lps:
        lines.append("Nothing was found.")
    elif any(vertebra.needs_review for vertebra in vertebrae):
        lines.append("? = needs review")
    if any(set(v.points_lps) - {code for view in views for code in view.shown[n]} for n, v in enumerate(vertebrae)):
        lines.append("Points off these sections are not drawn.")
    stream, kind = io.BytesIO(), "PNG" if Path(path).suffix.lower() == ".png" else "JPEG"
    _side_by_side(panels, lines, text_size).save(stream, kind, quality=88, subsampling=0, compress_level=3)
    return Output(stream.getvalue())


def _side_by_side(panels: list[Image.Image], paragraphs: list[str], text_size: int) -> Image.Image:
    gap = text_size // 3
    width, height = sum(panel.width + gap for panel in panels) - gap, max(panel.height for panel in panels)
    lines = [line for text in paragraphs for line in textwrap.wrap(text, max(8, int(1.8 * width / text_size)))]
    picture = Image.new("RGB", (width, height + len(lines) * (text_size + gap) + gap * bool(lines)), _BACKGROUND)
    left = 0
    for panel in panels:
        picture.paste(panel, (left, 0))
        left += panel.width + gap
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(text_size)
    for number, line in enumerate(lines):
        draw.text((gap, height + gap // 2 + number * (text_size + gap)), line, _TEXT, font)
    return picture


def _panel(view: View, vertebrae: Sequence[Vertebra], text_size: int) -> Image.Image:
    panel = Image.fromarray(view.pixels).convert("RGB")
    shapes = Image.new("RGBA", (panel.width * _OVERSAMPLING, panel.height * _OVERSAMPLING))
    for vertebra, codes in zip(vertebrae, view.shown, strict=True):
        places = {code: view.to_pixels(vertebra.points_lps[code]) * _OVERSAMPLING for code in codes}
        _draw_points(ImageDraw.Draw(shapes), vertebra, places, 0.2 * text_size * _OVERSAMPLING)
    shapes = shapes.reduce(_OVERSAMPLING)
    panel.paste(shapes, mask=shapes)
    draw, font = ImageDraw.Draw(panel), ImageFont.load_default(text_size)

    def write(x: float, y: float, text: str, colour: tuple[int, ...], anchor: str) -> None:
        draw.text((x, y), text, colour, font, anchor, stroke_width=1 + text_size // 16, stroke_fill="black")

    for vertebra, codes in zip(vertebrae, view.shown, strict=True):
        mark, centre = "?" * vertebra.needs_review, vertebra.centre_lps
        if not vertebra.level:
            for code in codes:
                x, y = view.to_pixels(vertebra.points_lps[code])
                write(x + text_size / 2, y, code + mark, _colour(vertebra), "lm")
        elif centre is not None:
            write(4, view.to_pixels(centre)[1], vertebra.level + mark, _colour(vertebra), "lm")
    write(4, 2, view.sides[0], _TEXT, "la")
    write(panel.width - 4, 2, view.sides[1], _TEXT, "ra")
    return panel


def _draw_points(draw: ImageDraw.ImageDraw, vertebra: Vertebra, places: dict[str, np.ndarray], radius: float) -> None:
    colour = _colour(vertebra)
    if all(code in places for code in _OUTLINE):
        draw.line([tuple(places[code]) for code in (*_OUTLINE, _OUTLINE[0])], (*colour, 130), _OVERSAMPLING)
    for place in places.values():
        if vertebra.needs_review:
            draw.ellipse((*place - 1.4 * radius, *place + 1.4 * radius), None, colour, round(radius / 2))
        else:
            draw.ellipse((*place - radius - 1, *place + radius + 1), colour, "black")


def _colour(vertebra: Vertebra) -> tuple[int, ...]:
    return tuple(round(255 * channel) for channel in level_colour(vertebra.level))
