"""The folder that a training run writes, with a manifest that says which run made which file."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from markovface.core.arrays import Model
from markovface.core.domain import FeatureKind
from markovface.vision.models import FORMAT, MANIFEST, Manifest, Run, file_hash

M = TypeVar("M", bound=Model)

# Calibration repeats their training in folds, so they are only kept if they were made as it would make them.
_RECOGNITION = {f"{name}.npz" for kind in FeatureKind for name in (kind, f"{kind}_calibration", "judge", "quality")}


class OutputFolder:
    """Each model is saved and recorded as soon as it is trained, so an interrupted run can be resumed."""

    def __init__(self, path: Path, run: Run, *, resume: bool) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self._path, self._run = path, run
        before = Manifest.read(path) if resume and (path / MANIFEST).exists() else Manifest(format=0)
        found = {file.name: file_hash(file) for file in sorted(path.glob("*.npz")) if resume}
        current = {name for name, digest in found.items() if before.sha256.get(name) == digest}
        self._hashes = {
            name: digest
            for name, digest in found.items()
            if name not in _RECOGNITION or (name in current and before.format == FORMAT)
        }
        self._earlier = [
            run.model_copy(update={"files": [name for name in run.files if name in current & self._hashes.keys()]})
            for run in before.runs
        ]
        self._earlier.append(Run(command="unknown", files=[name for name in self._hashes if name not in current]))

    def model(self, name: str, kind: type[M], train: Callable[[], M]) -> M:
        """The one that is kept, or else a new one. Either is read from its file, so both give the same results."""
        file = self._path / f"{name}.npz"
        if file.name not in self._hashes:
            file.write_bytes(train().to_bytes())
            self._hashes[file.name] = file_hash(file)
            self._run.files.append(file.name)
            for features in FeatureKind:  # a calibration only holds for the models that it was fitted with
                if name in (features, "quality", "judge"):
                    self._hashes.pop(f"{features}_calibration.npz", None)
        still_theirs = self._hashes.keys() - self._run.files
        earlier = (
            run.model_copy(update={"files": [f for f in run.files if f in still_theirs]}) for run in self._earlier
        )
        runs = [run for run in (*earlier, self._run) if run.files]
        Manifest(release=self._run.release, runs=runs, sha256=dict(sorted(self._hashes.items()))).write(self._path)
        return kind.from_bytes(file.read_bytes())
