"""A learned metric on a fixed list of local descriptors."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model, unit_rows
from markovface.vision.features.base import Embeddings


def without_texture(values: Array, means: Array, scales: int) -> Array:
    """(k, patches, 128) descriptors less their means, and less what all patches of one scale then have in common.

    That is a texture over the whole face, such as stripes, grain or blur, and it makes strangers alike.
    """
    offsets = values - means
    if not scales:
        return np.asarray(offsets)
    by_scale = offsets.reshape(len(values), scales, len(means) // scales, means.shape[1])
    return np.asarray((by_scale - by_scale.mean(axis=2, keepdims=True)).reshape(offsets.shape))


def patch_codes(offsets: Array, filters: Array) -> Array:
    """Project each patch and scale it to length one, so that no shadow or pair of glasses outvotes the rest."""
    return unit_rows(offsets.transpose(1, 0, 2) @ filters).transpose(1, 0, 2).reshape(len(offsets), -1)


@dataclass(frozen=True, eq=False)
class PatchMetric(Model):
    """An LDA for each patch, then one that whitens how a person varies across all patches."""

    patch_means: Array  # (patches, 128)
    patch_filters: Array  # (patches, 128, c)
    mean: Array  # (patches * c,)
    basis: Array  # (patches * c, d)
    scales: int = 0  # the patches are so many equal runs, one for each scale. Zero leaves texture in

    def project(self, values: Array) -> Embeddings:
        """(k, patches, 128) -> (k, d) vectors of length one."""
        codes = patch_codes(without_texture(values, self.patch_means, self.scales), self.patch_filters)
        return Embeddings.normalised((codes - self.mean) @ self.basis)
