"""D-ASM: an Active Shape Model of one person (section 2.2 of Zhao and Chua).

The paper trains it from the person's photos alone. Five photos give four shape modes and singular
covariances, and such a model aligns worse than GP-ASM. Here a person has their own mean shape, modes and
templates, shrunk toward how faces vary within and between persons. One photo is then enough.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from markovface.core.arrays import Array, Model, half_precision
from markovface.vision.asm.appearance import Appearance
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.asm.shape_model import ShapeModel
from markovface.vision.geometry.procrustes import to_tangent

MODES = 60  # shape modes of a person's model
_COVARIANCE_PRIOR_PHOTOS = 30  # the pooled within-person covariance counts as this many photos
_TEMPLATE_PRIOR_PHOTOS = 1.5  # the general template counts as this many photos


@dataclass(frozen=True, eq=False)
class PersonalParts(Model):
    """What is stored of a D-ASM. The rest is the same for everybody."""

    shape: ShapeModel
    templates: Array  # (levels, 76, 128)


@dataclass(frozen=True, eq=False)
class ShapeSums(Model):
    """The sufficient statistics of a person's samples for a D-ASM. Adding a sample is one `+`."""

    count: int
    offsets: Array  # (152,) sum of the shapes' offsets from the mean, in its tangent space
    products: Array  # (152, 152) sum of those offsets' outer products
    seen: Array  # (levels, 76, 128) sum of the descriptors at the landmarks

    def __add__(self, other: "ShapeSums") -> "ShapeSums":
        return ShapeSums(
            self.count + other.count,
            self.offsets + other.offsets,
            self.products + other.products,
            self.seen + other.seen,
        )


@dataclass(frozen=True, eq=False)
class PersonPrior(Model):
    """How faces vary within and between persons: the prior toward which every D-ASM is shrunk.

    `sums` summarises a sample, `train` turns summed samples into `PersonalParts`, and `assemble` makes a model of
    those.
    """

    mean: Array  # (76, 2)
    between: Array  # (152, 152) covariance of persons' mean shapes
    within: Array  # (152, 152) covariance of one person's shapes
    levels: tuple[Appearance, ...]  # general templates, with weights for differences from a person's own

    def sums(self, shape: Array, seen: Array) -> ShapeSums:
        """The statistics of one sample, from its (76, 2) shape and the (levels, 76, 128) descriptors at its points."""
        offset = (to_tangent(shape, self.mean) - self.mean).ravel()
        return ShapeSums(1, offset, np.outer(offset, offset), seen.astype(np.float32))

    def no_sums(self) -> ShapeSums:
        """Those of a sample that shows no shape."""
        seen = np.zeros((len(self.levels), *self.levels[0].templates.shape), np.float32)
        return ShapeSums(0, np.zeros(self.mean.size), np.zeros((self.mean.size,) * 2), seen)

    def train(self, sums: ShapeSums) -> PersonalParts:
        general = np.array([level.templates for level in self.levels])
        return PersonalParts(self._shape_model(sums), half_precision(shrunk_template(general, sums.seen, sums.count)))

    def assemble(self, parts: PersonalParts) -> ActiveShapeModel:
        """A person's D-ASM. It is cached, with its solved gains, for as long as `parts` is alive."""
        if parts not in self._assembled:
            levels = (replace(level, templates=own) for level, own in zip(self.levels, parts.templates, strict=True))
            self._assembled[parts] = ActiveShapeModel(parts.shape, tuple(levels))
        return self._assembled[parts]

    @cached_property
    def _assembled(self) -> WeakKeyDictionary[PersonalParts, ActiveShapeModel]:
        return WeakKeyDictionary()

    def _shape_model(self, sums: ShapeSums) -> ShapeModel:
        """The posterior of the person's mean shape, with modes for their own variation plus that mean's uncertainty.

        With B = `between`, W = `within` and n samples, K = B (B + W/n)⁻¹. The mean moves by K times the samples' mean
        offset, and its covariance is B - K B.
        """
        if not sums.count:
            return ShapeModel.from_moments(self.mean, self.within + self.between, MODES)
        count, centre = sums.count, sums.offsets / sums.count
        gain = np.linalg.solve(self.between + self.within / count, self.between).T
        mean = self.mean.ravel() + gain @ centre
        scatter = sums.products - count * np.outer(centre, centre)
        variation = (_COVARIANCE_PRIOR_PHOTOS * self.within + scatter) / (_COVARIANCE_PRIOR_PHOTOS + count - 1)
        return ShapeModel.from_moments(mean, variation + self.between - gain @ self.between, MODES)


def shrunk_template(general: Array, total: Array, count: int) -> Array:
    """A person's template: the mean of their `count` descriptors, which sum to `total`, shrunk toward `general`."""
    return np.asarray((total + _TEMPLATE_PRIOR_PHOTOS * general) / (count + _TEMPLATE_PRIOR_PHOTOS))
