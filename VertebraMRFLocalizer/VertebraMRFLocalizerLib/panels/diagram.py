"""A drawing of a vertebra from the side and from below, on which the next point stands out."""

from collections.abc import Collection
from pathlib import Path

import qt

_DRAWING = Path(__file__).parents[2] / "Resources" / "Icons" / "Vertebra.svg"
_SCALE = 0.8
_SIZE = (round(340 * _SCALE), round(150 * _SCALE))
_MARKER = 22
_PLACES = {
    "PS": (88, 40),
    "AS": (22, 37),
    "PI": (88, 92),
    "AI": (22, 95),
    "SP": (166, 92),
    "RT": (203, 84),
    "LT": (323, 84),
}
_NEXT = "background: #d9480f; color: white; border: 2px solid white; font-weight: bold;"
_DONE = "background: #2b8a3e; color: white;"
_WAITING = "background: #dee2e6; color: #343a40; border: 1px solid #868e96;"


class Diagram:
    def __init__(self) -> None:
        self.widget = qt.QLabel()
        self.widget.setPixmap(qt.QIcon(str(_DRAWING)).pixmap(*_SIZE))
        self.widget.setFixedSize(*_SIZE)
        self._markers = {code: qt.QLabel(code, self.widget) for code in _PLACES}
        for code, (x, y) in _PLACES.items():
            self._markers[code].setAlignment(qt.Qt.AlignCenter)
            self._markers[code].setGeometry(*(round(at * _SCALE - _MARKER / 2) for at in (x, y)), _MARKER, _MARKER)

    def show(self, codes: Collection[str], done: Collection[str], nextCode: str | None) -> None:
        for code, marker in self._markers.items():
            look = _NEXT if code == nextCode else _DONE if code in done else _WAITING
            marker.styleSheet = f"QLabel {{ border-radius: {_MARKER // 2}px; font-size: 10px; {look} }}"
            marker.visible = code in codes
