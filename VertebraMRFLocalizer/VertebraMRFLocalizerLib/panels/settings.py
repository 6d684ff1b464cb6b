"""The form for the thesis's settings, generated from the engine's own description of them."""

from typing import Any

import qt
from slicer.i18n import tr as _

from vertebra_mrf.matching.settings import SETTINGS, Setting
from VertebraMRFLocalizerLib.panels import controls
from VertebraMRFLocalizerLib.panels.panel import Panel


class SettingsForm:
    """Only what the user changes is kept, so the other values follow the preset."""

    def __init__(self, panel: Panel) -> None:
        self._logic, self._choices = panel.logic, panel.choices
        self._fields = {name: self._field(name, setting) for name, setting in SETTINGS.items()}
        self._reset = panel.button(
            _("Reset"), _("Go back to the preset's values."), lambda: setattr(self._choices, "settings", {})
        )
        rows = [(f"{SETTINGS[name].label}:", widget) for name, (widget, _property) in self._fields.items()]
        self.widget = controls.section(_("The thesis's settings"), controls.form(*rows), controls.row(self._reset))

    def refresh(self) -> None:
        values = self._logic.presetSettings(self._choices.preset) | self._choices.settings
        for name, (widget, shown) in self._fields.items():
            if getattr(widget, shown) != values[name]:
                with controls.quietly(widget):
                    setattr(widget, shown, values[name])
        self._reset.require((self._choices.settings, _("These are the preset's values.")))

    def _field(self, name: str, setting: Setting) -> tuple[controls.Widget, str]:
        if setting.limits is not None:
            widget, shown = (qt.QSpinBox() if setting.kind is int else qt.QDoubleSpinBox()), "value"
            signal = "valueChanged(int)" if setting.kind is int else "valueChanged(double)"
            if setting.kind is float:
                widget.decimals = 6 if 0 < setting.limits[0] < 0.01 else 2
                widget.singleStep = 0.001 if widget.decimals > 2 else 0.1
            widget.setRange(*setting.limits)
        elif setting.choices:
            widget, shown, signal = qt.QComboBox(), "currentText", "currentTextChanged(QString)"
            widget.addItems(list(setting.choices))
        else:
            widget, shown, signal = qt.QCheckBox(), "checked", "toggled(bool)"
        widget.toolTip = setting.help
        widget.connect(signal, lambda value: self._change(name, value))
        return widget, shown

    def _change(self, name: str, value: Any) -> None:
        self._choices.settings = self._choices.settings | {name: value}
