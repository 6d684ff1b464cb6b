"""Stand-ins for the three CTK and MRML widgets that the module uses, with only the members that it uses."""

from typing import ClassVar

from PySide6 import QtCore, QtWidgets


class ctkCollapsibleButton(QtWidgets.QWidget):
    PROPERTIES = ("text", "collapsed")

    def __init__(self):
        super().__init__()
        self.header = QtWidgets.QToolButton(self, checkable=True, checked=True, autoRaise=True)
        self.header.setToolButtonStyle(QtCore.Qt.ToolButtonTextBesideIcon)
        self.header.toggled.connect(self._fold)
        self.setContentsMargins(0, 24, 0, 0)

    text = property(lambda self: self.header.text(), lambda self, text: self.header.setText(text))

    @property
    def collapsed(self):
        return not self.header.isChecked()

    @collapsed.setter
    def collapsed(self, collapsed):
        self.header.setChecked(not collapsed)
        self._fold()
        self.header.adjustSize()

    def _fold(self):
        self.header.setArrowType(QtCore.Qt.RightArrow if self.collapsed else QtCore.Qt.DownArrow)
        margin = 0 if self.collapsed else 6
        self.layout().setContentsMargins(margin, margin, margin, margin)
        for n in range(self.layout().count()):
            self.layout().itemAt(n).widget().setVisible(not self.collapsed)


class ctkPathLineEdit(QtWidgets.QWidget):
    PROPERTIES = ("currentPath", "filters", "showHistoryButton", "sizeAdjustPolicy")
    SIGNALS: ClassVar = {"currentPathChanged(QString)": "pathChanged"}
    Dirs, Files, Writable, AdjustToMinimumContentsLength = 0x1, 0x2, 0x20, 2
    pathChanged = QtCore.Signal(str)

    def __init__(self):
        super().__init__()
        self.edit = QtWidgets.QLineEdit()
        self.edit.textChanged.connect(self.pathChanged)
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.edit)
        layout.addWidget(QtWidgets.QToolButton(text="..."))

    currentPath = property(lambda self: self.edit.text(), lambda self, path: self.edit.setText(path))


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Like the real one, it follows the scene and picks a node by itself whenever it has none."""

    PROPERTIES = ("nodeTypes", "showChildNodeTypes", "addEnabled", "removeEnabled")
    SIGNALS: ClassVar = {"currentNodeChanged(vtkMRMLNode*)": "nodeChanged"}
    nodeChanged = QtCore.Signal(object)

    def __init__(self):
        super().__init__()
        self.box, self._nodes, self._current, self._tags = QtWidgets.QComboBox(), [], None, []
        self.box.activated.connect(lambda index: self.setCurrentNode(self._nodes[index]))
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.box)

    def setMRMLScene(self, scene):
        for old, tag in self._tags:
            old.RemoveObserver(tag)
        if scene is not None:
            events = (scene.NodeAddedEvent, scene.NodeRemovedEvent)
            self._tags = [(scene, scene.AddObserver(event, self._follow)) for event in events]
            self._follow(scene, "")

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        self.box.setCurrentIndex(self._nodes.index(node) if node in self._nodes else -1)
        if node is not self._current:
            self._current = node
            self.nodeChanged.emit(node)

    def _follow(self, scene, event):
        self._nodes = [node for node in scene.GetNodes() if node.GetClassName() in self.nodeTypes]
        self.box.clear()
        self.box.addItems([node.GetName() for node in self._nodes])
        self.setCurrentNode(self._current if self._current in self._nodes else next(iter(self._nodes), None))


class ModulePanel(QtWidgets.QWidget):
    """What Slicer gives a module's widget as its parent."""

    PROPERTIES = ("isEntered",)
    isEntered = False
