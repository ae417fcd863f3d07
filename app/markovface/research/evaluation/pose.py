"""Section 4 of Marchand-Maillet and Mérialdo: orientation against labelled yaw, for each pose model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from markovface.core.domain import PoseKind, Progress
from markovface.core.errors import InputError
from markovface.core.parallel import each
from markovface.pipeline.finder import FaceFinder, central
from markovface.research.datasets import Row
from markovface.research.evaluation.results import PoseResults
from markovface.vision.models import ModelStore
from markovface.vision.pose.estimator import ORIENTATIONS, Pose, orientation_of


def evaluate_pose(rows: Sequence[Row], finder: FaceFinder, store: ModelStore, progress: Progress) -> list[PoseResults]:
    """The default model first. A photo without a face counts against the shares, and not toward the error."""
    rich, masked = store.pose(PoseKind.RICH), store.pose(PoseKind.MASKED)
    models = {
        "rich": rich,
        "rich, HMMs alone": replace(rich, voters=(), borrowed=()),
        "masked": masked,
        "masked, HMMs alone": replace(masked, voters=(), borrowed=()),
        "paper": replace(store.pose(PoseKind.PAPER), borrowed=()),
    }

    def measure(row: Row) -> dict[tuple[str, str], Pose]:
        try:
            picture = row.load()
            faces = finder.find(picture)
        except InputError:
            return {}
        found = {"detector": central(faces, picture)} if faces else {}
        found |= {"given": finder.in_box(picture, row.box)} if row.box else {}
        return {(b, name): m.estimate(picture, face.place) for b, face in found.items() for name, m in models.items()}

    measured = list(zip(rows, each(measure, rows, progress, "Estimating pose"), strict=True))
    groups = {"detector": measured, "given": [pair for pair in measured if pair[0].box]}
    return [
        _summary(name, boxes, [(row, poses.get((boxes, name))) for row, poses in group])
        for boxes, group in groups.items()
        for name in models
        if group
    ]


def _summary(model: str, boxes: str, photos: Sequence[tuple[Row, Pose | None]]) -> PoseResults:
    found = [(row.yaw or 0, pose) for row, pose in photos if pose]
    pitches = ((row.pitch, pose.pitch) for row, pose in photos if pose)
    misses = [abs(ours - true) for true, ours in pitches if true is not None and ours is not None]
    confusion = np.zeros((len(ORIENTATIONS),) * 2, int)
    for yaw, pose in found:
        confusion[ORIENTATIONS.index(orientation_of(yaw)), ORIENTATIONS.index(pose.orientation)] += 1

    def percent(count: float) -> float:
        return round(100 * count / len(photos), 1)

    return PoseResults(
        model=model,
        boxes=boxes,
        photos=len(photos),
        found=percent(len(found)),
        exact=percent(confusion.trace()),
        within_one=percent(sum(confusion.trace(offset) for offset in (-1, 0, 1))),
        yaw_error=round(sum(abs(pose.yaw - yaw) for yaw, pose in found) / len(found), 1) if found else None,
        pitch_error=round(sum(misses) / len(misses), 1) if misses else None,
        mean_confidence=percent(sum(pose.confidence for _, pose in found)),
        confusion=confusion.tolist(),
    )
