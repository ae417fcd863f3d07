"""The set of trained models, and its folder of `.npz` files with a manifest."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from markovface.core.arrays import Model
from markovface.core.domain import DetectorKind, FeatureKind, PoseKind
from markovface.core.errors import SetupError
from markovface.pipeline.finder import FaceFinder
from markovface.pipeline.fit_evidence import FitJudge
from markovface.pipeline.recognizer import Calibration, Recognizer
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import GeneralModel
from markovface.vision.detection.cascade import Cascade
from markovface.vision.detection.yunet import YuNet
from markovface.vision.features.base import Extractor
from markovface.vision.features.descriptor import DescriptorFeatures
from markovface.vision.features.sface import SFaceFeatures
from markovface.vision.features.subspace import FisherFeatures, SubspaceFeatures
from markovface.vision.neural import SFACE, YUNET
from markovface.vision.pose.estimator import PoseEstimator

FORMAT = 2
MANIFEST = "manifest.json"
Linear = DescriptorFeatures | SubspaceFeatures
LINEAR: dict[FeatureKind, type[Linear]] = {
    FeatureKind.DESCRIPTOR: DescriptorFeatures,
    FeatureKind.PCA: SubspaceFeatures,
    FeatureKind.LDA: FisherFeatures,
}

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class ModelStore:
    folder: Path
    hashes: dict[str, str]
    neural_folder: Path | None = None
    _loaded: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path, neural_folder: Path | None = None) -> "ModelStore":
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            version, hashes = manifest["format"], manifest["sha256"]
        except (OSError, ValueError, KeyError) as error:
            raise SetupError("bad_models", f"{folder} has no readable {MANIFEST} ({error!r}).") from error
        if version != FORMAT:
            detail = f"The models in {folder} have format {version}, not {FORMAT}. Run `markovface train --resume`."
            raise SetupError("bad_models", detail)
        return cls(folder, hashes, neural_folder)

    def tag(self, kind: FeatureKind) -> str:
        """Names everything that a person's stored features and D-ASM depend on."""
        parts = "".join(self.hashes.get(f"{name}.npz", "") for name in ("general", "prior", "judge", kind))
        parts += SFACE.sha256 if kind is FeatureKind.SFACE else ""
        return f"{kind}-{hashlib.sha256(parts.encode()).hexdigest()[:16]}"

    def finder(self, smallest: float, kind: DetectorKind = DetectorKind.HAAR) -> FaceFinder:
        cascade = self._load("detector", Cascade)
        detector = YuNet(YUNET.read(self.neural_folder)) if kind is DetectorKind.YUNET else cascade
        general, check = self._load("general", GeneralModel), self._load("face_check", FaceCheck)
        return FaceFinder(general, check, cascade, detector, smallest)

    def pose(self, kind: PoseKind = PoseKind.RICH) -> PoseEstimator:
        return self._load(f"pose_{kind}", PoseEstimator)

    def recognizer(self, kind: FeatureKind, false_match_rate: float) -> Recognizer:
        return Recognizer(
            self._load("general", GeneralModel),
            self._load("prior", PersonPrior),
            self._load("judge", FitJudge),
            self._extractor(kind),
            self._load(f"{kind}_calibration", Calibration),
            false_match_rate,
        )

    def _extractor(self, kind: FeatureKind) -> Extractor:
        if kind is FeatureKind.SFACE:
            return SFaceFeatures(SFACE.read(self.neural_folder))
        linear: Linear = self._load(kind, LINEAR[kind])
        return linear

    def _load(self, name: str, kind: type[M]) -> M:
        if name not in self._loaded:
            path = self.folder / f"{name}.npz"
            data = path.read_bytes() if path.is_file() else b""
            if hashlib.sha256(data).hexdigest() != self.hashes.get(path.name):
                raise SetupError("bad_models", f"{path} is missing or does not match the hash in {MANIFEST}.")
            self._loaded[name] = kind.from_bytes(data)
        model: M = self._loaded[name]
        return model


def write_manifest(folder: Path, provenance: dict[str, object]) -> None:
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(folder.glob("*.npz"))}
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, **provenance, "sha256": hashes}, indent=2) + "\n")
