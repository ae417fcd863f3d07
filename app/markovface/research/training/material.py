"""The shots from which recognition is trained, and the calibration of any features on them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each
from markovface.research.training.calibration import calibrate
from markovface.research.training.cohort import fit_cohort
from markovface.research.training.features import Lesson, Projection
from markovface.research.training.quality import train_quality_score
from markovface.research.training.searches import World
from markovface.research.training.shots import Shot
from markovface.research.training.worlds import Population, enroll_everybody, held_out, main_source
from markovface.vision.asm.general import Alignment
from markovface.vision.features.base import Embeddings
from markovface.vision.features.patch_metric import PatchMetric
from markovface.vision.markov.mixture import Fusion
from markovface.vision.matching.calibration import Calibration
from markovface.vision.quality import Assessment


@dataclass(frozen=True, eq=False)
class Material:
    """The shots that one detector gave, with their assessments."""

    shots: Sequence[Shot]
    assessments: Assessment
    calibrating: Collection[str]  # the data sets that shape no features

    def aligned(self) -> "Material":
        rows = [i for i, shot in enumerate(self.shots) if not shot.partial]
        seen = Assessment(self.assessments.values[rows], self.assessments.look[rows])
        return replace(self, shots=[self.shots[i] for i in rows], assessments=seen)

    def lesson(self, fold: int | None = None) -> Lesson:
        """All shots that may teach, or those that a fold does not leave out."""
        teaching = np.array([shot.row.source not in self.calibrating for shot in self.shots])
        return Lesson.of(self.shots, teaching if fold is None else teaching & ~held_out(self.shots, fold))

    def measured(self, measure: Callable[[Alignment], Array]) -> Array:
        """In half precision, which fits in memory."""
        return np.array(each(lambda shot: measure(shot.alignment()).astype(np.float16), self.shots))

    def calibration(
        self, values: Array, shipped: Projection, folds: Sequence[Projection], repeated: Collection[str],
        fusion: Fusion, rng: np.random.Generator, *, pooled: bool = True,
    ) -> tuple[Calibration, list[World]]:  # fmt: skip
        """For features that project `values`, as shipped and as each fold has learned to, without the `repeated`."""
        populations, once = [], np.array([shot.row.person not in repeated for shot in self.shots])
        for fold, projection in enumerate(folds):
            found, unseen = projected(projection, values), held_out(self.shots, fold)
            cohort = fit_cohort(self.shots, found, ~unseen, rng)
            populations.append(Population.of(self.shots, found, self.assessments, unseen & once, cohort))
        rows, told_apart = zip(*(population.told_apart() for population in populations), strict=True)
        traits = np.concatenate([population.traits[own] for population, own in zip(populations, rows, strict=True)])
        quality = train_quality_score(traits, np.concatenate(told_apart), rng)
        main = main_source(self.shots)
        worlds = [World(p, enroll_everybody(p, quality, rng, pooled=pooled), main) for p in populations]
        cohort = fit_cohort(self.shots, projected(shipped, values), np.ones(len(self.shots), bool), rng)
        return calibrate(worlds, cohort, quality, fusion, rng), worlds


def projected(projection: Projection | PatchMetric, values: Array) -> Embeddings:
    parts = [projection.project(part.astype(np.float32)) for part in np.array_split(values, 32)]
    return Embeddings(np.concatenate([p.vectors for p in parts]), np.concatenate([p.strengths for p in parts]))
