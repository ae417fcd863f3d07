"""Trains the three kinds of features."""

from collections.abc import Callable, Sequence

import numpy as np

from markovface.core.arrays import Array, half_precision
from markovface.core.domain import FeatureKind
from markovface.pipeline.models import Linear
from markovface.research.datasets import indices_by_person
from markovface.research.training.linear import fisher_axes, principal_axes, scatter_matrices
from markovface.vision.features.descriptor import DescriptorFeatures
from markovface.vision.features.patch_metric import PatchMetric, patch_codes
from markovface.vision.features.subspace import FisherFeatures, SubspaceFeatures

# Chosen on held-out LFW training persons.
_PATCH_CODE, _PATCH_SHRINKAGE = 20, 0.5
_DESCRIPTOR_SIZE, _DESCRIPTOR_SHRINKAGE = 512, 0.1
_COMMON_TRAITS = 0.1  # the axes that vary most, such as sex and age, are shared by many and cause false matches
_EIGENFACES, _FISHER_PCA, _FISHERFACES = 200, 300, 150


def _groups(persons: Sequence[str]) -> list[list[int]]:
    return list(indices_by_person(persons).values())


def fit_patch_metric(values: Array, persons: Sequence[str]) -> PatchMetric:
    groups = _groups(persons)
    means = half_precision(values.mean(axis=0))
    scatters = (scatter_matrices(np.ascontiguousarray(patch), groups) for patch in values.transpose(1, 0, 2))
    filters = half_precision(np.array([fisher_axes(*s, _PATCH_CODE, _PATCH_SHRINKAGE)[0] for s in scatters]))
    codes = np.concatenate([patch_codes(part, means, filters) for part in np.array_split(values, 16)])
    mean = half_precision(codes.mean(axis=0))
    codes -= mean
    axes = principal_axes(codes, _DESCRIPTOR_SIZE)[0]
    metric, ratios = fisher_axes(*scatter_matrices(codes @ axes, groups), _DESCRIPTOR_SIZE, _DESCRIPTOR_SHRINKAGE)
    return PatchMetric(means, filters, mean, half_precision(axes @ metric * (1 + ratios) ** -_COMMON_TRAITS))


def _eigenfaces(faces: Array, count: int) -> SubspaceFeatures:
    mean = half_precision(faces.mean(axis=0))
    return SubspaceFeatures(mean, half_precision(principal_axes(faces - mean, count)[0]))


def _fit_lda(faces: Array, persons: Sequence[str]) -> FisherFeatures:
    pca = _eigenfaces(faces, _FISHER_PCA)
    axes = fisher_axes(*scatter_matrices(pca.project(faces), _groups(persons)), _FISHERFACES, 0.05)[0]
    return FisherFeatures(pca.mean, half_precision(pca.basis @ axes))


# From the values of `Extractor.measure` and their persons.
FITTERS: dict[FeatureKind, Callable[[Array, Sequence[str]], Linear]] = {
    FeatureKind.DESCRIPTOR: lambda values, persons: DescriptorFeatures(fit_patch_metric(values, persons)),
    FeatureKind.PCA: lambda faces, _: _eigenfaces(faces, _EIGENFACES),
    FeatureKind.LDA: _fit_lda,
}
