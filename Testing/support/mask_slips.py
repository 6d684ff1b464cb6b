"""The slips that segmenters make, put into a sound label map. `ids` run down the column from the level that is hit."""

import numpy as np


def relabelled(labels, changes):
    table = np.arange(256, dtype=np.uint8)
    table[list(changes)] = list(changes.values())
    return table[labels.voxels_kji]


def _with_share(labels, voxels, label, axis, share, other):
    """The share of a label that lies farthest back (axis 1) or lowest (axis 2) gets the other id."""
    places = np.nonzero(labels.voxels_kji == label)
    along = labels.to_lps(np.column_stack(places[::-1]))[:, axis] * (1 if axis == 1 else -1)
    chosen = along >= np.quantile(along, 1 - share)
    voxels[tuple(index[chosen] for index in places)] = other
    return voxels


def swapped(labels, ids):
    return relabelled(labels, {ids[0]: ids[1], ids[1]: ids[0]})


def skipped(labels, ids):
    return relabelled(labels, dict(zip(ids[1:], [*ids[2:], 0], strict=True)))


def halved(labels, ids):
    return _with_share(labels, skipped(labels, ids), ids[0], 2, 0.5, ids[1])


def arch_lost(labels, ids):
    return _with_share(labels, labels.voxels_kji.copy(), ids[0], 1, 1 / 3, ids[1])


def joined(labels, ids):
    return relabelled(labels, dict(zip(ids[1:], ids, strict=False)))


SLIPS = {
    "two names swapped": (swapped, "level-out-of-order"),
    "a name skipped": (skipped, "level-skipped"),
    "a vertebra under two names": (halved, "mask-split"),
    "a third given to the neighbour": (arch_lost, "mask-split"),
    "two vertebrae under one name": (joined, "mask-joined"),
}
