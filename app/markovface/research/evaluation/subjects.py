"""Reads photos and enrolls persons in memory, by the same steps as the service."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import FeatureKind
from markovface.core.errors import InputError
from markovface.pipeline.finder import FaceFinder, central
from markovface.pipeline.gallery import Entry
from markovface.pipeline.labelled import labelled_alignment
from markovface.pipeline.recognizer import PersonModel, Recognizer
from markovface.pipeline.stored_face import cut_out, restore
from markovface.research.datasets import Row
from markovface.research.evaluation.face_set import labels_of
from markovface.vision.asm.general import Alignment
from markovface.vision.geometry import landmarks
from markovface.vision.labels.pairing import blaming


@dataclass(frozen=True, eq=False)
class Reading:
    person: str
    automatic: Alignment | None = None  # None where detection failed
    manual: Alignment | None = None
    labels: Array | None = None
    problem: str | None = None
    marks: Alignment | None = None  # also of a face that could not be aligned

    def usable(self, recognizer: Recognizer) -> Alignment | None:
        return self.marks if recognizer.extractor.neural else self.automatic


@dataclass(frozen=True, eq=False)
class Subject:
    entries: Mapping[FeatureKind, Entry]
    model: PersonModel


def read(row: Row, finder: FaceFinder) -> Reading:
    """The central face. A photo that cannot be used is counted as a failure, and does not stop the run."""
    try:
        picture = row.load()
        labels = labels_of(row, picture)
        with blaming(str(row.path)):
            manual = None if labels is None else labelled_alignment(finder, picture, labels)
    except InputError as error:
        return Reading(row.person, problem=error.detail)
    faces = finder.find(picture)
    face = central(faces, picture) if faces else None
    automatic = face.alignment if face else None
    problem = None if automatic else f"{row.path}: No face was aligned."
    return Reading(row.person, automatic, manual, labels, problem, face.marks if face else None)


def enroll(
    rows: Sequence[Row], finder: FaceFinder, recognizers: Mapping[FeatureKind, Recognizer]
) -> tuple[Subject | None, list[str]]:
    """One person, and why any of their photos were refused."""
    faces, problems = [], []
    for reading in (read(row, finder) for row in rows):
        if face := reading.manual or reading.automatic:
            faces.append(restore(cut_out(face, np.zeros(landmarks.COUNT, bool)), finder.general))
        else:
            problems.append(str(reading.problem))
    if not faces:
        return None, problems
    name = rows[0].person
    learned = {kind: recognizer.learn(faces) for kind, recognizer in recognizers.items()}
    entries = {kind: Entry(name, name, features) for kind, (features, _) in learned.items()}
    return Subject(entries, next(iter(learned.values()))[1]), problems
