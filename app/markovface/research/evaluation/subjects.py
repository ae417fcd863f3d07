"""Enrolls persons in memory, by the service's steps. As with `force`, no photo is refused as somebody else's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.domain import Progress
from markovface.core.parallel import each
from markovface.pipeline.engine import Engine
from markovface.pipeline.index import Entry, MemoryIndex
from markovface.pipeline.learning import Contribution, Learner, PersonModel
from markovface.pipeline.stored_face import cut_out
from markovface.research.datasets import Row, indices_by
from markovface.research.evaluation.photos import Read
from markovface.vision.quality import can_be_sample


@dataclass(frozen=True, eq=False)
class Subject:
    """An enrolled person."""

    entry: Entry
    model: PersonModel
    samples: Sequence[Contribution]
    groups: frozenset[str]  # the words in the `group` of their photos

    @classmethod
    def learn(cls, name: str, samples: Sequence[Contribution], groups: frozenset[str], learner: Learner) -> "Subject":
        trained = learner.learn_from(*samples)
        return cls(Entry(name, name, trained.features), trained.model, samples, groups)

    @property
    def name(self) -> str:
        return self.entry.id


class Gallery:
    """Some enrolled persons, ready to be searched. Threads may share one."""

    def __init__(self, subjects: Iterable[Subject]) -> None:
        self.subjects = {subject.name: subject for subject in subjects}
        self.index = MemoryIndex(subject.entry for subject in self.subjects.values())

    def model_of(self, entry: Entry) -> PersonModel:
        return self.subjects[entry.id].model

    def others(self, person: str) -> list[Subject]:
        return [subject for subject in self.subjects.values() if subject.name != person]


def drawn(subjects: Sequence[Subject], count: int, rng: np.random.Generator) -> list[Subject]:
    """So many at random, or all if there are fewer."""
    return [subjects[i] for i in rng.permutation(len(subjects))[:count]]


def enroll(
    rows: Sequence[Row], read: Read, engine: Engine, progress: Progress, description: str
) -> tuple[Gallery, list[str]]:
    """The persons who have a usable photo, and why any photos were refused."""
    persons = [[rows[i] for i in indices] for indices in indices_by(row.person for row in rows).values()]
    enrolled = each(lambda own: _enroll_one(own, read, engine), persons, progress, description)
    return Gallery(subject for subject, _ in enrolled if subject), [text for _, texts in enrolled for text in texts]


def _enroll_one(rows: Sequence[Row], read: Read, engine: Engine) -> tuple[Subject | None, list[str]]:
    samples, problems = [], []
    for reading in map(read, rows):
        face = reading.manual or (reading.face.marks if reading.face and engine.enrolls_profiles else reading.automatic)
        if not (face and can_be_sample((study := engine.study(cut_out(face))).contribution.features.traits)):
            problems.append(str(reading.problem))
        elif study.observation.is_face:
            samples.append(study.contribution)
        else:
            problems.append(f"{reading.row.path}: What looked like a face is an object or an animal.")
    groups = frozenset(word for row in rows for word in row.group.split())
    return Subject.learn(rows[0].person, samples, groups, engine.learner) if samples else None, problems
