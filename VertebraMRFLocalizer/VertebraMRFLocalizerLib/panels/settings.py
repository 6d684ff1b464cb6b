"""The form for the thesis's settings, generated from the engine's own description of them."""

from typing import Any

import qt
from slicer.i18n import tr as _
from slicer.i18n import translate

from VertebraMRFLocalizerLib.panels import controls
from VertebraMRFLocalizerLib.panels.panel import Panel

_CHORE = "settings"


class SettingsForm:
    """Only what the user changes is kept, so the other values follow the preset. The worker describes the fields."""

    def __init__(self, panel: Panel) -> None:
        self._session, self._choices = panel.session, panel.choices
        self._fields: dict[str, tuple[controls.Widget, str]] = {}
        self._presets: dict[str, dict[str, Any]] = {}
        self._asked = False
        self._form = controls.form()
        self._reset = panel.button(
            _("Reset"), _("Go back to the preset's values."), lambda: setattr(self._choices, "settings", {})
        )
        self.widget = controls.section(_("The thesis's settings"), self._form, controls.row(self._reset))

    def refresh(self) -> None:
        if not self._asked:
            self._asked = True
            self._session.startChore(_CHORE, self._session.logic.describeSettingsJob(), self._fill)
        values = self._presets.get(self._choices.preset, {}) | self._choices.settings
        for name, (widget, shown) in self._fields.items():
            if getattr(widget, shown) != values[name]:
                with controls.quietly(widget):
                    setattr(widget, shown, values[name])
        self._reset.require((self._choices.settings, _("These are the preset's values.")))

    def _fill(self, described: tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]) -> None:
        settings, self._presets = described
        for name, setting in settings.items():
            self._fields[name] = self._field(name, setting)
            self._form.layout().addRow(f"{translate('matching.settings', setting['label'])}:", self._fields[name][0])

    def _field(self, name: str, setting: dict[str, Any]) -> tuple[controls.Widget, str]:
        if (limits := setting["limits"]) is not None:
            isWhole = setting["kind"] is int
            widget, shown = (qt.QSpinBox() if isWhole else qt.QDoubleSpinBox()), "value"
            signal = "valueChanged(int)" if isWhole else "valueChanged(double)"
            if not isWhole:
                widget.decimals = 6 if 0 < limits[0] < 0.01 else 2
                widget.singleStep = 0.001 if widget.decimals > 2 else 0.1
            widget.setRange(*limits)
        elif setting["choices"]:
            widget, shown, signal = controls.comboBox(), "currentText", "currentTextChanged(QString)"
            widget.addItems(list(setting["choices"]))
        else:
            widget, shown, signal = qt.QCheckBox(), "checked", "toggled(bool)"
        widget.toolTip = translate("matching.settings", setting["help"])
        widget.connect(signal, lambda value: self._change(name, value))
        return widget, shown

    def _change(self, name: str, value: Any) -> None:
        self._choices.settings = self._choices.settings | {name: value}
