"""Everyday photos for the detector's training, with model-labelled faces: profiles and bystanders too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each
from markovface.pipeline.fitting import SURE, fit
from markovface.research.datasets import Row
from markovface.research.training.examples import Example, cut_with_extent
from markovface.research.training.linear import ridge
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import GeneralModel
from markovface.vision.detection.base import Detection
from markovface.vision.detection.cascade import correction
from markovface.vision.detection.haar import ViolaJones
from markovface.vision.detection.yunet import YuNet
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.similarity import Similarity

_SEARCH_SHARE = 1 / 14  # of the shorter side: the smallest face that the labeller seeks
_MIN_EXAMPLE_HEIGHT = 32  # pixels
_MIN_VISIBLE_SHARE = 0.75  # of an example's box that lies in the photo


@dataclass(frozen=True, eq=False)
class Scene:
    """A training photo, and the places at which it may show a face."""

    row: Row
    faces: Sequence[Similarity]
    complete: bool  # whether it shows no other faces. If not, the first is its subject


def label_scenes(
    rows: Sequence[Row], objects: Sequence[Row], known: Sequence[Example], labeller: YuNet | ViolaJones,
    general: GeneralModel, check: FaceCheck,
) -> tuple[list[Scene], list[Example]]:  # fmt: skip
    """Every photo as a scene, and an example of each sure face that is not among the `known`.

    YuNet is trusted to find all faces, those that no shape fits too.
    """

    def detections(row: Row) -> list[Detection]:
        picture = row.load()
        return labeller.detect(picture, _SEARCH_SHARE * min(picture.width, picture.height))

    found = dict(zip([*rows, *objects], each(detections, [*rows, *objects]), strict=True))
    by_path = {face.row.path: Similarity.between(general.mean, face.points).then(face.origin) for face in known}
    subjects = {row: by_path[row.path] for row in rows if row.path in by_path}
    pairs = [(d, place) for row, place in subjects.items() for d in found[row] if _is_at(d, place)]
    pairs = [(detection, place) for detection, place in pairs if detection.points is not None]
    placement = _Placement.learned(pairs) if pairs else None

    def label(row: Row) -> tuple[Scene, list[Example]]:
        picture, subject, examples = row.load(), subjects.get(row), []
        for detection in (d for d in found[row] if not (subject and _is_at(d, subject))):
            visible = detection.box.intersection(picture.bounds).area / detection.box.area
            if detection.height < _MIN_EXAMPLE_HEIGHT or visible < _MIN_VISIBLE_SHARE:
                continue
            if face := fit(picture, detection, general, check):
                examples.append(cut_with_extent(row, picture, face.marks.points, general.mean, fitted=True))
            elif placement and detection.log_odds > SURE:
                examples.append(
                    cut_with_extent(row, picture, placement(detection)(general.mean), general.mean, fitted=False)
                )
        places = [*filter(None, [subject]), *(detection.place for detection in found[row])]
        return Scene(row, places, bool(placement) or row.labels is not None or row.box is not None), examples

    labelled = each(label, rows)
    scenes = [scene for scene, _ in labelled if scene.faces]  # a portrait without one has a face that was missed
    # A photo of an object may show a bystander. What only resembles a face is the best of negative examples.
    scenes += [Scene(row, [d.place for d in found[row] if d.log_odds > SURE], True) for row in objects]
    return scenes, [example for _, examples in labelled for example in examples]


@dataclass(frozen=True, eq=False)
class _Placement:
    """Where the mean face lies in the labeller's box, by a regression on its five points."""

    weights: Array
    bias: Array

    @classmethod
    def learned(cls, pairs: Sequence[tuple[Detection, Similarity]]) -> "_Placement":
        wanted = np.array([correction(detection.place, place) for detection, place in pairs])
        return cls(*ridge(np.array([_points(detection) for detection, _ in pairs]), wanted, 1e-3))

    def __call__(self, detection: Detection) -> Similarity:
        x, y, log_size, turn = _points(detection) @ self.weights + self.bias
        return Similarity(np.exp(complex(log_size, turn)), complex(x, y)).then(detection.place)


def _points(detection: Detection) -> Array:
    """With the squares, since a head's size in its box depends on how far it is turned to either side."""
    points = detection.place.inverse(np.asarray(detection.points)[landmarks.FIVE]).ravel()
    return np.concatenate([points, points[::2] ** 2])


def _is_at(detection: Detection, place: Similarity) -> bool:
    return abs(detection.place.shift - place.shift) < place.scale and 0.5 < detection.place.scale / place.scale < 2
