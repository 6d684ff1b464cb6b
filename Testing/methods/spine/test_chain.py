import numpy as np

from vertebra_mrf.anatomy.levels import USUAL_LEVELS, usual_index
from vertebra_mrf.methods.spine.chain import best_chain
from vertebra_mrf.methods.spine.pose_regression import Guesses

SHAPE = np.array([[0, 15, 10], [0, -15, 10], [0, 15, -10], [0, -15, -10], [35, 35, 5], [-35, 35, 5]], float)
STRIDE = np.array([0, 0, 28.0])


def chain_of(looks, *, hidden=(), extra=(), sureness=0.9):
    """A straight spine whose vertebrae look like the given levels, and false guesses at `extra` places."""
    shown = [n for n in range(len(looks)) if n not in hidden]
    centres = np.array([*(-n * STRIDE for n in shown), *extra])
    guesses = Guesses(np.full(len(centres), 12.0), centres[:, None] + SHAPE, centres[:, None] + [STRIDE, -STRIDE])
    places = np.array([*(usual_index(looks[n]) for n in shown), *[12] * len(extra)])
    probabilities = (1 - sureness) ** (2 * np.abs(places[:, None] - np.arange(len(USUAL_LEVELS)))) + 1e-4
    return best_chain(guesses, np.log(probabilities), np.zeros((len(centres), 2), bool), STRIDE / 28)


def test_look_alikes_beside_and_between_the_vertebrae_are_left_out():
    chain = chain_of(["L1", "L2", "L3", "L4"], extra=[(60, 0, -20), (0, 0, -42)])
    np.testing.assert_allclose(chain.guesses.poses.centre_lps, [-n * STRIDE for n in range(4)])


def test_a_hidden_vertebra_is_a_step_of_two():
    assert chain_of(["T11", "T12", "L1", "L2", "L3"], hidden=(2,)).steps == (1, 2, 1)
