"""The values in a DICOM header, each converted once for a whole series."""

from typing import Any, TypeAlias

Known: TypeAlias = dict[tuple, Any]
"""Values by the bytes that they were converted from. It holds identifiers, so it lasts only while a scan is read."""

_CHARACTER_SET = 0x00080005


class Fields:
    """Stands in for a pydicom dataset. Slices repeat nearly all their values, and converting takes most of the time."""

    def __init__(self, dataset: Any, known: Known) -> None:
        from pydicom.datadict import keyword_dict

        self._dataset, self._known, self._tags = dataset, known, keyword_dict
        self._elements = {int(element.tag): element for element in dataset.values()}
        self._character_set = str(getattr(self._elements.get(_CHARACTER_SET), "value", None))

    def element(self, keyword: str) -> Any:
        """As it stands in the file, without loading a long value. None if it is not there."""
        return self._elements.get(self._tags[keyword])

    def get(self, keyword: str, default: Any = None) -> Any:
        if (element := self.element(keyword)) is None:
            return default
        if not (element.is_raw and element.value):
            return self._dataset.get(keyword)
        key = (
            keyword,
            element.VR,
            element.value,
            element.is_implicit_VR,
            element.is_little_endian,
            self._character_set,
        )
        if key not in self._known:
            self._known[key] = self._dataset.get(keyword)
        return self._known[key]
