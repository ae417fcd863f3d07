"""The second stage of training: features, the judge of D-ASM fits, and their calibration.

Error rates can only be measured on persons whom the features have not seen. So besides the shipped features, which
learn from everybody, there is one set for each fold, and searches are simulated among those whom it left out.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import FeatureKind
from markovface.core.parallel import each, each_seeded
from markovface.core.resources import available_cores
from markovface.pipeline.index import Entry
from markovface.pipeline.learning import Contribution, Learner, PersonModel
from markovface.pipeline.reranking import JudgedReranker
from markovface.research.training import features
from markovface.research.training.calibration import calibrate
from markovface.research.training.cohort import doubles, fit_cohort
from markovface.research.training.features import Lesson, Projection
from markovface.research.training.fusion import UNFUSED, Run, fit_fusion, run_searches
from markovface.research.training.quality import train_quality_score
from markovface.research.training.searches import World
from markovface.research.training.shots import FOLDS, Shot
from markovface.research.training.worlds import Population, enroll_everybody, held_out, main_source
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.features.base import Embeddings
from markovface.vision.features.patch_metric import PatchMetric
from markovface.vision.features.sface import Adapter, SFaceNetwork, views
from markovface.vision.markov.judge import FitJudge, local_appearance
from markovface.vision.markov.mixture import Fusion
from markovface.vision.matching.calibration import Calibration
from markovface.vision.models import LINEAR, Linear
from markovface.vision.neural.ranges import ActivationRanges
from markovface.vision.quality import TURN, Assessment

_FITTERS: dict[FeatureKind, Callable[[Array, Lesson], Linear]] = {
    FeatureKind.DESCRIPTOR: features.fit_descriptor,
    FeatureKind.PCA: features.fit_eigenfaces,
    FeatureKind.LDA: features.fit_fisherfaces,
}
_TURNED_YAW = 35  # degrees
_RANGE_SHOTS = 2000  # from which SFace's activations are measured
_CLIPPED = 0.005  # the share of them in which a channel passes its range anywhere. Wider ranges mean coarser steps
# With SFace, states are ranked by about the mean of their scores under GP-ASM and their own D-ASM: 0.1 of distance is
# a score of one. Too few searches have a second contender to learn anything better.
_MEAN_OF_BOTH = Fusion(1, np.array([5.0, 0]), np.empty(0), 0, decides=False)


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
            found, unseen = _projected(projection, values), held_out(self.shots, fold)
            cohort = fit_cohort(self.shots, found, ~unseen, rng)
            populations.append(Population.of(self.shots, found, self.assessments, unseen & once, cohort))
        rows, told_apart = zip(*(population.told_apart() for population in populations), strict=True)
        traits = np.concatenate([population.traits[own] for population, own in zip(populations, rows, strict=True)])
        quality = train_quality_score(traits, np.concatenate(told_apart), rng)
        main = main_source(self.shots)
        worlds = [World(p, enroll_everybody(p, quality, rng, pooled=pooled), main) for p in populations]
        cohort = fit_cohort(self.shots, _projected(shipped, values), np.ones(len(self.shots), bool), rng)
        return calibrate(worlds, cohort, quality, fusion, rng), worlds


class LinearTrainer:
    """Trains the judge, `descriptor`, `pca` and `lda`. What several of them need is worked out once."""

    def __init__(self, material: Material, general: GeneralModel, prior: PersonPrior) -> None:
        self._material, self._general, self._prior = material.aligned(), general, prior
        self._values = cache(self._measure)

    def judge(self) -> FitJudge:
        return FitJudge(features.fit_patch_metric(self._seen, self._material.lesson(), len(self._prior.levels)))

    def embedder(self, kind: FeatureKind, fold: int | None = None) -> Linear:
        return _FITTERS[kind](self._values(LINEAR[kind].measure), self._material.lesson(fold))

    def calibration(self, kind: FeatureKind, shipped: Linear, rng: np.random.Generator) -> Calibration:
        values = self._values(LINEAR[kind].measure)
        folds = each(partial(self.embedder, kind), range(FOLDS))
        unfused, worlds = self._material.calibration(
            values, shipped, folds, self._doubles, UNFUSED, rng, pooled=shipped.pools_samples
        )
        jobs = list(zip(worlds, folds, self._judges, strict=True))
        found = each_seeded(lambda job, rng: list(self._runs(job[0], job[1], job[2], unfused, rng)), jobs, rng)
        return replace(unfused, fusion=fit_fusion([run for runs in found for run in runs], unfused))

    def _runs(
        self, world: World, embedder: Linear, judge: FitJudge, unfused: Calibration, rng: np.random.Generator
    ) -> Iterator[Run]:
        calibration = replace(unfused, cohort=world.population.cohort)
        learner = Learner(self._prior, judge, embedder.pools_samples)
        numbers = {shot: number for number, shot in enumerate(self._material.shots)}

        def contribution(row: int) -> Contribution:
            shot = world.population.shots[row]
            seen = self._seen[numbers[shot]].astype(np.float32)
            return Contribution(world.enrollments.faces[row], shot.shape, seen, judge.codes(seen[None])[0])

        def model_of(entry: Entry) -> PersonModel:
            return learner.learn_from(*map(contribution, world.enrollments.shots(int(entry.id)))).model

        reranker = JudgedReranker(self._prior, embedder, calibration, self._general, judge)
        return run_searches(world, calibration, reranker, model_of, rng)

    def _measure(self, measure: Callable[..., Array]) -> Array:
        return self._material.measured(lambda face: measure(face.frame, face.shape[None])[0])

    @cached_property
    def _seen(self) -> Array:
        return self._material.measured(partial(local_appearance, prior=self._prior))

    @cached_property
    def _doubles(self) -> set[str]:
        """By each fold's judge, since `pca` and `lda` are too weak to tell."""
        shots, metrics = self._material.shots, (judge.metric for judge in self._judges)
        found = (doubles(shots, _projected(m, self._seen).vectors, held_out(shots, f)) for f, m in enumerate(metrics))
        return set().union(*found)

    @cached_property
    def _judges(self) -> list[FitJudge]:
        fit = partial(features.fit_patch_metric, self._seen, scales=len(self._prior.levels))
        return [FitJudge(metric) for metric in each(fit, [self._material.lesson(fold) for fold in range(FOLDS)])]


