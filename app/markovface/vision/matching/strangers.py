"""How often a stranger would be as like a person as this face is.

No one threshold is right for all faces. So small networks say what to expect of strangers in each search: they give
the mean μ and the deviation σ of their `likeness`, from the quality and the crowding of the face and of the person, and
from how like the face is to the rest of the gallery. A face then has the score z = (likeness - μ) / σ, and the best
of N strangers reaches that score with the probability 1 - Φ(z)^N. They are fitted to the tails of simulated searches.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import log_ndtr, ndtri, ndtri_exp

from markovface.core.arrays import Array, Model
from markovface.vision.kernels import kernel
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

    @cached_property
    def shared_group(self) -> Array:
        """(n,) the likeness of both to the group that they most share: about the cosine that it explains."""
        return np.asarray(np.minimum(*self._group_likenesses).max(axis=1, initial=0))

    @property
    def _group_likenesses(self) -> tuple[Array, Array]:
        first = self.face_traits.shape[1] - self.groups
        return self.face_traits[:, first:], self.person_traits[:, first:]

    def inputs(self, deviation: float) -> Array:
        """(n, k) for the networks. `deviation` is that of the cosines between random strangers."""
        columns: list[Array | float] = [
            *_compared_looks(*(np.ascontiguousarray(x, np.float32) for x in (self.face_looks, self.person_looks))),
            np.multiply(*self._group_likenesses).sum(axis=1),
            self.shared_group,
            self.rivals - deviation * _rivals_by_chance(self.size),
            self.spreads,
            1 / np.minimum(self.samples, _MOST_SAMPLES),
            math.log(min(self.size, LARGEST_SIMULATED)),
            1 / min(self.size, RIVALS + 1),
        ]
        blocks = self.face_traits, self.person_traits, self.crowding
        out = np.empty((len(self.cosines), len(columns) + sum(block.shape[1] for block in blocks)), np.float32)
        for number, column in enumerate(columns):
            out[:, number] = column
        first = len(columns)
        for block in blocks:
            out[:, first : first + block.shape[1]] = block
            first += block.shape[1]
        return out


@kernel
def _compared_looks(faces: Array, persons: Array) -> Array:
    """(4, n): what two looks share, the same as a cosine, and how odd each is. Either may have one row for all."""
    out = np.empty((4, max(len(faces), len(persons))))
    for n in range(out.shape[1]):
        face, person = faces[n % len(faces)], persons[n % len(persons)]
        shared, face_oddness, person_oddness = (
            (face * person).mean(),
            (face**2).mean() + 1e-6,
            (person**2).mean() + 1e-6,
        )
        out[0, n], out[1, n] = (
            math.asinh(shared),
            min(shared / math.sqrt(face_oddness * person_oddness), _MOST_SHARED_LOOK),
        )
        out[2, n], out[3, n] = math.log(face_oddness), math.log(person_oddness)
    return out


@lru_cache(maxsize=1024)
def _rivals_by_chance(size: int) -> float:
    """The mean of the RIVALS next largest of so many standard normal values, after Blom (1958)."""
    ranks = np.arange(2, min(RIVALS + 1, size) + 1)
    return float(-ndtri((ranks - 0.375) / (size + 0.25)).sum() / max(len(ranks), 1))


@dataclass(frozen=True, eq=False)
class StrangerModel(Model):
    """Scores comparisons in standard deviations above what strangers get."""

    networks: tuple[Perceptron, ...]  # each gives μ and log σ, in units of `deviation`
    deviation: float  # of the cosines between random strangers

    def scores(self, cosines: Array, inputs: Array) -> Array:
        """From the cosines of `Comparisons`, and their `inputs`."""
        outputs = np.array([network(inputs) for network in self.networks], np.float64)
        return _cautious_scores(likeness(cosines, self.deviation).astype(np.float64), outputs)


@kernel
def _cautious_scores(likenesses: Array, outputs: Array) -> Array:
    """From (n,) likenesses and (networks, n, 2) outputs: the networks' mean score, less _CAUTION of its deviation."""
    out, scores = np.empty(len(likenesses)), np.empty(len(outputs))
    for n in range(len(out)):
        for k in range(len(scores)):
            log_deviation = min(max(outputs[k, n, 1], LOG_DEVIATIONS[0]), LOG_DEVIATIONS[1])
            scores[k] = (likenesses[n] - outputs[k, n, 0]) / math.exp(log_deviation)
        out[n] = scores.mean() - _CAUTION * scores.std()
    return out


def likeness(cosines: Array, deviation: float) -> Array:
    """Fisher's transformation, in units of `deviation`. Cosines end at one, and this does not, as a Gaussian needs."""
    return np.asarray(np.arctanh(cosines.clip(-0.999, 0.999)) / deviation)


def best_of(scores: Array, size: Array | int) -> Array:
    """The score that one stranger reaches as often as the best of `size` strangers reaches each of `scores`."""
    return np.asarray(ndtri_exp(size * log_ndtr(np.maximum(np.minimum(scores, 30), -30))))


def mean_of_rivals(cosines: Array) -> Array:
    """For each of (..., n) persons, nearest first: the mean cosine of the RIVALS nearest others."""
    rivals = min(RIVALS, cosines.shape[-1] - 1)
    left_out = np.where(np.arange(cosines.shape[-1]) <= rivals, cosines, cosines[..., rivals, None])
    return np.asarray((cosines[..., : rivals + 1].sum(axis=-1, keepdims=True) - left_out) / max(rivals, 1))
