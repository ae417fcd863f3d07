"""Learns what the top-down pass is worth, by running it on the simulated searches whose outcome it could change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from app.arrays import Array
from app.domain import Mode
from app.markov.decision import RATES, REFERENCE_RATE, Decision
from app.markov.mixture import Fusion
from app.parallel import each_seeded
from app.pipeline.gallery import Entry, Gallery
from app.pipeline.recognizer import AUTO_STATES, PersonModel, Query, Recognizer
from app.training.calibration import SAFETY, Trials
from app.training.linear import logistic
from app.training.searches import Condition, Searches, World

_HARDEST = SAFETY * RATES[0]  # the share of strangers whom Fusion.fused could lift past the threshold
_STRANGER_RUNS, _OWN_RUNS = 80, 40  # for each condition, size and fold


@dataclass(frozen=True, eq=False)
class Run:
    """One search; the arrays have a row for each state of its chain."""

    condition: Condition
    size: int
    stranger: bool
    margins: Array
    evidence: Array
    right: Array


def run_searches(recognizer: Recognizer, trials: Trials, rng: np.random.Generator) -> list[Run]:
    """`recognizer` needs its decision rule but no fusion. Each world brings its own features and judge."""

    @cache
    def model_of(world: World, entry: Entry) -> PersonModel:
        faces = [world.photos[i].aligned(recognizer.general) for i in world.enrolled[int(entry.id)]]
        return replace(recognizer, judge=world.judge).person_model(faces)

    jobs = [(c, s) for conditions in trials.values() for c, folds in conditions.items() for s in folds]
    found = each_seeded(lambda job, rng: _run(recognizer, job[0], job[1], model_of, rng), jobs, rng)
    return [run for runs in found for run in runs]


def fit_fusion(runs: Sequence[Run], decision: Decision) -> Fusion:
    inputs = np.concatenate([np.c_[run.margins, run.evidence] for run in runs])
    spread = inputs.std(axis=0) + 1e-9
    weights = logistic(inputs / spread, np.concatenate([run.right for run in runs]), 1e-4)[0] / spread / decision.slope

    best: dict[tuple[int, Condition], list[float]] = {}
    for run in runs:
        if run.stranger:
            best.setdefault((run.size, run.condition), []).append((np.c_[run.margins, run.evidence] @ weights).max())
    level = 1 - SAFETY * REFERENCE_RATE / _HARDEST
    bars = [max(np.quantile(v, level) for (n, _), v in best.items() if n == size) for size in decision.sizes]
    return Fusion(float(weights[0]), weights[1:], -np.array(bars))


def _run(
    recognizer: Recognizer,
    condition: Condition,
    searches: Searches,
    model_of: Callable[[World, Entry], PersonModel],
    rng: np.random.Generator,
) -> list[Run]:
    world, size = searches.world, searches.galleries.shape[1]
    recognizer = replace(recognizer, extractor=world.extractor, judge=world.judge)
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
        stranger = bool(searches.stranger[row])
        runs.append(Run(condition, size, stranger, ranked.margins[: len(right)], top_down.evidence, right))
    return runs