class SFaceTrainer:
    """Trains SFace's adapter, and calibrates the two together. The network itself is not changed."""

    def __init__(self, material: Material, network: SFaceNetwork) -> None:
        self._material = material
        self._outputs = material.measured(lambda face: network(face.frame, face.shape)).astype(np.float32)

    def adapter(self, fold: int | None = None) -> Adapter:
        turned = self._material.assessments.values[:, TURN] > _TURNED_YAW / 90
        return features.fit_adapter(self._outputs, self._material.lesson(fold), turned)

    def calibration(self, shipped: Adapter, rng: np.random.Generator) -> Calibration:
        folds = [self.adapter(fold) for fold in range(FOLDS)]
        shots = self._material.shots
        repeated = doubles(shots, shipped.project(self._outputs).vectors, np.ones(len(shots), bool))
        return self._material.calibration(self._outputs, shipped, folds, repeated, _MEAN_OF_BOTH, rng)[0]


def measure_ranges(shots: Sequence[Shot], file: bytes) -> ActivationRanges:
    """Of the SFace network in that ONNX file, on clean and poor faces."""
    from markovface.vision.neural.sface import activation_network  # noqa: PLC0415 - it loads OpenVINO

    network, faces = activation_network(file, available_cores()), shots[:: max(1, len(shots) // _RANGE_SHOTS)]
    seen = each(lambda shot: network(views(shot.alignment().frame, shot.shape)[0]), faces)
    lowest, highest, means = np.array(seen).transpose(1, 0, 2)
    return ActivationRanges(np.quantile(lowest, _CLIPPED, 0), np.quantile(highest, 1 - _CLIPPED, 0), means.mean(axis=0))


def _projected(projection: Projection | PatchMetric, values: Array) -> Embeddings:
    parts = [projection.project(part.astype(np.float32)) for part in np.array_split(values, 32)]
    return Embeddings(np.concatenate([p.vectors for p in parts]), np.concatenate([p.strengths for p in parts]))
