"""Calibrates SFace. Nothing else is trained for it: no whitening of its vectors did better on held-out persons."""

from collections.abc import Sequence

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each
from markovface.pipeline.recognizer import Calibration
from markovface.research.training.calibration import fit_decision, own_limits, run_trials
from markovface.research.training.examples import Example
from markovface.research.training.searches import (
    ENROLLED_PHOTOS,
    POOR,
    World,
    doubles,
    main_source,
    through_poor_camera,
)
from markovface.vision.asm.general import GeneralModel
from markovface.vision.features.sface import SFaceFeatures
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.markov.mixture import Fusion

# States are ranked by the mean of their distances under GP-ASM and their own D-ASM. Too few searches have a second
# contender to learn anything better.
_MEAN_OF_BOTH = Fusion(1, np.array([0.5, 0]), 0, np.empty(0))


def embed_all(faces: Sequence[Example], general: GeneralModel, sface: SFaceFeatures) -> tuple[list[Example], Array]:
    """The faces in their photos' own colour and, outside the largest set, also through a poor camera."""

    def embed(face: Example) -> Array:
        picture, place = face.picture, Similarity.between(general.mean, face.points)
        if face.row.source != POOR:
            picture, place = face.row.load(), place.then(face.origin)
        found = general.refine(general.locate(picture, place))
        return sface.extract(found.frame, found.shape[None])

    main = main_source(faces)
    photos = [*faces, *(through_poor_camera(face) for face in faces if face.row.source != main)]
    return photos, np.concatenate(each(embed, photos))


def calibrate(photos: Sequence[Example], vectors: Array, sface: SFaceFeatures, rng: np.random.Generator) -> Calibration:
    """The network has learned from none of these photos, so there are no folds."""
    clean = [i for i, photo in enumerate(photos) if photo.row.source != POOR]
    main, repeated = main_source([photos[i] for i in clean]), doubles([photos[i] for i in clean], vectors[clean])
    kept = [i for i, photo in enumerate(photos) if photo.row.person.removeprefix(POOR) not in repeated]
    worlds = {
        limit: [World.of(sface, [photos[i] for i in kept], vectors[kept], limit)] * 3 for limit in ENROLLED_PHOTOS
    }
    decision = fit_decision(run_trials(worlds, main, rng), worlds[max(ENROLLED_PHOTOS)])
    return Calibration(decision, _MEAN_OF_BOTH, own_limits(worlds[1][:1]))
