"""`markovface train`: every model, in order."""

import itertools
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.core.domain import PoseKind
from markovface.core.errors import SetupError
from markovface.core.resources import available_cores, release
from markovface.pipeline.finder import FaceFinder
from markovface.research.datasets import Row, training_rows
from markovface.research.training import alignment, pose
from markovface.research.training.detector import train_detector
from markovface.research.training.examples import Example
from markovface.research.training.folder import OutputFolder
from markovface.research.training.looks import Looks, collect_looks
from markovface.research.training.material import Material
from markovface.research.training.posed import everyday_examples, posed_examples, with_derived_yaw
from markovface.research.training.quality import measure_shots, train_assessor
from markovface.research.training.recognition import LinearTrainer, SFaceTrainer, measure_ranges
from markovface.research.training.scenes import label_scenes
from markovface.research.training.segmenter import train_segmenter
from markovface.research.training.shots import Shot, collect_objects, collect_shots
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import GeneralModel
from markovface.vision.detection.cascade import Cascade
from markovface.vision.detection.haar import ViolaJones
from markovface.vision.detection.yunet import YuNet
from markovface.vision.features.sface import Adapter, SFaceNetwork
from markovface.vision.markov.judge import FitJudge
from markovface.vision.matching.calibration import Calibration
from markovface.vision.models import LINEAR, ModelStore, Run
from markovface.vision.neural.files import SFACE, YUNET
from markovface.vision.neural.ranges import ActivationRanges
from markovface.vision.pose.estimator import ORIENTATIONS, PoseEstimator, orientation_of
from markovface.vision.pose.segmenter import Segmenter
from markovface.vision.quality import Assessor

_STEPS = 10 + 2 * len(LINEAR)  # and three more for SFace
_LEAST_PERSONS = 12
_SCENES = 300  # photos that lend their backgrounds

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Plan:
    """What to train from, and where to."""

    data_sets: Sequence[Path]
    output: Path
    calibration_sets: Sequence[Path] = ()  # faces that only calibrate the false match rate
    object_sets: Sequence[Path] = ()  # photos without people
    seed: int = 0
    resume: bool = False
    sface: bool = False
    neural_folder: Path | None = None

    @property
    def command(self) -> str:
        """With the folders' names in place of their paths."""
        words = [folder.resolve().name for folder in self.data_sets]
        words += [f"--calibrate-on {folder.resolve().name}" for folder in self.calibration_sets]
        words += [f"--objects {folder.resolve().name}" for folder in self.object_sets]
        words += [f"--output {self.output.resolve().name} --seed {self.seed}"]
        return " ".join(["markovface train", *words, *["--sface"] * self.sface, *["--resume"] * self.resume])


def train_all(plan: Plan, report: Callable[[str], None]) -> None:
    """`report` is told when each step begins."""
    training = _Training(plan, report)
    training.recognition(*training.finding())


