"""`markovface train`: every model, in order."""

import itertools
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from markovface.core.arrays import Model
from markovface.core.errors import SetupError
from markovface.pipeline.fit_evidence import FitJudge
from markovface.pipeline.models import LINEAR, write_manifest
from markovface.pipeline.recognizer import Calibration
from markovface.research.datasets import Row, training_rows
from markovface.research.training import alignment, neural, pose
from markovface.research.training.detector import train_detector
from markovface.research.training.posed import posed_examples, with_derived_yaw
from markovface.research.training.recognition import RecognitionTrainer
from markovface.research.training.segmenter import train_segmenter
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import GeneralModel
from markovface.vision.detection.cascade import Cascade
from markovface.vision.features.sface import SFaceFeatures
from markovface.vision.neural import SFACE
from markovface.vision.pose.estimator import ORIENTATIONS, PoseEstimator, orientation_of
from markovface.vision.pose.segmenter import Segmenter

_STEPS = 9 + 2 * len(LINEAR)
_LEAST_PERSONS = 12
_SCENES = 300

M = TypeVar("M", bound=Model)


def train_all(
    folders: Sequence[Path], output: Path, neural_folder: Path | None, *, seed: int, resume: bool, sface: bool,
    report: Callable[[str], None],
) -> None:  # fmt: skip
    """`report` is told when each step begins. With `resume`, a model already in `output` is kept."""
    rows = training_rows(folders)
    _check(rows)
    network = SFaceFeatures(SFACE.read(neural_folder)) if sface else None
    output.mkdir(parents=True, exist_ok=True)

    numbers = itertools.count(1)

    def rng(name: str) -> np.random.Generator:
        return np.random.default_rng([seed, zlib.crc32(name.encode())])

    def step(name: str, kind: type[M], train: Callable[[], M]) -> M:
        report(f"[{next(numbers)}/{_STEPS + sface}] {name}")
        path = output / f"{name}.npz"
        if not (resume and path.exists()):
            path.write_bytes(train().to_bytes())
        return kind.from_bytes(path.read_bytes())

    scenes = [row.load().grey for row in rows[:: max(1, len(rows) // _SCENES)]]
    general = step("general", GeneralModel, lambda: alignment.train_general(rows, scenes, rng("general")))
    prior = step("prior", PersonPrior, lambda: alignment.train_prior(rows, general, scenes, rng("prior")))
    faces = alignment.labelled_examples(rows, general.asm.shape) + alignment.model_labelled_examples(rows, general)
    check = step(
        "face_check", FaceCheck, lambda: alignment.train_face_check(rows, faces[::2], general, scenes, rng("check"))
    )

    posed = posed_examples(rows, general, check)
    derived = with_derived_yaw(faces, posed, general)
    detector = step("detector", Cascade, lambda: train_detector(derived, posed, general.mean, scenes, rng("detector")))
    segmenter = step("segmenter", Segmenter, lambda: train_segmenter(faces, rows, general.mean, rng("segmenter")))

    def train_pose(*segmenters: Segmenter, rich: bool = True) -> PoseEstimator:
        looks = pose.collect_looks([*derived, *posed], general.mean, detector, scenes, rng("looks"), *segmenters)
        return replace(pose.train_pose(looks, rng("pose"), rich=rich), segmenters=segmenters)

    step("pose_rich", PoseEstimator, train_pose)
    step("pose_paper", PoseEstimator, lambda: train_pose(rich=False))
    step("pose_masked", PoseEstimator, lambda: train_pose(segmenter))

    trainer = cache(lambda: RecognitionTrainer(faces, general, prior, rng("recognition")))
    step("judge", FitJudge, lambda: trainer().judge())
    for kind, model in LINEAR.items():
        step(kind, model, partial(lambda k: trainer().extractor(k), kind))
        step(f"{kind}_calibration", Calibration, partial(lambda k: trainer().calibration(k, rng(k)), kind))
    if network:
        step(
            "sface_calibration",
            Calibration,
            lambda: neural.calibrate(*neural.embed_all(faces, general, network), network, rng("sface")),
        )

    names = [folder.resolve().name for folder in folders]
    command = f"markovface train {' '.join(names)} --output {output.resolve().name} --seed {seed}"
    photos = {name: sum(row.source == name for row in rows) for name in names}
    write_manifest(output, {"command": command + " --sface" * sface, "seed": seed, "photos": photos})


def _check(rows: Sequence[Row]) -> None:
    if len({row.person for row in rows if row.labels is not None}) < _LEAST_PERSONS:
        detail = f"Training needs `train` rows of at least {_LEAST_PERSONS} persons with landmarks in landmarks.csv."
        raise SetupError("bad_data_set", detail)
    for orientation in ORIENTATIONS[4:]:
        posed = {r.person for r in rows if r.yaw is not None and r.box and abs(orientation_of(r.yaw)) == orientation}
        if len(posed) < 2:
            detail = f"Training needs `train` rows of two persons with a box and a yaw near {22.5 * orientation}°."
            raise SetupError("bad_data_set", detail)
