"""Sightings in the place of enrolled persons, so that the model of strangers can score a face against them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.matching.calibration import Scorer
from markovface.vision.matching.pooling import pool
from markovface.vision.matching.records import FaceFeatures, PersonFeatures
from markovface.vision.quality import UNALIGNED


def as_person(faces: Sequence[FaceFeatures], *, pooled: bool) -> PersonFeatures:
    """A sample that is merely unclear is refused, so the model must not be shown a person without a shape."""
    first = faces[0]
    alone = PersonFeatures(first.vector[None], first.traits, first.look, 0, 1)
    person = pool(faces, pooled=pooled) if len(faces) > 1 else alone
    traits = np.array(person.traits)
    traits[UNALIGNED] = 0
    return replace(person, traits=traits)


def significances(face: FaceFeatures, others: Sequence[FaceFeatures], scorer: Scorer) -> Array:
    """Of the face's likeness to each of the others, as if that were the only one."""
    persons = [as_person([other], pooled=True) for other in others]
    return scorer.significance(scorer.scores(face, persons, 1).values, 1)
