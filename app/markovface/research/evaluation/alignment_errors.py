"""Table 1 of Zhao and Chua: how well GP-ASM, other persons' D-ASMs and the person's own align a face."""

from collections.abc import Iterator

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each
from markovface.pipeline.finder import FaceFinder
from markovface.research.evaluation.experiment import Experiment, Probe
from markovface.research.evaluation.face_set import FaceSet, is_labelled
from markovface.research.evaluation.photos import PhotoReader
from markovface.research.evaluation.subjects import Gallery, Subject, drawn
from markovface.research.evaluation.texture import TextureModel
from markovface.vision.asm.general import Alignment
from markovface.vision.geometry import landmarks

COLUMNS = ("AllErr", "KeyErr", "EyeErr", "RecErr")
_KEY_POINTS = [*landmarks.PUPILS, landmarks.NOSE_TIP, landmarks.MOUTH_CENTRE]
_MOST_OTHERS = 60
_TEXTURE_FACES = 200  # as in the paper


class AlignmentErrors(Experiment[str, Array]):
    """For each labelled probe of an enrolled person, a value for each of COLUMNS. NaN where the labels lack points."""

    def __init__(self, gallery: Gallery, texture: TextureModel | None) -> None:
        super().__init__()
        self._gallery, self._texture = gallery, texture

    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterator[tuple[str, Array]]:
        start, manual, labels = probe.reading.automatic, probe.reading.manual, probe.reading.labels
        own, others = self._gallery.subjects.get(probe.person), self._gallery.others(probe.person)
        if not (start and manual and own and others and (texture := self._texture)) or labels is None:
            return
        unit, prior = landmarks.pupil_distance(manual.points), probe.engine.learner.prior

        def errors(face: Alignment) -> Array:
            return fit_errors(face, labels, unit, texture)

        def fitted(subject: Subject) -> Alignment:
            return Alignment(start.frame, prior.assemble(subject.model.parts).search(start.frame, start.shape))

        yield "GP-ASM-A", errors(start)
        yield "D-ASM-O", np.mean([errors(fitted(other)) for other in drawn(others, _MOST_OTHERS, rng)], axis=0)
        yield "D-ASM-S", errors(fitted(own))

    def results(self) -> dict[str, dict[str, float | None]] | None:
        return {
            row: {
                name: None if np.isnan(mean := _mean(cell)) else round(mean, 2)
                for name, cell in zip(COLUMNS, np.array(values).T, strict=True)
            }
            for row, values in self.tally.items()
        } or None


def fit_errors(face: Alignment, labels: Array, pupil_distance: float, texture: TextureModel) -> Array:
    """A value for each of COLUMNS. NaN where the labels lack its points."""
    misses = 100 * np.linalg.norm(face.points - labels, axis=1) / pupil_distance
    means = (_mean(misses[points]) for points in (slice(None), _KEY_POINTS, landmarks.PUPILS))
    return np.array([*means, texture.error(face)])


def texture_model(faces: FaceSet, finder: FaceFinder) -> TextureModel | None:
    """From labelled faces of other persons if the set has them, or else from the gallery's."""
    rows = [row for row in faces.others if row.labels is not None] or [row for row in faces.gallery if is_labelled(row)]
    chosen = [rows[i] for i in np.unique(np.linspace(0, len(rows) - 1, min(len(rows), _TEXTURE_FACES)).astype(int))]
    reader = PhotoReader(finder)
    labelled = [face for face in each(lambda row: reader.clean(row).manual, chosen) if face]
    return TextureModel(finder.general.mean, labelled) if len(labelled) > 1 else None


def _mean(values: Array) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan
