"""How crowded a part of feature space is.

Babies, blurred faces and faces behind sunglasses each huddle together, so that two strangers among them can be more
alike than two photos of one adult. The cohort is a map of where such crowds lie.
"""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model, unit_rows
from markovface.vision.features.base import Embeddings
from markovface.vision.kernels import kernel
from markovface.vision.quality import Assessment

_NEAR, _WIDE = 3, 16  # centres


@dataclass(frozen=True, eq=False)
class Cohort(Model):
    """The centres of clusters of training faces, good and poor. Each is the mean of many persons."""

    centres: Array  # (k, d). They are shorter than one, so a product with one is the mean cosine to its members
    groups: Array  # (g, d) the mean face of each group that the training sets name, such as babies or profiles
    usual_strength: float  # of a clean face that trained no features

    def crowding(self, vectors: Array) -> Array:
        """(n, d) -> (n, 3): the mean cosine to the nearest clusters, to a wider ring, and its deviation over all."""
        return _crowding(unit_rows(vectors.astype(np.float32)) @ self.centres.T)

    def traits(self, assessments: Assessment, embeddings: Embeddings) -> Array:
        """(n, t): all that is known of how far each face's vector can be trusted."""
        vectors, strengths = embeddings.vectors, embeddings.strengths[:, None] - self.usual_strength
        parts = [
            np.atleast_2d(assessments.values),
            strengths,
            self.crowding(vectors),
            unit_rows(vectors) @ self.groups.T,
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)


@kernel
def _crowding(cosines: Array) -> Array:
    out, largest = np.empty((len(cosines), 3), np.float32), np.empty(min(_WIDE, cosines.shape[1]), np.float32)
    for n, row in enumerate(cosines):
        largest[:] = -np.inf  # in falling order
        for cosine in row:
            place = len(largest) - 1
            if cosine > largest[place]:
                while place and cosine > largest[place - 1]:
                    largest[place] = largest[place - 1]
                    place -= 1
                largest[place] = cosine
        out[n, 0], out[n, 1], out[n, 2] = largest[:_NEAR].mean(), largest.mean(), row.std()
    return out
