"""The second stage of training: features, the judge of D-ASM fits, and their calibration.

Error rates can only be measured on persons whom the features have not seen. So besides the shipped features,
trained on everybody, there is one set for each of three folds. A fold leaves out a third of the largest data
set and the whole of the others, which then stand for cameras and populations that training has never met.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import FeatureKind
from markovface.core.parallel import each, each_seeded
from markovface.pipeline.fit_evidence import FitJudge, local_appearance
from markovface.pipeline.models import LINEAR, Linear
from markovface.pipeline.recognizer import Calibration, Recognizer
from markovface.research.training import augment
from markovface.research.training.calibration import fit_decision, own_limits, run_trials
from markovface.research.training.examples import Example, jitter
from markovface.research.training.features import FITTERS, fit_patch_metric
from markovface.research.training.fusion import fit_fusion, run_searches
from markovface.research.training.searches import (
    ENROLLED_PHOTOS,
    POOR,
    World,
    doubles,
    main_source,
    through_poor_camera,
)
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.markov.mixture import Fusion

_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Fold:
    seen: Array  # flags over the training photos
    unseen: Array  # indices into the test photos
    judge: FitJudge


class RecognitionTrainer:
    def __init__(
        self, faces: Sequence[Example], general: GeneralModel, prior: PersonPrior, rng: np.random.Generator
    ) -> None:
        self._general, self._prior = general, prior
        self._main = main_source(faces)
        main = [face for face in faces if face.row.source == self._main]
        others = [face for face in faces if face.row.source != self._main]
        self._main_persons = rng.permutation(sorted({face.row.person for face in main}))

        clean = each_seeded(self._refitted, main + others, rng)
        self._training = clean + each_seeded(self._degraded, main * 3 + others, rng)
        self._clean = len(clean)
        self._test = clean + each_seeded(self._poor, others, rng)
        self._persons = np.array([photo.row.person for photo in self._training])

    def judge(self) -> FitJudge:
        values = self._measure(lambda face: local_appearance(face, self._prior), self._training)
        return FitJudge(fit_patch_metric(values, list(self._persons)))

    def extractor(self, kind: FeatureKind) -> Linear:
        values = self._training_values(kind)
        return FITTERS[kind](values, list(self._persons[: len(values)]))

    def calibration(self, kind: FeatureKind, rng: np.random.Generator) -> Calibration:
        worlds = self.worlds(kind)
        trials = run_trials(worlds, self._main, rng)
        decision = fit_decision(trials, worlds[max(ENROLLED_PHOTOS)])
        unfused = Calibration(decision, Fusion(1, np.empty(0), 0, np.empty(0)), own_limits(worlds[1]))
        recognizer = Recognizer(self._general, self._prior, self._folds[0].judge, worlds[1][0].extractor, unfused, 0)
        runs = run_searches(recognizer, trials, rng)
        return replace(unfused, fusion=fit_fusion(runs, decision))

    def worlds(self, kind: FeatureKind) -> dict[int, list[World]]:
        """By the number of photos that a person enrolls: one world for each fold."""
        training, test = self._training_values(kind), self._values(kind, self._test)
        worlds: dict[int, list[World]] = {limit: [] for limit in ENROLLED_PHOTOS}
        for fold in self._folds:
            seen = np.flatnonzero(fold.seen[: len(training)])
            extractor = FITTERS[kind](training[seen], list(self._persons[seen]))
            photos, vectors = [self._test[i] for i in fold.unseen], extractor.project(test[fold.unseen])
            for limit, folds in worlds.items():
                folds.append(replace(World.of(extractor, photos, vectors, limit), judge=fold.judge))
        return worlds

    @cached_property
    def _folds(self) -> list[Fold]:
        values = self._measure(lambda face: local_appearance(face, self._prior), self._training)
        outside = [i for i, photo in enumerate(self._training) if photo.row.source != self._main]
        folds: list[Fold] = []
        repeated: set[str] = set()
        for index in range(_FOLDS):
            held_out = set(self._main_persons[index::_FOLDS])
            seen = np.isin(self._persons, list(set(self._main_persons) - held_out))
            judge = FitJudge(fit_patch_metric(values[seen], list(self._persons[seen])))
            if outside and not folds:
                clean = outside[: len(outside) // 2]
                repeated = doubles([self._training[i] for i in clean], judge.metric.project(values[clean]))
            unseen = [
                i
                for i, photo in enumerate(self._test)
                if photo.row.person in held_out
                or (photo.row.source != self._main and photo.row.person.removeprefix(POOR) not in repeated)
            ]
            folds.append(Fold(seen, np.array(unseen), judge))
        return folds

    def _training_values(self, kind: FeatureKind) -> Array:
        """Fisherfaces do better on held-out persons without the degraded copies, which come last."""
        return self._values(kind, self._training[: self._clean if kind is FeatureKind.LDA else None])

    def _values(self, kind: FeatureKind, photos: Sequence[Example]) -> Array:
        return self._measure(lambda face: LINEAR[kind].measure(face.frame, face.shape[None])[0], photos)

    def _measure(self, measure: Callable[[Alignment], Array], photos: Sequence[Example]) -> Array:
        return np.array(each(lambda photo: measure(photo.aligned(self._general)), photos))

    def _refitted(self, face: Example, rng: np.random.Generator) -> Example:
        """With the landmarks that GP-ASM would find, errors included."""
        start = jitter(rng, 0.03, 0.03, 0.03).then(Similarity.between(self._general.mean, face.points))
        return replace(face, points=self._general.refine(self._general.locate(face.picture, start)).points)

    def _degraded(self, face: Example, rng: np.random.Generator) -> Example:
        return self._refitted(replace(face, image=augment.rephotographed(face.image, face.points, rng)), rng)

    def _poor(self, face: Example, rng: np.random.Generator) -> Example:
        return self._refitted(through_poor_camera(face), rng)
