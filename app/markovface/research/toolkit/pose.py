"""Pseudo-2D hidden Markov models of head orientation (Marchand-Maillet and Mérialdo)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from markovface.core.arrays import Array, Model
from markovface.core.domain import PoseKind
from markovface.research.toolkit import checks, shipped
from markovface.vision.hmm.mixtures import moments
from markovface.vision.pose import p2dhmm
from markovface.vision.pose.observations import look_at, observe


@dataclass(frozen=True, eq=False)
class P2DHMM(Model):
    """Seven superstates from top to bottom, each of seven states from left to right. Threads may share one."""

    model: p2dhmm.P2DHMM

    @classmethod
    def train(cls, observations: ArrayLike, *, components: int = 4) -> Self:
        """Baum-Welch on (n, rows, columns, d) observations of any kind, with `components` Gaussians in each state."""
        grids = _grids(observations, ("n", "rows", "columns", "d"))
        if components < 1:
            raise checks.refusal("`components` must be at least 1.")
        if len(constant := np.flatnonzero(np.ptp(grids, axis=(0, 1, 2)) == 0)):
            raise checks.refusal(f"Value {constant[0]} is the same in all observations, so no Gaussian fits it.")
        return cls(p2dhmm.train(grids, components))

    def score(self, observations: ArrayLike) -> float:
        """The log probability of the best path through one image's (rows, columns, d) observations."""
        return self.model.score(moments(_grids(observations, ("rows", "columns", self.model.outputs.means.shape[-1]))))


def face_observations(image: ArrayLike, *, box: ArrayLike | None = None, rich: bool = True) -> Array:
    """What the shipped pose models see of the largest face, or of the face in `box`.

    It is (15, 15, 14), or without `rich` (15, 15, 4): the paper's DCT terms alone.
    """
    picture = checks.picture(image)
    return observe(look_at(picture, shipped.face_in(picture, box).place).pixels, rich=rich)


def pose_scores(image: ArrayLike, *, box: ArrayLike | None = None, rich: bool = True) -> Array:
    """(9,) the log-likelihood of that face under each shipped model, for yaws from -90° to 90° in steps of 22.5°."""
    observations = face_observations(image, box=box, rich=rich)
    models = shipped.store().pose(PoseKind.RICH if rich else PoseKind.PAPER).models
    return np.array([P2DHMM(model).score(observations) for model in models])


def _grids(observations: ArrayLike, shape: tuple[int | str, ...]) -> Array:
    grids = checks.numbers(observations, "observations", shape)
    if min(grids.shape[-3:-1]) < p2dhmm.GRID:
        raise checks.refusal(f"`observations` need at least {p2dhmm.GRID} rows and columns: a path visits every state.")
    return grids.astype(np.float32)
