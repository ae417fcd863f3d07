"""The second stage of training: features, the judge of D-ASM fits, and their calibration.

Error rates can only be measured on persons whom the features have not seen. So besides the shipped features, which
learn from everybody, there is one set for each fold, and searches are simulated among those whom it left out.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import FeatureKind
from markovface.core.parallel import each, each_seeded
from markovface.core.resources import available_cores
from markovface.pipeline.reranking import JudgedReranker
from markovface.pipeline.second_look import UNLEARNED, SecondLook
from markovface.research.training import features
from markovface.research.training.cohort import doubles
from markovface.research.training.features import Lesson
from markovface.research.training.fusion import UNFUSED, Run, fit_fusion, run_searches
from markovface.research.training.judges import Judges
from markovface.research.training.material import Material
from markovface.research.training.searches import World
from markovface.research.training.second_look import SAMPLING, fit_second_look
from markovface.research.training.shots import FOLDS, Shot
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.general import GeneralModel
from markovface.vision.detection.cascade import Cascade
from markovface.vision.features.sface import Adapter, SFaceFeatures, SFaceNetwork, views
from markovface.vision.markov.mixture import Fusion
from markovface.vision.matching.calibration import Calibration
from markovface.vision.models import LINEAR, Linear
from markovface.vision.neural.ranges import ActivationRanges
from markovface.vision.quality import TURN

_FITTERS: dict[FeatureKind, Callable[[Array, Lesson], Linear]] = {
    FeatureKind.DESCRIPTOR: features.fit_descriptor,
    FeatureKind.PCA: features.fit_eigenfaces,
    FeatureKind.LDA: features.fit_fisherfaces,
}
_TURNED_YAW = 35  # degrees
_RANGE_SHOTS = 2000  # from which SFace's activations are measured
_CLIPPED = 0.005  # the share of them in which a channel passes its range anywhere. Wider ranges mean coarser steps
# On a clear face, SFace's states are ranked by about the mean of their scores under GP-ASM and their own D-ASM:
# 0.1 of distance is a score of one. Too few searches have a second contender to learn anything better.
_MEAN_OF_BOTH = Fusion(1, np.array([5.0, 0]), np.empty(0), 0, decides=False)


class LinearTrainer:
    """Trains the judge, `descriptor`, `pca` and `lda`. What several of them need is worked out once."""

    def __init__(self, material: Material, general: GeneralModel, prior: PersonPrior) -> None:
        self._material, self._general, self._prior = material.aligned(), general, prior
        self._values, self.judges = cache(self._measure), Judges(material, prior)

    def embedder(self, kind: FeatureKind, fold: int | None = None) -> Linear:
        return _FITTERS[kind](self._values(LINEAR[kind].measure), self._material.lesson(fold))

    def calibration(self, kind: FeatureKind, shipped: Linear, rng: np.random.Generator) -> Calibration:
        """The judges tell the doubles, since `pca` and `lda` are too weak to."""
        values, pooled = self._values(LINEAR[kind].measure), shipped.pools_samples
        folds = each(partial(self.embedder, kind), range(FOLDS))
        unfused, worlds = self._material.calibration(
            values, shipped, folds, self.judges.doubles, UNFUSED, rng, pooled=pooled
        )
        judges = self.judges.of_folds

        def runs(fold: int, rng: np.random.Generator) -> list[Run]:
            world, judge = worlds[fold], judges[fold]
            calibration = replace(unfused, cohort=world.population.cohort)
            reranker = JudgedReranker(self._prior, folds[fold], calibration, self._general, judge)
            return [*run_searches(world, calibration, reranker, self.judges.models(world, judge, pooled=pooled), rng)]

        return replace(unfused, fusion=fit_fusion([*chain(*each_seeded(runs, range(FOLDS), rng))], unfused))

    def _measure(self, measure: Callable[..., Array]) -> Array:
        return self._material.measured(lambda face: measure(face.frame, face.shape[None])[0])


class SFaceTrainer:
    """Trains SFace's adapter, and calibrates the two together. The network itself is not changed."""

    def __init__(self, material: Material, network: SFaceNetwork, cascade: Cascade, prior: PersonPrior) -> None:
        self._material, self._network, self._cascade, self._prior = material, network, cascade, prior
        self._outputs = material.measured(lambda face: network(face.frame, face.shape)).astype(np.float32)

    def adapter(self, fold: int | None = None) -> Adapter:
        turned = self._material.assessments.values[:, TURN] > _TURNED_YAW / 90
        return features.fit_adapter(self._outputs, self._material.lesson(fold), turned)

    def calibration(self, shipped: Adapter, rng: np.random.Generator) -> Calibration:
        folds = [self.adapter(fold) for fold in range(FOLDS)]
        shots = self._material.shots
        repeated = doubles(shots, shipped.project(self._outputs).vectors, np.ones(len(shots), bool))
        unfused, worlds = self._material.calibration(self._outputs, shipped, folds, repeated, _MEAN_OF_BOTH, rng)
        runs = self._second_looks(unfused, worlds, folds, rng)
        return replace(unfused, second_looks=fit_second_look(runs, unfused))

    def _second_looks(
        self, unfused: Calibration, worlds: Sequence[World], folds: Sequence[Adapter], rng: np.random.Generator
    ) -> list[Run]:
        judges = Judges(self._material, self._prior)
        of_folds = judges.of_folds

        def runs(fold: int, rng: np.random.Generator) -> list[Run]:
            world, judge, embedder = worlds[fold], of_folds[fold], SFaceFeatures(self._network, folds[fold])
            calibration = replace(unfused, cohort=world.population.cohort)
            look = SecondLook(self._cascade, self._prior, judge, embedder, calibration, UNLEARNED)
            return [*run_searches(world, calibration, look, judges.models(world, judge, pooled=True), rng, SAMPLING)]

        return [*chain(*each_seeded(runs, range(FOLDS), rng))]


def measure_ranges(shots: Sequence[Shot], file: bytes) -> ActivationRanges:
    """Of the SFace network in that ONNX file, on clean and poor faces."""
    from markovface.vision.neural.sface import activation_network  # noqa: PLC0415 - it loads OpenVINO

    network, faces = activation_network(file, available_cores()), shots[:: max(1, len(shots) // _RANGE_SHOTS)]
    seen = each(lambda shot: network(views(shot.alignment().frame, shot.shape)[0]), faces)
    lowest, highest, means = np.array(seen).transpose(1, 0, 2)
    return ActivationRanges(np.quantile(lowest, _CLIPPED, 0), np.quantile(highest, 1 - _CLIPPED, 0), means.mean(axis=0))
