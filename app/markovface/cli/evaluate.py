"""`markovface evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from markovface.cli.console import output, progress
from markovface.core.domain import FeatureKind
from markovface.core.settings import Settings
from markovface.pipeline.engine import build_engine, model_store
from markovface.research.evaluation import report
from markovface.research.evaluation.face_set import load_face_set
from markovface.research.evaluation.pose import evaluate_pose
from markovface.research.evaluation.results import Results
from markovface.research.evaluation.run import evaluate
from markovface.services.wiring import configure_libraries
from markovface.vision.models import LINEAR


def run(settings: Settings, data_set: Path, folder: Path, features: Sequence[FeatureKind] | None, seed: int) -> None:
    """All features share the first one's detector."""
    faces, store = load_face_set(data_set), model_store(settings)
    folder.mkdir(parents=True, exist_ok=True)
    configure_libraries()
    kinds = features or ([settings.features] if settings.features else LINEAR)
    engines = {kind: build_engine(store, settings, kind) for kind in kinds}
    finder = next(iter(engines.values())).finder

    results = Results(data_set=faces.name, seed=seed)
    if faces.has_mates:
        results = evaluate(faces, finder, {kind: engine.recognizer for kind, engine in engines.items()}, seed, progress)
    if faces.posed:
        results.pose = evaluate_pose(faces.posed, finder, store, progress)
    for kind, found in results.features.items():
        output.print(f"{kind}: rank-1 {found.rank_curves['mixture'][0]}% of {results.probes} probes")
    for row in results.pose[:1]:
        output.print(f"pose: {row.within_one}% of {row.photos} photos within one step, yaw error {row.yaw_error}°")
    output.print(f"The report is {report.write_report(results, folder)}", soft_wrap=True)
