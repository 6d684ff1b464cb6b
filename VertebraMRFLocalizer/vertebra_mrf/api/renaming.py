"""Correcting the names in a landmark file or a mask."""

from collections.abc import Mapping
from dataclasses import replace

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS, parse_level
from vertebra_mrf.anatomy.parts import FEMUR_IDS, HIP_IDS, SACRUM_LEVEL
from vertebra_mrf.anatomy.renaming import recounted, rename, with_names
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import ImageSource, name_of
from vertebra_mrf.files.label_maps import translated
from vertebra_mrf.files.sources import read_source
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.mask_doubts import stacked_levels


def rename_levels(
    source: Localization | ImageSource, names: Mapping[str, str], *, only: bool = False
) -> Localization | Volume:
    """Correct the names of the vertebrae in landmarks or in a mask.

    Parameters
    ----------
    source : Localization, path, SimpleITK.Image or Volume
        Landmarks, or a mask as `read_label_map` takes it.
    names : mapping of str to str
        The new level by the old one. From one pair, the others are counted up and down as in `rename`. Several
        pairs are applied at once, and change nothing else.
    only : bool, optional
        Change nothing else even for one pair. In a mask, two labels that get one name are joined.

    Returns
    -------
    Localization or Volume
        The same points, or a label map with VerSe's ids.

    Examples
    --------
    >>> import vertebra_mrf
    >>> found = vertebra_mrf.localize(vertebra_mrf.synthetic_spine())
    >>> renamed = vertebra_mrf.rename_levels(found, {"L1": "T13"})
    >>> [vertebra.level for vertebra in renamed.vertebrae][3:]
    ['T12', 'T13', 'L1', 'L2', 'L3', 'L4', 'S1']
    """
    return renamed_with_changes(source, names, only=only)[0]


def renamed_with_changes(
    source: Localization | ImageSource, names: Mapping[str, str], *, only: bool
) -> tuple[Localization | Volume, dict[str, str]]:
    """As `rename_levels`, with every level's new name by its old one."""
    names = {_level(old): _level(new) for old, new in names.items()}
    read, follow = read_source(source), len(names) == 1 and not only
    if read.labels is not None:
        return _renamed_mask(read.labels, names, follow)
    if read.landmarks is None:
        assert not isinstance(source, Localization)
        raise InputError(f"{name_of(source)} is a scan, which has no names; give landmarks or a mask.")
    levels = [vertebra.level for vertebra in read.landmarks.vertebrae]
    _require_present(names, levels)
    if not follow:
        return with_names(read.landmarks, names), {level: names.get(level, level) for level in levels if level}
    ((old, new),) = names.items()
    result = rename(read.landmarks, levels.index(old), new)
    return result, {level: v.level for level, v in zip(levels, result.vertebrae, strict=True) if level}


def _renamed_mask(labels: Volume, names: dict[str, str], follow: bool) -> tuple[Volume, dict[str, str]]:
    levels, adjoin = stacked_levels(labels)
    _require_present(names, levels)
    if follow:
        ((old, new),) = names.items()
        unseen = (Doubt("level-not-counted"),)  # no ribs are seen in a mask, so none fix the count
        row = [Vertebra(level, (), review_reasons=unseen) for level in levels]
        names = dict(zip(levels, recounted(row, adjoin, levels.index(old), new), strict=True))
    ids = {label: label for label in (*HIP_IDS.values(), *FEMUR_IDS.values())}
    ids |= {VERSE_IDS[level]: VERSE_IDS[names.get(level, level)] for level in LEVELS}
    return replace(translated(labels, ids), notes=labels.notes), {level: names.get(level, level) for level in levels}


def _level(text: str) -> str:
    return SACRUM_LEVEL if text.strip().lower() == "sacrum" else parse_level(text)


def _require_present(names: Mapping[str, str], levels: list[str]) -> None:
    if absent := [old for old in names if old not in levels]:
        raise InputError(f"There is no {absent[0]} to rename; the levels are {' '.join(levels).strip() or 'unnamed'}.")
