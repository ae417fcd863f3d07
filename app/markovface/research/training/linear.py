"""Linear estimators that the trainers share."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
from scipy.optimize import minimize
from scipy.special import expit

from markovface.core.arrays import Array


def ridge(inputs: Array, targets: Array, penalty: float) -> tuple[Array, Array]:
    """Weights and bias of a least-squares fit. `penalty` is per example. Centres `inputs` in place to save memory."""
    centre, offset = inputs.mean(axis=0), targets.mean(axis=0)
    inputs -= centre
    gram = (inputs.T @ inputs).astype(np.float64)
    gram[np.diag_indices_from(gram)] += penalty * len(inputs)
    weights = scipy.linalg.solve(gram, inputs.T @ (targets - offset).astype(inputs.dtype), assume_a="pos")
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
    centre = inputs.mean(axis=0)
    centred, signs = inputs - centre, np.where(labels, 1.0, -1.0)

    def loss(parameters: Array) -> tuple[float, Array]:
        weights = parameters[:-1]
        margins = signs * (centred @ weights.astype(inputs.dtype) + parameters[-1])
        slopes = -signs * expit(-margins) / len(signs)
        gradient = np.r_[slopes.astype(inputs.dtype) @ centred + penalty * weights, slopes.sum()]
        return float(np.logaddexp(0, -margins).mean() + penalty * weights @ weights / 2), gradient

    found = minimize(loss, np.zeros(inputs.shape[1] + 1), jac=True, method="L-BFGS-B", options={"maxiter": 300}).x
    return found[:-1], float(found[-1] - centre @ found[:-1])
