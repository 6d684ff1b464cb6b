import numpy as np
import pytest

from vertebra_mrf.detection.boosting import BINS, StrongClassifier, boost
from vertebra_mrf.detection.tree import LEAF, Node, grow_tree, pruned, tree_posterior


def posterior_of(nodes, bins):
    return tree_posterior(nodes, lambda features, samples: bins[np.ix_(samples, features)].T, len(bins))


def test_boosting_finds_the_features_that_matter_and_their_true_probabilities():
    rng = np.random.default_rng(0)
    bins = rng.integers(BINS, size=(20_000, 12)).astype(np.uint8)
    truth = 1 / (1 + np.exp(-(2 * np.sin(bins[:, 3] / 2) + (bins[:, 8] - 8.0) / 4)))
    classifier = boost(bins, np.arange(len(bins)), rng.random(len(bins)) < truth, np.ones(len(bins)), 10, rng)
    assert set(classifier.features[np.abs(classifier.votes).max(axis=1) > 0.5]) == {3, 8}
    assert np.abs(classifier.probability(bins[:, classifier.features].T) - truth).mean() < 0.05  # a constant has 0.27


def test_a_tree_learns_what_no_single_node_can():
    rng = np.random.default_rng(1)
    bins = rng.integers(BINS, size=(8000, 3)).astype(np.uint8)
    positive = (bins[:, 0] < 4) != (bins[:, 1] < 4)

    def errors(rounds):
        nodes = grow_tree(bins[:6000], positive[:6000], np.ones(6000), rounds, rng)
        return np.mean((posterior_of(nodes, bins[6000:]) > 0.5) != positive[6000:])

    assert errors((30,)) > 0.04
    assert errors((10, 10, 10)) < 0.005


def test_the_posterior_follows_tus_recursion():
    def classifier(*probabilities):
        q = np.resize(probabilities, (1, BINS))
        return StrongClassifier(np.array([0]), np.log(q / (1 - q)))

    left = Node(classifier(0.25), (LEAF, LEAF), (0.0, 0.4))  # always answers 0.1
    right = Node(classifier(0.5), (LEAF, LEAF), (0.6, 1.0))  # always answers 0.8
    root = Node(classifier(0.1, 0.45, 0.9), (0, 1), (0.05, 0.7))
    only_left, both, only_right = posterior_of((left, right, root), np.array([[0], [1], [2]], np.uint8))
    assert only_left == pytest.approx(0.9 * 0.1 + 0.1 * 0.7)
    assert both == pytest.approx(0.55 * 0.1 + 0.45 * 0.8)
    assert only_right == pytest.approx(0.1 * 0.05 + 0.9 * 0.8)


def test_a_pruned_branch_answers_with_its_prior():
    sure = StrongClassifier(np.array([0]), np.where(np.arange(BINS) < 8, -30.0, 30.0)[None])
    nodes = (Node(sure, (LEAF, LEAF), (0.001, 0.9)), Node(sure, (0, 0), (0.02, 0.5)))
    bins = np.array([[0], [15]], np.uint8)
    assert posterior_of(nodes, bins) == pytest.approx([0.001, 0.9])
    assert posterior_of(pruned(nodes, 0.05), bins) == pytest.approx([0.02, 0.9])
