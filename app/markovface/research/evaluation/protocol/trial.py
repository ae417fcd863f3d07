"""One group under test, with all that the other group has taught."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from markovface.core.arrays import Array
from markovface.core.domain import Progress
from markovface.core.parallel import each
from markovface.research.evaluation.alignment_errors import fit_errors
from markovface.research.evaluation.protocol import models
from markovface.research.evaluation.protocol.models import Aligners
from markovface.research.evaluation.protocol.persons import Member, Photo
from markovface.research.evaluation.protocol.results import PersonalKind, Source
from markovface.research.evaluation.protocol.starts import Starter
from markovface.research.evaluation.ranks import MANUAL
from markovface.vision.asm.general import Alignment
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.geometry import landmarks
from markovface.vision.imaging.frame import Frame
from markovface.vision.markov.chain import paper_chain

Case = tuple[str, PersonalKind | None]  # a row of a table
Point = tuple[Source, int]  # who is behind GP-ASM, and how many

GENERAL_ERRORS: Case = ("GP-ASM-A", None)
GENERAL_RANK: Case = ("GP-ASM", None)
_SHORTLISTS = {"equation 15, top 5": 5, "equation 15, top 10": 10, "equation 15, all": None}


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that is measured of one probe."""

    person: str
    detected: bool
    errors: dict[Case, Array]  # the columns of Table 1
    right: dict[Case, bool]  # whether the person is ranked first
    curve: dict[Point, tuple[float, float]]  # AllErr of GP-ASM, and of the person's D-ASM


class Trial:
    """Aligns the probes of one group, and searches them among that group.

    The other group is not in the gallery: the eigenfaces and the prior have seen its photos.
    """

    def __init__(
        self, group: Sequence[Member], teachers: Sequence[Member], rng: np.random.Generator, progress: Progress
    ) -> None:
        lessons = [photo for member in teachers for photo in member.gallery]
        self.aligners = aligners = Aligners.train([member.gallery for member in teachers], rng)
        self._group = group
        self._starter = Starter.learn(lessons, aligners.general.shape.mean)
        self._texture = models.train_texture(lessons, aligners)
        self._features = models.train_eigenfaces(lessons, aligners)
        self._templates = [
            np.concatenate([self._vectors([aligners.labelled(photo)]) for photo in member.gallery]) for member in group
        ]
        seeded = list(zip((member.gallery for member in group), rng.spawn(len(group)), strict=True))
        self._personal: dict[PersonalKind, list[ActiveShapeModel]] = {
            "alone": each(lambda pair: models.train_alone(*pair), seeded, progress, "Training D-ASMs"),
            "prior": each(lambda member: aligners.personal(member.gallery), group),
        }

    def run(self, curve: Mapping[Point, Aligners], progress: Progress) -> list[Outcome]:
        """An outcome for each probe of the group."""

        def measure(own: int) -> list[Outcome]:
            member = self._group[own]
            pairs = {point: (one.general, one.personal(member.gallery)) for point, one in curve.items()}
            return [self._measure(photo, own, pairs) for photo in member.probes]

        return [one for some in each(measure, range(len(self._group)), progress, "Aligning probes") for one in some]

    def _measure(
        self, photo: Photo, own: int, pairs: Mapping[Point, tuple[ActiveShapeModel, ActiveShapeModel]]
    ) -> Outcome:
        manual = self.aligners.labelled(photo)
        place, detected = self._starter.place(manual.frame.picture, photo.labels)
        frame, unit = Frame(manual.frame.picture, place), landmarks.pupil_distance(photo.labels)

        def fit(model: ActiveShapeModel) -> Alignment:
            # The paper proves that its result does not depend on GP-ASM, so a D-ASM cannot start from GP-ASM's fit.
            return Alignment(frame, model.search(frame, model.shape.mean))

        def errors_of(face: Alignment) -> Array:
            return fit_errors(face, photo.labels, unit, self._texture)

        general = fit(self.aligners.general)
        first = self._distances([general])[0]
        errors = {GENERAL_ERRORS: errors_of(general)}
        best = {GENERAL_RANK: int(first.argmin()), (MANUAL, None): int(self._distances([manual]).argmin())}
        for kind, personal in self._personal.items():
            fits = [fit(model) for model in personal]
            table = np.array([errors_of(face) for face in fits])
            errors["D-ASM-O", kind], errors["D-ASM-S", kind] = np.delete(table, own, axis=0).mean(axis=0), table[own]
            best |= {(method, kind): person for method, person in chain_choices(first, self._distances(fits))}
        curve = {point: (errors_of(fit(a))[0], errors_of(fit(b))[0]) for point, (a, b) in pairs.items()}
        return Outcome(photo.row.person, detected, errors, {case: one == own for case, one in best.items()}, curve)

    def _vectors(self, faces: Sequence[Alignment]) -> Array:
        """(k, d) for alignments that share a frame."""
        return self._features.embed(faces[0].frame, np.array([face.shape for face in faces])).vectors

    def _distances(self, faces: Sequence[Alignment]) -> Array:
        """(k, persons) from each alignment of one face to each person's nearest photo."""
        vectors = self._vectors(faces)
        return np.column_stack([cdist(vectors, own).min(axis=1) for own in self._templates])


def chain_choices(first: Array, distances: Array) -> Iterator[tuple[str, int]]:
    """Whom equation 15 ranks first for each shortlist, from (n,) distances under GP-ASM and (n, n) under the D-ASMs."""
    for method, count in _SHORTLISTS.items():
        states = np.argsort(first, kind="stable")[:count]
        chain = paper_chain(first[states], distances[np.ix_(states, states)])
        yield method, int(states[chain.combined_distances.argmin()])
