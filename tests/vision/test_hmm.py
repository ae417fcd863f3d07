"""The kernels against enumeration of every path."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import norm

from markovface.vision.geometry.similarity import Similarity
from markovface.vision.hmm import recursions
from markovface.vision.hmm.mixtures import Mixtures, lbg, moments
from markovface.vision.imaging.decode import decode
from markovface.vision.pose import observations, p2dhmm
from tests.faces import orl


def random_moves(rng, *shape):
    leave = rng.uniform(0.1, 0.9, shape)
    return np.log(np.stack([1 - leave, leave], axis=-1))


def paths(length, states):
    for steps in itertools.combinations(range(1, length), states - 1):
        yield np.searchsorted(steps, np.arange(length), side="right")


def path_score(path, emissions, moves):
    leaves = np.append(np.diff(path), 1)
    return emissions[np.arange(len(path)), path].sum() + moves[path, leaves].sum()


@pytest.mark.parametrize(("length", "states"), [(1, 1), (4, 1), (4, 4), (7, 3), (9, 5)])
def test_one_dimension(length, states):
    rng = np.random.default_rng(length)
    emissions, moves = rng.normal(0, 2, (length, states)), random_moves(rng, states)
    every = list(paths(length, states))
    scores = np.array([path_score(path, emissions, moves) for path in every])
    occupancy = np.empty_like(emissions)

    two_components = np.stack([emissions - rng.random(emissions.shape), emissions], axis=1)
    two_models = np.stack([two_components, two_components[:, ::-1] + 1], axis=-1)
    best = recursions.viterbi(two_models.copy(), np.stack([moves.T] * 2, axis=-1).copy())
    assert best == pytest.approx([scores.max(), scores.max() + length])
    assert recursions.forward_backward(emissions, moves, occupancy) == pytest.approx(logsumexp(scores))
    weights = np.exp(scores - logsumexp(scores))
    assert_allclose(occupancy, sum(w * np.eye(states)[path] for w, path in zip(weights, every, strict=True)), atol=1e-9)


def test_two_dimensions():
    rng = np.random.default_rng(0)
    rows, columns, superstates, states = 4, 4, 3, 2
    emissions = rng.normal(0, 1, (rows, columns, superstates, states))
    across, down = random_moves(rng, superstates, states), random_moves(rng, superstates)
    scores, visits = [], []
    for vertical in paths(rows, superstates):
        for lines in itertools.product(list(paths(columns, states)), repeat=rows):
            visit, line_scores = np.zeros_like(emissions), np.zeros((rows, superstates))
            for y, (s, line) in enumerate(zip(vertical, lines, strict=True)):
                line_scores[y, s] = path_score(line, emissions[y, :, s], across[s])
                visit[y, np.arange(columns), s, line] = 1
            scores.append(path_score(vertical, line_scores, down))
            visits.append(visit)
    occupancy = np.empty_like(emissions)

    pick = np.eye(superstates * states).reshape(-1, superstates, 1, states, 1).transpose(1, 0, 2, 3, 4).copy()
    moves = across.transpose(0, 2, 1)[..., None].copy(), down.T[..., None].copy()
    assert recursions.embedded_viterbi(emissions.reshape(rows, columns, -1), pick, *moves) == pytest.approx(
        [max(scores)]
    )
    assert recursions.embedded_forward_backward(emissions, across, down, occupancy) == pytest.approx(logsumexp(scores))
    assert_allclose(occupancy, np.tensordot(np.exp(scores - logsumexp(scores)), visits, 1), atol=1e-9)


def test_mixture_densities_match_scipy():
    rng = np.random.default_rng(0)
    mixtures = Mixtures(rng.dirichlet([1, 1], 3).T, rng.normal(size=(2, 3, 4)), rng.uniform(0.5, 2, (2, 3, 4)))
    vectors = rng.normal(size=(5, 4))
    densities = norm.logpdf(vectors[:, None, None], mixtures.means, np.sqrt(mixtures.variances)).sum(axis=-1)
    assert_allclose(mixtures.log_components(moments(vectors)), np.log(mixtures.weights) + densities, atol=1e-4)


def test_lbg_finds_separate_clusters():
    truth = np.repeat([0, 1, 2], 50)
    vectors = np.array([[0, 0], [8, 0], [20, 9]])[truth] + np.random.default_rng(0).normal(size=(150, 2))
    cells = lbg(vectors, 3)
    assert len(set(cells)) == len(set(zip(cells, truth, strict=True))) == 3


@pytest.mark.parametrize(("rich", "size"), [(False, 4), (True, 14)])
def test_baum_welch_raises_the_likelihood_at_every_step(rich, size):
    pictures = [decode(orl(person, number)) for person in (1, 2, 3) for number in (1, 2, 3, 4)]
    crops = [observations.look_at(picture, Similarity(38, 46 + 66j)).pixels for picture in pictures]
    images = np.array([observations.observe(crop, rich=rich) for crop in crops])
    assert images.shape == (12, 15, 15, size)

    rounds = list(itertools.islice(p2dhmm.baum_welch(images, components=2), 6))
    assert (np.diff([likelihood for _, likelihood in rounds]) > 0).all()
    model, upside_down = rounds[-1][0], observations.observe(crops[0][::-1].copy(), rich=rich)
    assert model.score(moments(images[0])) > model.score(moments(upside_down)) + 100
