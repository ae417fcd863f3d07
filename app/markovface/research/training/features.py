"""Trains each kind of features, from what its `measure` step read in the training shots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, half_precision, unit_rows
from markovface.research.datasets import indices_by
from markovface.research.training.linear import fisher_axes, principal_axes, scatter_matrices
from markovface.research.training.shots import Shot
from markovface.vision.features.descriptor import SCALES, DescriptorFeatures
from markovface.vision.features.patch_metric import PatchMetric, patch_codes, without_texture
from markovface.vision.features.sface import Adapter
from markovface.vision.features.subspace import FisherFeatures, SubspaceFeatures

# All were chosen on held-out training persons.
_PATCH_CODE = 20  # values kept of each patch
_PATCH_SHRINKAGE = 0.1
_PATCH_HARM = 0.1  # the weight of what degradations change, beside what differs between a person's clean photos
_DESCRIPTOR_AXES = 768  # principal axes, among which the final ones are sought
_DESCRIPTOR_SIZE = 512
_DESCRIPTOR_SHRINKAGE = 0.4
_DESCRIPTOR_HARM = 0.3  # more gains little on poor photos, and loses on clean ones
_COMMON_TRAITS = 0.1  # the axes that vary most, such as sex and age, are shared by many and cause false matches
_ADAPTER_SHRINKAGE = 0.7
_ADAPTER_TURNING = 0.2  # the weight of what turning the head changes. It names a twentieth more profiles
_EIGENFACES = 200
_FISHER_PCA = 300
_FISHERFACES = 150


@dataclass(frozen=True, eq=False)
class Lesson:
    """Which shots a metric learns from, by their rows in the measured values."""

    groups: Sequence[Sequence[int]]  # the clean shots of each person who has several
    degraded: Array
    originals: Array  # the clean shot of each degraded one
    everyone: Sequence[Sequence[int]]  # all shots of each person

    @classmethod
    def of(cls, shots: Sequence[Shot], chosen: Array) -> "Lesson":
        """Persons with one photo only show what degradations do: among the groups they made the features worse."""
        rows = np.flatnonzero(chosen).tolist()
        everyone = [[rows[i] for i in own] for own in indices_by(shots[i].row.person for i in rows).values()]
        groups = ([i for i in own if not shots[i].degradation] for own in everyone)
        clean = {shots[i].row.path: i for i in rows if not shots[i].degradation}
        pairs = [(i, clean[shots[i].row.path]) for i in rows if shots[i].degradation and shots[i].row.path in clean]
        degraded, originals = np.array(pairs, int).reshape(-1, 2).T
        return cls([group for group in groups if len(group) > 1], degraded, originals, everyone)

    @property
    def clean(self) -> Array:
        return np.concatenate(self.groups)

    def scatters(self, vectors: Array, harm: float) -> tuple[Array, Array]:
        """Between persons, and within them with `harm` times the scatter of what degradations change."""
        between, within = scatter_matrices(vectors, self.groups)
        changes = vectors[self.degraded] - vectors[self.originals]
        return between, within + changes.T @ changes * np.float32(harm / max(len(changes), 1))


def fit_patch_metric(values: Array, lesson: Lesson, scales: int) -> PatchMetric:
    """`values` are (shots, patches, 128), and may be half-precision."""
    means = half_precision(values[lesson.clean].mean(axis=0, dtype=np.float32))
    parts = [without_texture(part, means, scales).astype(np.float16) for part in np.array_split(values, 32)]
    values = np.concatenate(parts)
    scatters = (lesson.scatters(patch.astype(np.float32), _PATCH_HARM) for patch in values.transpose(1, 0, 2))
    filters = half_precision(np.array([fisher_axes(*s, _PATCH_CODE, _PATCH_SHRINKAGE)[0] for s in scatters]))
    codes = np.concatenate([patch_codes(part, filters) for part in parts])
    mean = half_precision(codes[lesson.clean].mean(axis=0))
    codes -= mean
    axes = principal_axes(codes[lesson.clean], _DESCRIPTOR_AXES)[0]
    between, within = lesson.scatters(codes @ axes, _DESCRIPTOR_HARM)
    metric, ratios = fisher_axes(between, within, _DESCRIPTOR_SIZE, _DESCRIPTOR_SHRINKAGE)
    return PatchMetric(means, filters, mean, half_precision(axes @ metric * (1 + ratios) ** -_COMMON_TRAITS), scales)


def fit_descriptor(values: Array, lesson: Lesson) -> DescriptorFeatures:
    return DescriptorFeatures(fit_patch_metric(values, lesson, len(SCALES)))


def fit_eigenfaces(faces: Array, lesson: Lesson, count: int = _EIGENFACES) -> SubspaceFeatures:
    clean = faces[lesson.clean].astype(np.float32)
    mean = half_precision(clean.mean(axis=0))
    return SubspaceFeatures(mean, half_precision(principal_axes(clean - mean, count)[0]))


def fit_fisherfaces(faces: Array, lesson: Lesson) -> FisherFeatures:
    """They do better on held-out persons without the degraded shots."""
    pca = fit_eigenfaces(faces, lesson, _FISHER_PCA)
    axes = fisher_axes(*scatter_matrices(pca.project(faces).vectors, lesson.groups), _FISHERFACES, 0.05)[0]
    return FisherFeatures(pca.mean, half_precision(pca.basis @ axes))


def fit_adapter(outputs: Array, lesson: Lesson, turned: Array) -> Adapter:
    """Whitens how SFace's vectors vary over all shots of one person. `turned` flags the half profiles and profiles."""
    vectors = unit_rows(outputs)
    between, within = scatter_matrices(vectors, lesson.everyone)
    views = [(group[turned[group]], group[~turned[group]]) for group in map(np.array, lesson.groups)]
    if changes := [vectors[i] - vectors[frontal].mean(axis=0) for own, frontal in views if len(frontal) for i in own]:
        within = within + np.transpose(changes) @ changes * np.float32(_ADAPTER_TURNING / len(changes))
    basis = fisher_axes(between, within, vectors.shape[1], _ADAPTER_SHRINKAGE)[0]
    return Adapter(half_precision(vectors[np.concatenate(lesson.everyone)].mean(axis=0)), half_precision(basis))


Projection = DescriptorFeatures | SubspaceFeatures | Adapter
