from itertools import product

import numpy as np
import pytest

from vertebra_mrf.anatomy.levels import LEVELS, USUAL_LEVELS, usual_index
from vertebra_mrf.methods.spine.chain import FIRST_CHANCE, TRANSITIONS, best_chain, level_chances
from vertebra_mrf.methods.spine.confidence import Calibration
from vertebra_mrf.methods.spine.pose_regression import Guesses
from vertebra_mrf.methods.spine.review import names_of

SHAPE = np.array([[0, 15, 10], [0, -15, 10], [0, 15, -10], [0, -15, -10], [35, 35, 5], [-35, 35, 5]], float)
STRIDE = np.array([0, 0, 28.0])


def chain_of(looks, *, hidden=(), extra=(), sureness=0.9):
    """A straight spine whose vertebrae look like the given levels, and false guesses at `extra` places."""
    shown = [n for n in range(len(looks)) if n not in hidden]
    centres = np.array([*(-n * STRIDE for n in shown), *extra])
    guesses = Guesses(np.full(len(centres), 12.0), centres[:, None] + SHAPE, centres[:, None] + [STRIDE, -STRIDE])
    places = np.array([*(usual_index(looks[n]) for n in shown), *[12] * len(extra)])
    chances = (1 - sureness) ** (2 * np.abs(places[:, None] - np.arange(len(USUAL_LEVELS)))) + 1e-4
    return best_chain(guesses, np.log(chances), np.zeros((len(centres), 2), bool), STRIDE / 28)


def test_one_odd_looking_vertebra_takes_the_name_that_fits_the_count():
    assert chain_of(["T10", "T11", "L1", "L1", "L2"]).levels == ("T10", "T11", "T12", "L1", "L2")


def test_look_alikes_beside_and_between_the_vertebrae_are_left_out():
    chain = chain_of(["L1", "L2", "L3", "L4"], extra=[(60, 0, -20), (0, 0, -42)])
    np.testing.assert_allclose(chain.guesses.poses.centre_lps, [-n * STRIDE for n in range(4)])


@pytest.mark.parametrize(
    "levels",
    [
        "T8 T9 T10 T11 T12 T13 L1 L2 L3 L4 L5 S1",
        "T10 T11 T12 L1 L2 L3 L4 L5 L6 S1",
        "T7 T8 T9 T10 T11 L1 L2 L3 L4 L5 S1",
    ],
)
def test_a_variant_shifts_no_other_name(levels):
    assert chain_of(levels.split(), sureness=0.995).levels == tuple(levels.split())


def test_hidden_vertebrae_are_counted_and_their_neighbours_marked():
    chain = chain_of(["T9", "T10", "T11", "T12", "L1", "L2", "L3", "L4"], hidden=(5,))
    assert chain.levels == ("T9", "T10", "T11", "T12", "L1", "L3", "L4")
    names = names_of(chain, Calibration())
    assert [name.level for name in names if name.doubts] == ["L1", "L3"]


def test_without_an_anchor_every_name_is_doubted_and_has_a_runner_up():
    for name in names_of(chain_of(["T5", "T6", "T7"]), Calibration()):
        assert "nothing in view fixes the count" in name.doubts[0]
        assert abs(LEVELS.index(name.runner_up) - LEVELS.index(name.level)) == 1
        assert name.confidence < 0.9


def test_the_best_names_and_their_chances_agree_with_brute_force():
    chain = chain_of(["T12", "T12", "L2"], sureness=0.5)
    likelihoods, joint = np.exp(chain.evidence), np.zeros((len(LEVELS),) * 3)
    for a, b, c in product(range(len(LEVELS)), repeat=3):
        prior = FIRST_CHANCE[a] * TRANSITIONS[1, a, b] * TRANSITIONS[1, b, c]
        joint[a, b, c] = prior * likelihoods[0, a] * likelihoods[1, b] * likelihoods[2, c]
    assert chain.levels == tuple(LEVELS[n] for n in np.unravel_index(joint.argmax(), joint.shape))
    marginals = [joint.sum(axis=others) / joint.sum() for others in ((1, 2), (0, 2), (0, 1))]
    np.testing.assert_allclose(level_chances(chain, 1.0), marginals, atol=1e-12)
