"""Equations 9 to 15, from the maths and from what the API explains."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from markovface.vision.markov.chain import limit_distribution, paper_chain, recognition_probabilities
from markovface.vision.markov.mixture import mixture_chain
from tests.conftest import ENROLLED, serving
from tests.faces import enroll, face, orl, problem

distance_matrices = st.integers(1, 7).flatmap(lambda n: arrays(float, (n, n), elements=st.floats(0, 10, width=16)))


def paper_probabilities(distances):
    weights = [1 - d / sum(distances) for d in distances]
    return [w / sum(weights) for w in weights]


def power_iteration(start, transition):
    return np.array(start) @ np.linalg.matrix_power(np.array(transition), 4096)


def simulated(transition, steps=60_000):
    cumulative, state, visits = np.cumsum(transition, axis=1), 0, np.zeros(len(transition))
    for draw in np.random.default_rng(0).random(steps):
        state = np.searchsorted(cumulative[state], draw)
        visits[state] += 1
    return visits / steps


def test_a_worked_example():
    chain = paper_chain(np.array([1.0, 3.0]), np.array([[1.0, 4.0], [2.0, 2.0]]))
    assert_allclose(chain.initial, [0.75, 0.25])
    assert_allclose(chain.transition, [[0.8, 0.2], [0.5, 0.5]])
    assert_allclose(chain.limit, [5 / 7, 2 / 7])
    assert_allclose(chain.combined_distances, [2 / 7, 10 / 7])


def test_the_direct_solution_agrees_with_iteration_and_simulation_on_an_uneven_chain():
    transition = np.random.default_rng(1).dirichlet([0.3, 1, 3, 0.5], size=4)
    limit = limit_distribution(transition)
    assert limit.max() > 3 * limit.min()
    assert_allclose(limit, power_iteration([1, 0, 0, 0], transition), atol=1e-10)
    assert_allclose(limit, simulated(transition), atol=0.01)


@given(distance_matrices)
def test_any_distances_give_a_stationary_distribution(distances):
    for chain in (paper_chain(distances[0], distances), mixture_chain(distances[0], distances, 25)):
        for rows in (chain.initial[None], chain.transition, chain.limit[None]):
            assert (rows >= 0).all()
            assert_allclose(rows.sum(axis=1), 1, atol=1e-9)
        assert_allclose(chain.limit @ chain.transition, chain.limit, atol=1e-9)


def test_the_cases_that_the_paper_leaves_open():
    assert recognition_probabilities(np.array([3.0])) == [1]
    assert_allclose(recognition_probabilities(np.zeros(4)), 0.25)
    never_meeting = paper_chain(np.ones(2), np.array([[0.0, 1.0], [1.0, 0.0]]))
    assert_allclose(never_meeting.limit, [0.5, 0.5])


@pytest.mark.parametrize(
    ("shortlist", "states"), [("auto", 10), (2, 2), (5, 5), ("all", len(ENROLLED)), (99, len(ENROLLED))]
)
def test_an_explained_reply_follows_the_paper(office, shortlist, states):
    found = face(office, orl(3, 7), mode="paper", shortlist=shortlist, explain=True, top_k=states)
    chain = found["chain"]
    assert len(chain["states"]) == states

    first = face(office, orl(3, 7), mode="bottom_up", top_k=states)["candidates"]
    assert chain["states"] == [candidate["person_id"] for candidate in first]
    assert_allclose(chain["initial"], paper_probabilities([c["distance"] for c in first]), atol=1e-12)  # 9, 10
    assert_allclose(chain["transition"], [paper_probabilities(row) for row in chain["distances"]], atol=1e-12)  # 11, 12
    assert_allclose(np.dot(chain["limit"], chain["transition"]), chain["limit"], atol=1e-12)  # 13
    assert sum(chain["limit"]) == pytest.approx(1)  # 14
    assert_allclose(chain["limit"], power_iteration(chain["initial"], chain["transition"]), atol=1e-10)
    assert_allclose(chain["limit"], simulated(chain["transition"]), atol=0.01)

    for candidate in found["candidates"]:
        i = chain["states"].index(candidate["person_id"])
        assert candidate["distance"] == chain["distances"][i][i]
        assert (candidate["initial_probability"], candidate["probability"]) == (chain["initial"][i], chain["limit"][i])
        assert candidate["combined_distance"] == pytest.approx(candidate["distance"] * (1 - chain["limit"][i]))  # 15
    combined = [candidate["combined_distance"] for candidate in found["candidates"]]
    assert combined == sorted(combined)
    assert found["match"]["name"] == "s3"
    assert len({tuple(row) for row in chain["distances"]}) == states, "each D-ASM aligns in its own way"


def test_the_mixture_chain_is_decisive_and_its_limit_is_right(office):
    chain = face(office, orl(3, 7), shortlist=5, explain=True)["chain"]
    assert chain["limit"][0] > 0.9
    assert_allclose(chain["limit"], power_iteration([0, 0, 0, 0, 1], chain["transition"]), atol=1e-9)


def test_a_clear_winner_is_the_only_state_and_the_rest_follow_bottom_up(office):
    found = face(office, orl(3, 7), explain=True)
    assert len(found["chain"]["states"]) == 1
    assert [c["probability"] for c in found["candidates"]] == [1, None, None, None, None]
    bottom_up = face(office, orl(3, 7), mode="bottom_up", explain=True)
    assert [c["name"] for c in found["candidates"]] == [c["name"] for c in bottom_up["candidates"]]
    assert bottom_up["chain"] is None
    assert bottom_up["landmarks"] == face(office, orl(3, 7), "/detect")["landmarks"] != found["landmarks"]


@pytest.mark.parametrize("features", ["descriptor", "pca", "lda"])
def test_galleries_of_zero_one_and_two_persons(tmp_path, features):
    with serving(tmp_path, features=features) as client:
        for size, newcomer in enumerate((2, 3, None)):
            for mode in ("mixture", "paper", "bottom_up"):
                found = face(client, orl(2, 6), mode=mode, shortlist="all", explain=True)
                assert [c["name"] for c in found["candidates"]] == ["s2", "s3"][:size]
                assert len(found["landmarks"]) == 76
                if size and mode != "bottom_up":
                    assert sum(found["chain"]["limit"]) == pytest.approx(1)
                    assert len(found["chain"]["limit"]) == size
                else:
                    assert found["chain"] is None
                assert face(client, orl(5, 6), mode=mode)["match"] is None
            if newcomer:
                enroll(client, newcomer)


@pytest.mark.parametrize("query", [{"shortlist": 0}, {"shortlist": "some"}, {"mode": "best"}, {"top_k": 0}])
def test_a_bad_query_names_the_parameter(office, query):
    reply = office.post("/recognize", params=query, files={"image": orl(1, 6)})
    assert next(iter(query)) in problem(reply, 422, "invalid_request")["detail"]
