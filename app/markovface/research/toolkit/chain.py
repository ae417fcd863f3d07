"""The Markov chain over persons (equations 9 to 15 of Zhao and Chua)."""

import math

from numpy.typing import ArrayLike

from markovface.research.toolkit import checks
from markovface.vision.markov.chain import Chain, paper_chain
from markovface.vision.markov.mixture import mixture_chain


def solve_chain(first_distances: ArrayLike, distances: ArrayLike, *, sharpness: float | None = None) -> Chain:
    """The chain of n persons, with its limit distribution.

    `first_distances` (n,) are those to each person under GP-ASM's alignment. `distances[i, j]` is that to person j
    under person i's D-ASM. The transitions are the paper's or, given `sharpness` in log odds per unit of distance,
    those of the `mixture` mode.
    """
    first = checks.numbers(first_distances, "first_distances", ("n",))
    table = checks.numbers(distances, "distances", (len(first), len(first)))
    if min(first.min(), table.min()) < 0:
        raise checks.refusal("A distance cannot be negative.")
    if sharpness is None:
        return paper_chain(first, table)
    if not 0 < sharpness < math.inf:
        raise checks.refusal("`sharpness` must be a positive number.")
    return mixture_chain(first, table, sharpness)
