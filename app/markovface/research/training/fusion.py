"""Learns what the top-down pass is worth, by running it on simulated searches whose outcome it could change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.pipeline.index import Entry, MemoryIndex
from markovface.pipeline.reranking import JudgedReranker, ModelOf
from markovface.pipeline.search import Query, search
from markovface.pipeline.second_look import SecondLook
from markovface.research.training.linear import logistic, ridge
from markovface.research.training.searches import World
from markovface.vision.markov.mixture import Fusion
from markovface.vision.matching.calibration import RATE_SCORES, Calibration
from markovface.vision.matching.records import FaceFeatures

# Ranks by the bottom-up score, with a chain over all who are within 1.5 of the leader.
UNFUSED = Fusion(0.8, np.zeros(6), np.empty(0), 0)

_HARD = 1.0  # the significance from which a stranger could well be lifted past a threshold
_MOST_NEWS = 4.0  # standard deviations that the evidence can count


@dataclass(frozen=True)
class Sampling:
    """Which of the searches that calibration simulates are run. All but the last are shares."""

    galleries: float = 0.06
    hard_strangers: float = 0.3
    easy_strangers: float = 0.005
    mates: float = 0.2
    clear: float = 3.5  # the significance from which a right name is beyond doubt


_USUAL = Sampling()


@dataclass(frozen=True, eq=False)
class Run:
    """One search. The arrays have a row for each state of its chain."""

    face: FaceFeatures
    size: int
    stranger: bool
    clean: bool
    weight: float  # how many searches it stands for
    scores: Array
    terms: Array
    evidence: Array
    right: Array


def run_searches(
    world: World, calibration: Calibration, reranker: JudgedReranker | SecondLook, model_of: ModelOf,
    rng: np.random.Generator, sampling: Sampling = _USUAL,
) -> Iterator[Run]:  # fmt: skip
    """`reranker` has the world's own features and judge. An entry's id is the number of an enrollment."""
    population, enrollments, strangers = world.population, world.enrollments, calibration.strangers
    for trial in world.trials(rng, sampling.galleries):
        found = trial.comparisons
        significance = calibration.significance(
            strangers.scores(found.cosines, found.inputs(strangers.deviation)), found.size
        )
        shares = np.where(significance > _HARD, sampling.hard_strangers, sampling.easy_strangers)
        shares = np.where(trial.stranger, shares, sampling.mates * (significance < sampling.clear))
        if not len(chosen := np.flatnonzero(rng.random(len(shares)) < shares)):
            continue
        index = MemoryIndex(Entry(str(way), "", enrollments.features[way]) for way in trial.gallery)
        for i, row in zip(chosen, trial.probes[chosen], strict=True):
            shortlist = search(enrollments.faces[row], index, calibration, Query())
            if not (top_down := reranker.rerank(population.shots[row].alignment(), shortlist, model_of, Query())):
                continue
            owners = population.owners[enrollments.rows[[int(state.id) for state in top_down.states], 0]]
            scores, terms = shortlist.scores.values[: len(owners)], shortlist.scores.terms[: len(owners)]
            about = shortlist.face, found.size, bool(trial.stranger[i]), bool(population.clean[row]), 1 / shares[i]
            yield Run(*about, scores, terms, top_down.evidence, owners == population.owners[row])


def all_states(runs: Sequence[Run]) -> list[Array]:
    """The runs' `scores`, `terms`, `evidence` and `right`, with a row for each state of each."""
    return [np.concatenate([getattr(run, name) for run in runs]) for name in ("scores", "terms", "evidence", "right")]


def fit_fusion(runs: Sequence[Run], calibration: Calibration) -> Fusion:
    scores, terms, evidence, right = all_states(runs)
    unfused = Fusion(1, np.zeros(evidence.shape[1]), np.empty(0), 0)
    if min(right.sum(), (~right).sum()) < terms.shape[1]:
        return unfused
    scale = terms.std(axis=0) + 1e-3
    usual, bias = ridge(terms[~right] / scale, evidence[~right], 1e-3)
    news = evidence - terms / scale @ usual - bias
    spread = news[~right].std(axis=0) + 1e-9
    direction = logistic(np.c_[scores, news / spread], right, 1e-3)[0][1:] / spread
    direction /= (news[~right] @ direction).std()
    # Two independent standard normal scores are best added in proportion to their means for the right person.
    angle = np.arctan2(max((news[right] @ direction).mean(), 0), max(scores[right].mean(), 1))
    weights = np.sin(angle) * direction
    fusion = Fusion(float(np.cos(angle)), weights, usual @ weights / scale, -bias @ weights, _MOST_NEWS * np.sin(angle))

    # Lowered until no more strangers pass than without the evidence, among clean faces and among poor ones.
    for lowered in (replace(fusion, offset=fusion.offset - step) for step in np.arange(0, 1.5, 0.03)):
        groups = ([run for run in runs if run.stranger and run.clean == clean] for clean in (True, False))
        if all(_passing(group, lowered, calibration) <= _passing(group, unfused, calibration) for group in groups):
            return lowered
    return unfused


def _passing(runs: Sequence[Run], fusion: Fusion, calibration: Calibration) -> float:
    """How many pass at a false match rate of 0.01. Those near the threshold count in part, which steadies the count."""
    best = [calibration.significance(fusion.scores(r.scores, r.evidence, r.terms).max(), r.size) for r in runs]
    return float((np.array(best) - RATE_SCORES[1] + 0.5).clip(0, 1) @ [run.weight for run in runs])
