"""The two pretrained networks' files: from a folder or from Hugging Face, and checked either way."""

import hashlib
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from markovface.core.errors import SetupError

_HUB_SECONDS = 4  # for a first answer. A firewall that drops packets must not hold up a start

_log = logging.getLogger("markovface.models")


@dataclass(frozen=True)
class NeuralFile:
    """A pretrained network's file: its Hugging Face repository, its name there, and its expected checksum."""

    repository: str
    name: str
    sha256: str

    def read(self, folder: Path | None) -> bytes:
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
            raise SetupError("bad_neural_model", self._mismatch(path.resolve(), downloaded=not folder))
        return data

    def _mismatch(self, path: Path, *, downloaded: bool) -> str:
        detail = f"{path} is not {self.name} with SHA-256 {self.sha256}. Delete it, and get it again."
        if downloaded:
            detail += (
                f" If that changes nothing, {self.repository} now has another version, for which the false match rate "
                f"is not calibrated. Upgrade markovface, or take the file from an earlier commit of that repository "
                "into a folder, and set MARKOVFACE_MODEL_DIR to that."
            )
        return detail

    def _downloaded(self) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import huggingface_hub as hub  # noqa: PLC0415 - a service with the built-in models need not carry it

        if isinstance(cached := hub.try_to_load_from_cache(self.repository, self.name), str):
            return Path(cached)
        try:
            url = hub.hf_hub_url(self.repository, self.name)
            _within(_HUB_SECONDS, lambda: hub.get_hf_file_metadata(url, token=False))
            _log.info("Downloading %s from %s on Hugging Face", self.name, self.repository)
            return Path(hub.hf_hub_download(self.repository, self.name, token=False))
        except Exception as error:  # from the hub, its HTTP client, its storage client or the disk
            detail = (
                f"Cannot download {self.name} from {self.repository} ({type(error).__name__}). Either let this "
                "machine reach huggingface.co once, or set MARKOVFACE_MODEL_DIR to a folder that holds the file."
            )
            raise SetupError("no_neural_model", detail) from error


def _within(seconds: float, ask: Callable[[], object]) -> None:
    """A client's own timeout covers neither looking up a name nor trying each of its addresses."""
    answer: Future[object] = Future()

    def run() -> None:
        try:
            answer.set_result(ask())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    answer.result(seconds)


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
