"""A face and a person, as far as a comparison needs them."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model


@dataclass(frozen=True, eq=False)
class FaceFeatures(Model):
    """One face's vector, and the traits that say how far to trust it."""

    vector: Array  # (d,)
    traits: Array  # (t,) its assessment, the vector's strength and its crowding
    look: Array  # (l,) see Assessment.look
    quality: float  # 0 to 1


@dataclass(frozen=True, eq=False, slots=True)
class PersonFeatures:
    """What a search knows of an enrolled person."""

    templates: Array  # (m, d)
    traits: Array  # (t,) the mean over the samples, weighted as in the template
    look: Array  # (l,) the same
    spread: float  # the root mean square distance between two samples; zero for one
    samples: int

    def distances(self, vectors: Array) -> Array:
        """(k, d) -> (k,) to the nearest template."""
        return np.asarray(self._all_distances(vectors).min(axis=1))

    def nearest_template(self, vector: Array) -> Array:
        rows = self.templates
        return np.asarray(rows[self._all_distances(vector[None]).argmin() if len(rows) > 1 else 0], np.float32)

    def _all_distances(self, vectors: Array) -> Array:
        return np.asarray(np.linalg.norm(vectors[:, None].astype(np.float64) - self.templates, axis=2))
