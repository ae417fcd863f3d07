"""Linear estimators that the trainers share."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
from sklearn.linear_model import LogisticRegression, Ridge

from markovface.core.arrays import Array, unit_rows


def ridge(inputs: Array, targets: Array, penalty: float) -> tuple[Array, Array]:
    """Weights and bias of a least-squares fit. `penalty` is per example. Centres `inputs` in place to save memory."""
    centre, offset = inputs.mean(axis=0), targets.mean(axis=0)
    inputs -= centre
    regression = Ridge(penalty * len(inputs), fit_intercept=False, copy_X=False, solver="cholesky")
    weights = regression.fit(inputs, targets - offset).coef_.T.astype(np.float64)
    return weights, offset - centre @ weights


def scatter_matrices(vectors: Array, groups: Sequence[Sequence[int]]) -> tuple[Array, Array]:
    """The covariance of the groups' means, and the pooled covariance within groups. Each group weighs the same."""
    means = np.array([vectors[group].mean(axis=0) for group in groups])
    spread = np.concatenate(
        [(vectors[g] - mean) / (len(g) - 1) ** 0.5 for g, mean in zip(groups, means, strict=True) if len(g) > 1]
    )
    means -= means.mean(axis=0)
    return means.T @ means / len(means), spread.T @ spread / sum(len(g) > 1 for g in groups)


def principal_axes(vectors: Array, count: int) -> tuple[Array, Array]:
    """The leading (d, count) eigenvectors of the covariance of centred vectors, and their variances."""
    size = vectors.shape[1]
    count = min(count, size, len(vectors) - 1)
    variances, axes = scipy.linalg.eigh(vectors.T @ vectors / len(vectors), subset_by_index=(size - count, size - 1))
    return axes[:, ::-1], variances[::-1]


def fisher_axes(between: Array, within: Array, count: int, shrinkage: float) -> tuple[Array, Array]:
    """LDA: axes that whiten the regularised `within`, by falling ratio of between to within, and those ratios."""
    size = len(within)
    within = within + np.eye(size, dtype=within.dtype) * (shrinkage * np.trace(within) / size)
    ratios, axes = scipy.linalg.eigh(between, within, subset_by_index=(size - min(count, size), size - 1))
    return axes[:, ::-1], ratios[::-1]


def logistic(inputs: Array, labels: Array, penalty: float) -> tuple[Array, float]:
    """Weights and bias of a logistic regression with a per-example L2 penalty."""
    centre = inputs.mean(axis=0)  # the solver converges far sooner on centred inputs
    fitted = LogisticRegression(C=1 / (penalty * len(inputs)), tol=1e-6, max_iter=1000).fit(inputs - centre, labels)
    weights = fitted.coef_[0].astype(np.float64)
    return weights, float(fitted.intercept_[0] - centre @ weights)


def cluster(vectors: Array, count: int, rng: np.random.Generator) -> Array:
    """Each unit vector's cluster, by k-means on the sphere."""
    centres = vectors[rng.permutation(len(vectors))[:count]]
    for _ in range(15):
        labels = (vectors @ centres.T).argmax(axis=1)
        centres = unit_rows((labels == np.arange(len(centres))[:, None]).astype(vectors.dtype) @ vectors)
    return np.asarray(labels)
