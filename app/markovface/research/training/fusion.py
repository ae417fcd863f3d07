"""Learns what the top-down pass is worth, by running it on the simulated searches whose outcome it could change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import Mode
from markovface.core.parallel import each_seeded
from markovface.pipeline.gallery import Entry, Gallery
from markovface.pipeline.recognizer import AUTO_STATES, PersonModel, Query, Recognizer
from markovface.research.training.calibration import SAFETY, Trials
from markovface.research.training.linear import logistic
from markovface.research.training.searches import Condition, Searches, World
from markovface.vision.markov.decision import RATES, REFERENCE_RATE, Decision
from markovface.vision.markov.mixture import Fusion

_HARDEST = SAFETY * RATES[0]  # the share of strangers whom Fusion.margins could lift past the threshold
_STRANGER_RUNS, _OWN_RUNS = 100, 60  # for each condition, size and fold


@dataclass(frozen=True, eq=False)
class Run:
    """One search; the arrays have a row for each state of its chain."""

    condition: Condition
    size: int
    stranger: bool
    margins: Array
    evidence: Array
    spreads: Array
    right: Array


def run_searches(recognizer: Recognizer, trials: Trials, rng: np.random.Generator) -> list[Run]:
    """`recognizer` needs its decision rule but no fusion. Each world brings its own features and judge."""

    @cache
    def model_of(world: World, entry: Entry) -> PersonModel:
        faces = [world.photos[i].aligned(recognizer.general) for i in world.enrolled[int(entry.id)]]
        return replace(recognizer, judge=world.judge or recognizer.judge).learn(faces)[1]

    jobs = [(c, s) for conditions in trials.values() for c, folds in conditions.items() for s in folds]
    found = each_seeded(lambda job, rng: _run(recognizer, job[0], job[1], model_of, rng), jobs, rng)
    return [run for runs in found for run in runs]


def fit_fusion(runs: Sequence[Run], decision: Decision) -> Fusion:
    cells: dict[tuple[int, Condition], list[Run]] = {}
    for run in runs:
        cells.setdefault((run.size, run.condition), []).append(run)
    fusion = _regression(list(cells.values()))
    options = [_with_offsets(replace(fusion, spread=weight), cells, decision) for weight in np.linspace(-0.2, 0.4, 25)]
    return max(options, key=lambda option: option[1])[0]


def _regression(cells: Sequence[Sequence[Run]]) -> Fusion:
    """Each condition and size has an intercept of its own, or the weights would learn to tell data sets apart."""
    blocks = [np.concatenate([np.c_[run.margins, run.evidence] for run in cell]) for cell in cells]
    inputs = np.concatenate([block - block.mean(axis=0) for block in blocks])
    intercepts = np.repeat(10 * np.eye(len(cells)), list(map(len, blocks)), axis=0)
    right = np.concatenate([run.right for cell in cells for run in cell])
    deviation = inputs.std(axis=0) + 1e-9
    weights = logistic(np.c_[inputs / deviation, intercepts], right, 1e-4)[0][: len(deviation)] / deviation
    weights /= (inputs @ weights).std() / deviation[0]  # so that the margin's thresholds and slope still apply
    return Fusion(float(weights[0]), weights[1:], 0, np.empty(0))


def _with_offsets(
    fusion: Fusion, cells: Mapping[tuple[int, Condition], Sequence[Run]], decision: Decision
) -> tuple[Fusion, float]:
    """The offsets that the worst condition demands, and the share of enrolled persons' photos then named."""
    bars, own = dict.fromkeys(decision.sizes, -np.inf), []
    for (size, _), runs in cells.items():
        scored = [(run, fusion.scores(run.margins, run.evidence, run.spreads)) for run in runs]
        strangers = [scores.max() for run, scores in scored if run.stranger]
        bars[size] = max(bars[size], float(np.quantile(strangers, 1 - SAFETY * REFERENCE_RATE / _HARDEST)))
        own += [(size, scores.max()) for run, scores in scored if run.right[scores.argmax()]]
    named = sum(score > bars[size] for size, score in own) / max(len(own), 1)
    return replace(fusion, offsets=-np.array(list(bars.values()))), named


def _run(
    recognizer: Recognizer,
    condition: Condition,
    searches: Searches,
    model_of: Callable[[World, Entry], PersonModel],
    rng: np.random.Generator,
) -> list[Run]:
    world, size = searches.world, searches.galleries.shape[1]
    recognizer = replace(recognizer, extractor=world.extractor, judge=world.judge or recognizer.judge)
    margins = recognizer.calibration.decision.margins(size, *searches.terms.T)
    near = margins >= np.quantile(margins[searches.stranger], 1 - _HARDEST)
    strangers = rng.permutation(np.flatnonzero(near & searches.stranger))[:_STRANGER_RUNS]
    own = rng.permutation(np.flatnonzero(near & ~searches.stranger))[:_OWN_RUNS]
    runs = []
    for row in np.r_[strangers, own]:
        photo = searches.photo[row]
        gallery = Gallery(world.gallery.entries[i] for i in searches.galleries[searches.gallery[row]])
        face = world.photos[photo].aligned(recognizer.general)
        ranked = recognizer.bottom_up(face, gallery, AUTO_STATES)
        top_down = recognizer.top_down(face, ranked, partial(model_of, world), Query(Mode.MIXTURE))
        right = np.array([int(state.id) == world.owners[photo] for state in top_down.states])
        terms = ranked.margins[: len(right)], top_down.evidence, ranked.spreads[: len(right)]
        runs.append(Run(condition, size, bool(searches.stranger[row]), *terms, right))
    return runs
