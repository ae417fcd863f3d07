"""The set of trained models, and its folder of `.npz` files with a manifest."""

import hashlib
import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from markovface.core.arrays import Model
from markovface.core.domain import DetectorKind, FeatureKind, PoseKind
from markovface.core.errors import SetupError
from markovface.core.resources import models_folder
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import GeneralModel
from markovface.vision.detection.base import Detector
from markovface.vision.detection.cascade import Cascade
from markovface.vision.detection.yunet import YuNet
from markovface.vision.features.base import Embedder
from markovface.vision.features.descriptor import DescriptorFeatures
from markovface.vision.features.sface import Adapter, SFaceFeatures, SFaceNetwork
from markovface.vision.features.subspace import FisherFeatures, SubspaceFeatures
from markovface.vision.markov.judge import FitJudge
from markovface.vision.matching.calibration import Calibration, Scorer
from markovface.vision.matching.format2 import Format2File, Format2Scorer
from markovface.vision.neural.files import SFACE, YUNET
from markovface.vision.neural.ranges import ActivationRanges
from markovface.vision.pose.estimator import PoseEstimator
from markovface.vision.quality import Assessor

FORMAT = 3
MANIFEST = "manifest.json"
# Raise this when a stored face would give other descriptors, measures or sums, so that databases are rebuilt.
PREPROCESSING = 2
Linear = DescriptorFeatures | SubspaceFeatures
LINEAR: dict[FeatureKind, type[Linear]] = {
    FeatureKind.DESCRIPTOR: DescriptorFeatures,
    FeatureKind.PCA: SubspaceFeatures,
    FeatureKind.LDA: FisherFeatures,
}

M = TypeVar("M", bound=Model)
_log = logging.getLogger("markovface.models")


class Run(BaseModel):
    """One call of `markovface train`, and the files of the folder that it made."""

    command: str = ""
    seed: int = 0
    release: str = "0.2.0"  # of markovface
    photos: dict[str, int] = {}
    files: list[str] = []


class Manifest(BaseModel):
    """What `manifest.json` holds."""

    format: int = FORMAT
    release: str = "0.2.0"  # of the markovface that completed the folder. Format 2 does not say
    runs: list[Run] = []
    sha256: dict[str, str] = {}

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        data = (folder / MANIFEST).read_bytes()
        manifest = cls.model_validate_json(data)
        if manifest.format < FORMAT:  # it describes its one run at the top level
            manifest.runs = [Run.model_validate_json(data).model_copy(update={"files": list(manifest.sha256)})]
        return manifest

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=2) + "\n")


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclass(frozen=True)
class ModelStore:
    """Loads each model of a folder once, when it is first asked for, and checks it against the manifest."""

    folder: Path
    manifest: Manifest
    neural_folder: Path | None = None
    threads: int = 1  # that may run a network at a time
    _loaded: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path | None = None, neural_folder: Path | None = None, threads: int = 1) -> "ModelStore":
        """By default the shipped models. Without `neural_folder`, YuNet and SFace are downloaded when needed."""
        folder = folder or models_folder()
        try:
            manifest = Manifest.read(folder)
        except (OSError, ValidationError) as error:
            raise SetupError("bad_models", f"{folder} has no readable {MANIFEST} ({type(error).__name__}).") from error
        if manifest.format not in (2, FORMAT):
            detail = f"The models in {folder} have format {manifest.format}. Run `markovface train --resume`."
            raise SetupError("bad_models", detail)
        if manifest.format == 2:
            _log.warning(
                "The models in %s hold the false match rate only for clean photos of adults. "
                "Run `markovface train --resume` to calibrate them for every face.",
                folder,
            )
        return cls(folder, manifest, neural_folder, threads)

    def tag(self, kind: FeatureKind) -> str:
        """Names all that a person's stored features and D-ASM depend on: weights and preprocessing."""
        names = ("general", "prior", "judge", "pose_rich", kind, f"{kind}_calibration", f"{kind}_ranges")
        parts = [self.manifest.sha256.get(f"{name}.npz", "") for name in names]
        parts += [self._assessor_store.manifest.sha256.get("quality.npz", ""), str(PREPROCESSING)]
        parts += [str(LINEAR[kind].version)] if kind in LINEAR else [str(SFaceFeatures.version), SFACE.sha256]
        return f"{kind}-{hashlib.sha256(' '.join(parts).encode()).hexdigest()[:16]}"

    def general(self) -> GeneralModel:
        return self.load("general", GeneralModel)

    def prior(self) -> PersonPrior:
        return self.load("prior", PersonPrior)

    def judge(self) -> FitJudge:
        return self.load("judge", FitJudge)

    def face_check(self) -> FaceCheck:
        return self.load("face_check", FaceCheck)

    def cascade(self) -> Cascade:
        return self.load("detector", Cascade)

    def detector(self, kind: DetectorKind) -> Detector:
        return self._yunet if kind is DetectorKind.YUNET else self.cascade()

    def pose(self, kind: PoseKind = PoseKind.RICH) -> PoseEstimator:
        """One that tells no pitch, such as the paper's, borrows the shipped default's network for that."""
        own = self.load(f"pose_{kind}", PoseEstimator)
        return own if own.tells_pitch else replace(own, borrowed=self._shipped.load("pose_rich", PoseEstimator).voters)

    def assessor(self) -> Assessor:
        return self._assessor_store.load("quality", Assessor)

    def embedder(self, kind: FeatureKind) -> Embedder:
        if kind in LINEAR:
            linear: Linear = self.load(kind, LINEAR[kind])
            return linear
        unadapted = Adapter(np.zeros(128, np.float32), np.eye(128, dtype=np.float32))
        adapter = unadapted if self.manifest.format == 2 else self.load(kind, Adapter)
        return SFaceFeatures(self._sface, adapter)

    def scorer(self, kind: FeatureKind) -> Scorer:
        if self.manifest.format == 2:
            return Format2Scorer(self.load(f"{kind}_calibration", Format2File))
        return self.load(f"{kind}_calibration", Calibration)

    @cached_property
    def _yunet(self) -> YuNet:
        return YuNet.load(YUNET.read(self.neural_folder), self.threads)

    @cached_property
    def _sface(self) -> SFaceNetwork:
        ranges = self.load("sface_ranges", ActivationRanges) if "sface_ranges.npz" in self.manifest.sha256 else None
        return SFaceNetwork.load(SFACE.read(self.neural_folder), self.threads, ranges)

    @cached_property
    def _shipped(self) -> "ModelStore":
        return ModelStore.open()

    @property
    def _assessor_store(self) -> "ModelStore":
        """Format 2 has no model of quality, and borrows the shipped one."""
        return self._shipped if self.manifest.format == 2 else self

    def load(self, name: str, kind: type[M]) -> M:
        if name not in self._loaded:
            path = self.folder / f"{name}.npz"
            data = path.read_bytes() if path.is_file() else b""
            if hashlib.sha256(data).hexdigest() != self.manifest.sha256.get(path.name):
                raise SetupError("bad_models", f"{path} is missing or does not match the hash in {MANIFEST}.")
            self._loaded[name] = kind.from_bytes(data)
        model: M = self._loaded[name]
        return model
