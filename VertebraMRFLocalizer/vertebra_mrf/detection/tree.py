"""Tu's probabilistic boosting tree (section 3.3.2), on arrays of samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.detection.boosting import StrongClassifier, boost

LEAF = -1
_MARGIN = 0.2  # Tu's epsilon: a sample this close to a probability of one half goes to both children
_POSITIVE_WEIGHT = 3.0  # few positives then go left, so most voxels are done with after the root
_MIN_SAMPLES = 30
_MIN_SHARE_OF_POSITIVES = 0.06

BinReader = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Gives the (f, n) bins of some features for some samples, both by number."""


@dataclass(frozen=True, eq=False)
class Node:
    """A strong classifier and its two branches.

    `children` are the places in the tree of the left (negative) and right child, or `LEAF`.

    `priors` is the share of positives among the training samples that went each way.
    """

    classifier: StrongClassifier
    children: tuple[int, int]
    priors: tuple[float, float]


def tree_posterior(nodes: tuple[Node, ...], read_bins: BinReader, count: int) -> np.ndarray:
    """Compute the probability p(+1 | z) of `count` samples. A branch that a sample skips answers with its prior."""
    return _descend(nodes, nodes[-1], read_bins, np.arange(count))


def pruned(nodes: tuple[Node, ...], least_prior: float) -> tuple[Node, ...]:
    """The tree with a leaf in place of each branch that has a lower prior."""

    def cut(node: Node) -> Node:
        left, right = (n if prior >= least_prior else LEAF for n, prior in zip(node.children, node.priors, strict=True))
        return replace(node, children=(left, right))

    return tuple(map(cut, nodes))


def _descend(nodes: tuple[Node, ...], node: Node, read_bins: BinReader, samples: np.ndarray) -> np.ndarray:
    """Not a closure, which by calling itself would keep the image's features in memory after the call."""
    right = node.classifier.probability(read_bins(node.classifier.features, samples))
    posterior = np.zeros(len(samples))
    for share, child, prior in zip((1 - right, right), node.children, node.priors, strict=True):
        answer = np.full(len(samples), prior)
        if child != LEAF and len(visitors := _visitors(share)):
            answer[visitors] = _descend(nodes, nodes[child], read_bins, samples[visitors])
        posterior += share * answer
    return posterior


def grow_tree(
    bins: np.ndarray, positive: np.ndarray, weights: np.ndarray, rounds: tuple[int, ...], rng: np.random.Generator
) -> tuple[Node, ...]:
    """Train a tree on (n, f) bins, with `rounds[d]` weak classifiers at depth d. The root comes last."""
    nodes: list[Node] = []
    enough_positives = max(_MIN_SAMPLES, _MIN_SHARE_OF_POSITIVES * positive.sum())

    def grow(rows: np.ndarray, weights: np.ndarray, depth: int) -> int:
        labels = positive[rows]
        balance = np.where(labels, _POSITIVE_WEIGHT / weights[labels].sum(), 1 / weights[~labels].sum())
        classifier = boost(bins, rows, labels, weights * balance, rounds[depth], rng)
        right = classifier.probability(bins[np.ix_(rows, classifier.features)].T)
        children, priors = [], []
        for share in (1 - right, right):
            visitors = _visitors(share)
            passed = (weights * np.where(share > 0.5 + _MARGIN, 1, share))[visitors]
            found = labels[visitors]
            mixed = found.sum() >= enough_positives and (~found).sum() >= _MIN_SAMPLES
            priors.append(float((passed[found].sum() + 0.5) / (passed.sum() + 1)))
            children.append(grow(rows[visitors], passed, depth + 1) if mixed and depth + 1 < len(rounds) else LEAF)
        nodes.append(Node(classifier, (children[0], children[1]), (priors[0], priors[1])))
        return len(nodes) - 1

    grow(np.arange(len(bins)), weights, 0)
    return tuple(nodes)


def _visitors(share: np.ndarray) -> np.ndarray:
    return np.flatnonzero(share >= 0.5 - _MARGIN)
