"""`qt` and `ctk` as Slicer's PythonQt gives them, on top of PySide6, and stricter than either.

A Qt property hides its getter, an unknown attribute or signal raises, keyword arguments are refused, and a slot gets
only as many arguments as it has parameters. Only listed classes exist, all of which Qt 5.15 has.
"""

import inspect
import types

from PySide6 import QtCore, QtGui, QtWidgets

_NAMES = {
    QtCore: "Qt QSettings QTimer QUrl",
    QtGui: "QColor QDesktopServices QIcon QKeySequence",
    QtWidgets: "QAbstractItemView QCheckBox QComboBox QDoubleSpinBox QFileDialog QFormLayout QFrame QHBoxLayout "
    "QLabel QLineEdit QMenu QProgressBar QPushButton QScrollArea QSizePolicy QSpinBox QTabWidget QTableWidget "
    "QTableWidgetItem QTextEdit QVBoxLayout QWidget",
}


class Proxy:
    """A QObject as PythonQt shows it. A stand-in lists its own `PROPERTIES`, and its `SIGNALS` by C++ signature."""

    def __init__(self, target):
        object.__setattr__(self, "_target", target)

    def __getattr__(self, name):
        target = self._target
        if name in getattr(target, "PROPERTIES", ()):
            return getattr(target, name)
        if target.metaObject().indexOfProperty(name) >= 0:
            return wrap(target.property(name))
        return _positional(getattr(target, name))

    def __setattr__(self, name, value):
        target, meta = self._target, self._target.metaObject()
        if name in getattr(target, "PROPERTIES", ()):
            setattr(target, name, value)
            return
        index = meta.indexOfProperty(name)
        if index < 0 or not meta.property(index).isWritable():
            raise AttributeError(f"{meta.className()} has no writable property '{name}'")
        expected = {"bool": bool, "int": int, "double": int | float, "QString": str}.get(
            meta.property(index).typeName()
        )
        if not isinstance(value, expected or object) or not target.setProperty(name, unwrap(value)):
            raise AttributeError(f"{meta.className()}.{name} does not take {value!r}")

    def connect(self, signature, slot):
        target, count = self._target, _parameter_count(slot)

        def call(*arguments):
            slot(*arguments[:count])

        if signature in getattr(target, "SIGNALS", {}):
            getattr(target, target.SIGNALS[signature]).connect(call)
        elif target.metaObject().indexOfSignal(signature) >= 0:
            QtCore.QObject.connect(target, QtCore.SIGNAL(signature), call)
        else:
            raise AttributeError(f"{target.metaObject().className()} has no signal {signature}")


class ClassProxy:
    def __init__(self, cls):
        self._cls = cls

    def __call__(self, *arguments):
        return wrap(self._cls(*map(unwrap, arguments)))

    def __getattr__(self, name):
        value = getattr(self._cls, name)
        return _positional(value) if callable(value) else value


def wrap(value):
    return Proxy(value) if isinstance(value, QtCore.QObject) else value


def unwrap(value):
    return value._target if isinstance(value, Proxy) else value


def module_of(name, classes):
    module = types.ModuleType(name)
    vars(module).update({cls.__name__: ClassProxy(cls) for cls in classes})
    return module


def make_qt():
    return module_of("qt", [getattr(source, name) for source, names in _NAMES.items() for name in names.split()])


def _positional(function):
    return lambda *arguments: wrap(function(*map(unwrap, arguments)))


def _parameter_count(slot):
    """PythonQt cuts the arguments for plain functions and methods; anything else gets them all."""
    if not isinstance(slot, types.FunctionType | types.MethodType):
        return None
    parameters = inspect.signature(slot).parameters.values()
    return None if any(p.kind is p.VAR_POSITIONAL for p in parameters) else len(parameters)
