"""The set of trained models, and its folder of `.npz` files with a manifest."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from app.arrays import Model
from app.asm.discriminative import PersonPrior
from app.asm.face_check import FaceCheck
from app.asm.general import GeneralModel
from app.domain import FeatureKind
from app.errors import SetupError
from app.features.base import Extractor
from app.features.descriptor import DescriptorFeatures
from app.features.subspace import FisherFeatures, SubspaceFeatures
from app.pipeline.finder import FaceFinder
from app.pipeline.fit_evidence import FitJudge
from app.pipeline.recognizer import Calibration, Recognizer
from app.pose.estimator import PoseEstimator

FORMAT = 1
MANIFEST = "manifest.json"
EXTRACTORS: dict[FeatureKind, type[Extractor]] = {
    FeatureKind.DESCRIPTOR: DescriptorFeatures,
    FeatureKind.PCA: SubspaceFeatures,
    FeatureKind.LDA: FisherFeatures,
}

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class ModelStore:
    folder: Path
    hashes: dict[str, str]

    @classmethod
    def open(cls, folder: Path) -> "ModelStore":
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            version, hashes = manifest["format"], manifest["sha256"]
        except (OSError, ValueError, KeyError) as error:
            raise SetupError("bad_models", f"{folder} has no readable {MANIFEST} ({error!r}).") from error
        if version != FORMAT:
            raise SetupError("bad_models", f"The models in {folder} have format {version}, not {FORMAT}. Train again.")
        return cls(folder, hashes)

    def tag(self, kind: FeatureKind) -> str:
        """Names everything that a person's stored features and D-ASM depend on."""
        parts = "".join(self.hashes.get(f"{name}.npz", "") for name in ("general", "prior", "judge", kind))
        return f"{kind}-{hashlib.sha256(parts.encode()).hexdigest()[:16]}"

    def finder(self, smallest: float) -> FaceFinder:
        return FaceFinder(self._load("general", GeneralModel), self._load("face_check", FaceCheck), smallest)

    def pose(self) -> PoseEstimator:
        return self._load("pose", PoseEstimator)

    def recognizer(self, kind: FeatureKind, false_match_rate: float) -> Recognizer:
        return Recognizer(
            self._load("general", GeneralModel),
            self._load("prior", PersonPrior),
            self._load("judge", FitJudge),
            self._load(kind, EXTRACTORS[kind]),
            self._load(f"{kind}_calibration", Calibration),
            false_match_rate,
        )

    def _load(self, name: str, kind: type[M]) -> M:
        path = self.folder / f"{name}.npz"
        data = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(data).hexdigest() != self.hashes.get(path.name):
            raise SetupError("bad_models", f"{path} is missing or does not match the hash in {MANIFEST}.")
        return kind.from_bytes(data)


def write_manifest(folder: Path, provenance: dict[str, object]) -> None:
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(folder.glob("*.npz"))}
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, **provenance, "sha256": hashes}, indent=2) + "\n")
