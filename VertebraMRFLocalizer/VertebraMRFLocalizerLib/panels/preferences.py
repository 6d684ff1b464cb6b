"""The choices that outlive a scene, kept in Slicer's settings so that they outlive Slicer too."""

import json
from pathlib import Path

import qt

from VertebraMRFLocalizerLib.scene.choices import LASTING

_KEY = "VertebraMRFLocalizer/choices"


def restore() -> str:
    """Returns the path of a model that was chosen and has gone since, if any. The bundled one then takes its place."""
    try:
        stored = dict(json.loads(qt.QSettings().value(_KEY) or "{}"))
    except (ValueError, TypeError):
        return ""
    lost = stored.pop("model") if stored.get("model") and not Path(stored["model"]).is_file() else ""
    for name, value in stored.items():
        LASTING.setdefault(name, json.dumps(value))
    return lost


def save() -> None:
    text, settings = json.dumps({name: json.loads(value) for name, value in LASTING.items()}), qt.QSettings()
    if settings.value(_KEY) != text:
        settings.setValue(_KEY, text)
