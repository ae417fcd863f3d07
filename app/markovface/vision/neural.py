"""The two pretrained networks' files: from a folder or from Hugging Face, and checked either way."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from markovface.core.arrays import Array
from markovface.core.errors import SetupError

_log = logging.getLogger("markovface.models")


@dataclass(frozen=True)
class NeuralFile:
    """A pretrained network's file: its Hugging Face repository, its name there, and its expected checksum."""

    repository: str
    name: str
    sha256: str

    def read(self, folder: Path | None) -> Array:
        """The file's bytes, from `folder` if there is one. Nothing else is tried in its place."""
        path = folder.expanduser() / self.name if folder else self._downloaded()
        try:
            data = path.read_bytes()
        except OSError as error:
            detail = (
                f"Cannot read {path} ({error.strerror}). Put that file from {self.repository} on Hugging Face there, "
                "or unset MARKOVFACE_MODEL_DIR to have it downloaded."
            )
            raise SetupError("no_neural_model", detail) from None
        if hashlib.sha256(data).hexdigest() != self.sha256:
            detail = f"{path.resolve()} is not {self.name} with SHA-256 {self.sha256}. Delete it, and get it again."
            raise SetupError("bad_neural_model", detail)
        return np.frombuffer(data, np.uint8)

    def _downloaded(self) -> Path:
        import huggingface_hub as hub  # noqa: PLC0415 - a service with the built-in models need not carry it

        if isinstance(cached := hub.try_to_load_from_cache(self.repository, self.name), str):
            return Path(cached)
        _log.info("Downloading %s from %s on Hugging Face", self.name, self.repository)
        try:
            return Path(hub.hf_hub_download(self.repository, self.name, token=False))
        except Exception as error:  # from the hub, its HTTP client, its storage client or the disk
            detail = (
                f"Cannot download {self.name} from {self.repository} ({type(error).__name__}). Either let this "
                "machine reach huggingface.co once, or set MARKOVFACE_MODEL_DIR to a folder that holds the file."
            )
            raise SetupError("no_neural_model", detail) from error


YUNET = NeuralFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = NeuralFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
