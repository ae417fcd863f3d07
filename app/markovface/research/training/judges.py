"""The judge of D-ASM fits, and the persons' models that simulated searches run the top-down pass with."""

from functools import cached_property, partial

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each
from markovface.pipeline.index import Entry
from markovface.pipeline.learning import Contribution, Learner, PersonModel
from markovface.pipeline.reranking import ModelOf
from markovface.research.training.cohort import doubles
from markovface.research.training.features import fit_patch_metric
from markovface.research.training.material import Material, projected
from markovface.research.training.searches import World
from markovface.research.training.shots import FOLDS
from markovface.research.training.worlds import held_out
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.markov.judge import FitJudge, local_appearance


class Judges:
    """The one that is shipped, and one for each fold. They learn from the aligned shots."""

    def __init__(self, material: Material, prior: PersonPrior) -> None:
        self._material, self._prior = material.aligned(), prior

    def train(self, fold: int | None = None) -> FitJudge:
        return FitJudge(fit_patch_metric(self._seen, self._material.lesson(fold), len(self._prior.levels)))

    @cached_property
    def of_folds(self) -> list[FitJudge]:
        _ = self._seen  # once, before the threads need it
        return each(self.train, range(FOLDS))

    @cached_property
    def doubles(self) -> set[str]:
        """The persons who stand in the sets twice, by each fold's judge."""
        shots, metrics = self._material.shots, (judge.metric for judge in self.of_folds)
        found = (doubles(shots, projected(m, self._seen).vectors, held_out(shots, f)) for f, m in enumerate(metrics))
        return set().union(*found)

    def models(self, world: World, judge: FitJudge, *, pooled: bool) -> ModelOf:
        """An entry's id is the number of one of the world's enrollments."""
        learner = Learner(self._prior, judge, pooled)
        numbers = {shot: number for number, shot in enumerate(self._material.shots)}

        def contribution(row: int) -> Contribution:
            shot = world.population.shots[row]
            seen = self._seen[numbers[shot]].astype(np.float32) if shot in numbers else None
            return learner.contribution_of(world.enrollments.faces[row], shot.shape, seen)

        def model_of(entry: Entry) -> PersonModel:
            return learner.learn_from(*map(contribution, world.enrollments.shots(int(entry.id)))).model

        return model_of

    @cached_property
    def _seen(self) -> Array:
        return self._material.measured(partial(local_appearance, prior=self._prior))
