"""How often a stranger would be as like a person as this face is.

No one threshold is right for all faces. So small networks say what to expect of strangers in each search: they give
the mean μ and the deviation σ of their `likeness`, from the quality and the crowding of the face and of the person, and
from how like the face is to the rest of the gallery. A face then has the score z = (likeness - μ) / σ, and the best
of N strangers reaches that score with the probability 1 - Φ(z)^N. They are fitted to the tails of simulated searches.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri, ndtri_exp

from markovface.core.arrays import Array, Model
from markovface.vision.perceptron import Perceptron

RIVALS = 8  # the nearest other persons, who show how like the whole gallery a face is
LARGEST_SIMULATED = 400  # persons. Past this, only the formula knows the size of the gallery
LOG_DEVIATIONS = (-3, 3)  # the range of log σ, far wider than any that training has seen
_CAUTION = 1.5  # deviations among the networks, taken off their mean score: they disagree on unfamiliar faces
_MOST_SHARED_LOOK = 0.6  # a cosine. Few strangers have more, while two frames of one face do
_MOST_SAMPLES = 5  # more make no difference that training has seen


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Faces, each beside one person of a gallery. Every array has a row for each comparison, or one row for all."""

    cosines: Array  # (n,) to the person's nearest template
    face_traits: Array  # (n, t)
    face_looks: Array  # (n, l)
    crowding: Array  # (n, 3) of that template
    person_traits: Array  # (n, t)
    person_looks: Array  # (n, l)
    spreads: Array  # (n,)
    samples: Array  # (n,)
    rivals: Array  # (n,) the face's mean cosine to the RIVALS nearest other persons; zero if there are none
    size: int  # persons in the gallery
    groups: int  # how many of the traits, the last ones, are likenesses to groups such as babies

    @property
    def shared_group(self) -> Array:
        """(n,) the likeness of both to the group that they most share: about the cosine that it explains."""
        return np.asarray(np.minimum(*self._group_likenesses).max(axis=1, initial=0))

    @property
    def _group_likenesses(self) -> tuple[Array, Array]:
        first = self.face_traits.shape[1] - self.groups
        return self.face_traits[:, first:], self.person_traits[:, first:]

    def inputs(self, deviation: float) -> Array:
        """(n, k) for the networks. `deviation` is that of the cosines between random strangers."""
        ranks = np.arange(2, min(RIVALS + 1, self.size) + 1)
        by_chance = -deviation * ndtri((ranks - 0.375) / (self.size + 0.25)).sum() / max(len(ranks), 1)  # Blom (1958)
        shared = (self.face_looks * self.person_looks).mean(axis=1)
        face_oddness, person_oddness = (np.square(x).mean(axis=1) + 1e-6 for x in (self.face_looks, self.person_looks))
        columns = [
            np.arcsinh(shared),
            np.minimum(shared / np.sqrt(face_oddness * person_oddness), _MOST_SHARED_LOOK),
            np.log(face_oddness),
            np.log(person_oddness),
            np.multiply(*self._group_likenesses).sum(axis=1),
            self.shared_group,
            self.rivals - by_chance,
            self.spreads,
            1 / np.minimum(self.samples, _MOST_SAMPLES),
            np.log(min(self.size, LARGEST_SIMULATED)),
            1 / min(self.size, RIVALS + 1),
        ]
        blocks = [np.column_stack(np.broadcast_arrays(*columns)), self.face_traits, self.person_traits, self.crowding]
        rows = [np.broadcast_to(block, (len(self.cosines), block.shape[1])) for block in blocks]
        return np.concatenate(rows, axis=1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class StrangerModel(Model):
    """Scores comparisons in standard deviations above what strangers get."""

    networks: tuple[Perceptron, ...]  # each gives μ and log σ, in units of `deviation`
    deviation: float  # of the cosines between random strangers

    def scores(self, cosines: Array, inputs: Array) -> Array:
        """From the cosines of `Comparisons`, and their `inputs`."""
        outputs = np.array([network(inputs) for network in self.networks], np.float64)
        scores = (likeness(cosines, self.deviation) - outputs[..., 0]) / np.exp(outputs[..., 1].clip(*LOG_DEVIATIONS))
        return np.asarray(scores.mean(axis=0) - _CAUTION * scores.std(axis=0))


def likeness(cosines: Array, deviation: float) -> Array:
    """Fisher's transformation, in units of `deviation`. Cosines end at one, and this does not, as a Gaussian needs."""
    return np.asarray(np.arctanh(cosines.clip(-0.999, 0.999)) / deviation)


def best_of(scores: Array, size: Array | int) -> Array:
    """The score that one stranger reaches as often as the best of `size` strangers reaches each of `scores`."""
    return np.asarray(ndtri_exp(size * log_ndtr(np.clip(scores, -30, 30))))


def mean_of_rivals(cosines: Array) -> Array:
    """For each of (..., n) persons, nearest first: the mean cosine of the RIVALS nearest others."""
    rivals = min(RIVALS, cosines.shape[-1] - 1)
    left_out = np.where(np.arange(cosines.shape[-1]) <= rivals, cosines, cosines[..., rivals, None])
    return np.asarray((cosines[..., : rivals + 1].sum(axis=-1, keepdims=True) - left_out) / max(rivals, 1))
