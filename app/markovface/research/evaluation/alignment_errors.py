"""Table 1 of Zhao and Chua: how well GP-ASM, other persons' D-ASMs and the person's own align a face."""

from collections.abc import Mapping, Sequence

import numpy as np

from markovface.core.arrays import Array
from markovface.research.evaluation.subjects import Reading, Subject
from markovface.research.evaluation.texture import TextureModel
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.general import Alignment
from markovface.vision.geometry import landmarks

ROWS = ("GP-ASM-A", "D-ASM-O", "D-ASM-S")
COLUMNS = ("AllErr", "KeyErr", "EyeErr", "RecErr")
_KEY_POINTS = [*landmarks.PUPILS, landmarks.NOSE_TIP, landmarks.MOUTH_CENTRE]
_MOST_OTHERS = 60


def alignment_errors(
    probe: Reading, subjects: Mapping[str, Subject], prior: PersonPrior, texture: TextureModel, rng: np.random.Generator
) -> Array | None:
    """(3, 4) for a labelled probe of an enrolled person. NaN where the labels lack the points."""
    start, labels = probe.automatic, probe.labels
    others = [name for name in subjects if name != probe.person]
    if start is None or labels is None or probe.manual is None or probe.person not in subjects or not others:
        return None
    unit = landmarks.pupil_distance(probe.manual.points)

    def errors(face: Alignment) -> list[float]:
        misses = 100 * np.linalg.norm(face.points - labels, axis=1) / unit
        return [*(_mean(misses[p]) for p in (slice(None), _KEY_POINTS, landmarks.PUPILS)), texture.error(face)]

    def fitted(name: str) -> Alignment:
        return Alignment(start.frame, prior.assemble(subjects[name].model.parts).search(start.frame, start.shape))

    by_others = [errors(fitted(others[i])) for i in rng.permutation(len(others))[:_MOST_OTHERS]]
    return np.array([errors(start), np.mean(by_others, axis=0), errors(fitted(probe.person))])


def table(errors: Sequence[Array]) -> dict[str, dict[str, float | None]]:
    cells = np.array(errors).transpose(1, 2, 0)
    return {
        row: {
            name: None if np.isnan(mean := _mean(cell)) else round(mean, 2)
            for name, cell in zip(COLUMNS, line, strict=True)
        }
        for row, line in zip(ROWS, cells, strict=True)
    }


def _mean(values: Array) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan
