"""A learned metric on a fixed list of local descriptors."""

from dataclasses import dataclass

from markovface.core.arrays import Array, Model, unit_rows


def patch_codes(values: Array, means: Array, filters: Array) -> Array:
    """Project each patch and scale it to length one, so that no shadow or pair of glasses outvotes the rest."""
    return unit_rows((values - means).transpose(1, 0, 2) @ filters).transpose(1, 0, 2).reshape(len(values), -1)


@dataclass(frozen=True, eq=False)
class PatchMetric(Model):
    """An LDA for each patch, then one that whitens how a person varies across all patches."""

    patch_means: Array  # (patches, 128)
    patch_filters: Array  # (patches, 128, c)
    mean: Array  # (patches * c,)
    basis: Array  # (patches * c, d)

    def project(self, values: Array) -> Array:
        """(k, patches, 128) -> (k, d) vectors of length one."""
        return unit_rows((patch_codes(values, self.patch_means, self.patch_filters) - self.mean) @ self.basis)