class _Training:
    """One run. What a step needs is only worked out if that step is not kept from an earlier run."""

    def __init__(self, plan: Plan, report: Callable[[str], None]) -> None:
        self._plan, self._report, self._numbers = plan, report, itertools.count(1)
        self._rows, self._calibrating, self._objects = map(
            training_rows, (plan.data_sets, plan.calibration_sets, plan.object_sets)
        )
        _check(self._rows)
        self._yunet = YuNet.load(YUNET.read(plan.neural_folder), available_cores()) if plan.sface else None
        self._sface = SFACE.read(plan.neural_folder) if plan.sface else None
        photos = Counter(row.source for row in (*self._rows, *self._calibrating, *self._objects))
        run = Run(command=plan.command, seed=plan.seed, release=release(), photos=photos)
        self._folder = OutputFolder(plan.output, run, resume=plan.resume)

    def finding(self) -> tuple[FaceFinder, PersonPrior, PoseEstimator]:
        """The models that find a face, fit its shape and tell its pose."""
        rows, step, rng = self._rows, self._step, self._rng
        scenes = [row.load().grey for row in rows[:: max(1, len(rows) // _SCENES)]]
        general = step("general", GeneralModel, lambda: alignment.train_general(rows, scenes, rng("general")))
        prior = step("prior", PersonPrior, lambda: alignment.train_prior(rows, general, scenes, rng("prior")))

        @cache
        def faces() -> list[Example]:
            labelled = alignment.labelled_examples(rows, general.asm.shape)
            return labelled + alignment.model_labelled_examples(rows, general)

        def train_check() -> FaceCheck:
            return alignment.train_face_check(rows, faces()[::2], general, scenes, rng("check"))

        check = step("face_check", FaceCheck, train_check)
        if not _teach_pose(rows):
            return self._shipped_views(general, check, prior)
        posed, mean = cache(lambda: posed_examples(rows, general, check)), general.mean

        def train_cascade() -> Cascade:
            known = [*with_derived_yaw(faces(), posed(), general), *posed()]
            everyday, more = label_scenes(rows, self._objects, known, self._yunet or ViolaJones(), general, check)
            return train_detector([*known, *more], everyday, mean, scenes, rng("detector"))

        cascade = step("detector", Cascade, train_cascade)
        finder = FaceFinder(general, check, cascade, cascade)
        segmenter = step("segmenter", Segmenter, lambda: train_segmenter(faces(), rows, mean, rng("segmenter")))
        return finder, prior, self._pose(faces, posed, finder, segmenter, scenes)

    def _pose(
        self, faces: Callable[[], list[Example]], posed: Callable[[], list[Example]], finder: FaceFinder,
        segmenter: Segmenter, scenes: Sequence[Array],
    ) -> PoseEstimator:  # fmt: skip
        """All three pose models. Returns the default."""
        rng = self._rng

        @cache
        def material() -> tuple[list[Example], Looks]:
            everyday = everyday_examples(self._rows, replace(finder, detector=self._yunet or finder.cascade))
            known = [*posed(), *(face for face in everyday if face.row.yaw is not None)]
            known += with_derived_yaw([face for face in faces() if not face.row.is_profile], known, finder.general)
            looks = collect_looks(known, finder, scenes, rng("looks"))
            if profiles := [face for face in everyday if face.row.yaw is None]:
                profiles = pose.with_ranked_yaw(profiles, looks, finder.general.mean, rng("profiles"))
                looks += collect_looks(profiles, finder, scenes, rng("profile looks"))
            return known + profiles, looks

        def train_masked() -> PoseEstimator:
            looks = collect_looks(material()[0], finder, scenes, rng("looks"), segmenter)
            return replace(pose.train_pose(looks, rng("pose"), rich=True), segmenters=(segmenter,))

        default = self._step("pose_rich", PoseEstimator, lambda: pose.train_pose(material()[1], rng("pose"), rich=True))
        self._step("pose_paper", PoseEstimator, lambda: pose.train_pose(material()[1], rng("pose"), rich=False))
        self._step("pose_masked", PoseEstimator, train_masked)
        return default

    def _shipped_views(
        self, general: GeneralModel, check: FaceCheck, prior: PersonPrior
    ) -> tuple[FaceFinder, PersonPrior, PoseEstimator]:
        """Without pose data, the models that need it are the shipped ones. They know no shape, only a face's place."""
        self._report("No row has a yaw and a box, so the detector and the pose models are the shipped ones.")
        shipped = ModelStore.open()

        def copied(name: str, kind: type[M]) -> M:
            return self._step(name, kind, partial(shipped.load, name, kind))

        cascade = copied("detector", Cascade)
        copied("segmenter", Segmenter)
        poses = {kind: copied(f"pose_{kind}", PoseEstimator) for kind in PoseKind}
        return FaceFinder(general, check, cascade, cascade), prior, poses[PoseKind.RICH]

    def recognition(self, finder: FaceFinder, prior: PersonPrior, estimator: PoseEstimator) -> None:
        """The models that judge a face's quality, compare it with persons, and decide."""
        step, rng = self._step, self._rng
        finders = [finder, *([replace(finder, detector=self._yunet)] if self._yunet else [])]
        # Rows with a yaw and a box are sweeps of a few heads, which would teach pose and not identity.
        rows = [row for row in (*self._rows, *self._calibrating) if row.yaw is None or not row.box]

        @cache
        def shots(finder: FaceFinder) -> tuple[list[Shot], Array]:
            found = collect_shots(rows, finder, rng("shots"))
            return found, measure_shots(found, estimator)

        def train_quality() -> Assessor:
            found, measured = zip(*map(shots, finders), strict=True)
            objects = [shot for finder in finders for shot in collect_objects(self._objects, finder)]
            everybody = list(itertools.chain(*found))
            return train_assessor(
                everybody, np.concatenate(measured), measure_shots(objects, estimator), rng("quality")
            )

        assessor = step("quality", Assessor, train_quality)

        def material(finder: FaceFinder) -> Material:
            found, measured = shots(finder)
            return Material(found, assessor.assess(measured), {row.source for row in self._calibrating})

        linear = cache(lambda: LinearTrainer(material(finder), finder.general, prior))
        step("judge", FitJudge, lambda: linear().judges.train())
        for kind, model in LINEAR.items():
            embedder = step(kind, model, partial(lambda k: linear().embedder(k), kind))
            step(
                f"{kind}_calibration",
                Calibration,
                partial(lambda k, e: linear().calibration(k, e, rng(k)), kind, embedder),
            )
        linear.cache_clear()
        if file := self._sface:
            ranges = step("sface_ranges", ActivationRanges, lambda: measure_ranges(shots(finders[1])[0], file))
            network = partial(SFaceNetwork.load, file, available_cores(), ranges)
            neural = cache(lambda: SFaceTrainer(material(finders[1]), network(), finder.cascade, prior))
            adapter = step("sface", Adapter, lambda: neural().adapter())
            step("sface_calibration", Calibration, lambda: neural().calibration(adapter, rng("sface")))

    def _step(self, name: str, kind: type[M], train: Callable[[], M]) -> M:
        self._report(f"[{next(self._numbers)}/{_STEPS + 3 * self._plan.sface}] {name}")
        return self._folder.model(name, kind, train)

    def _rng(self, name: str) -> np.random.Generator:
        """One for each use, so that a resumed run draws what a whole one would."""
        return np.random.default_rng([self._plan.seed, zlib.crc32(name.encode())])


def _teach_pose(rows: Sequence[Row]) -> bool:
    return any(row.yaw is not None and row.box for row in rows)


def _check(rows: Sequence[Row]) -> None:
    if len({row.person for row in rows if row.labels is not None}) < _LEAST_PERSONS:
        detail = f"Training needs `train` rows of at least {_LEAST_PERSONS} persons with landmarks in landmarks.csv."
        raise SetupError("bad_data_set", detail)
    for orientation in ORIENTATIONS[4:] if _teach_pose(rows) else ():
        posed = {r.person for r in rows if r.yaw is not None and r.box and abs(orientation_of(r.yaw)) == orientation}
        if len(posed) < 2:
            detail = f"Training needs `train` rows of two persons with a box and a yaw near {22.5 * orientation}°."
            detail += " Without any such rows, it keeps the shipped detector and pose models."
            raise SetupError("bad_data_set", detail)
