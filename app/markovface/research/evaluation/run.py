"""Runs the sections of a plan, for each kind of features with its own detector."""

from collections.abc import Sequence
from dataclasses import replace

from markovface.core.domain import FeatureKind, Progress, quietly
from markovface.core.settings import Settings
from markovface.pipeline.engine import build_engine, model_store
from markovface.research.evaluation.experiment import Bench
from markovface.research.evaluation.face_set import FaceSet
from markovface.research.evaluation.identity import Identity, evaluate_identity
from markovface.research.evaluation.plan import IDENTITY_SECTIONS, Plan, Section
from markovface.research.evaluation.pose import evaluate_pose
from markovface.research.evaluation.protocol.run import evaluate_protocol
from markovface.research.evaluation.results import Results
from markovface.research.evaluation.sweeps import evaluate_sweeps


def evaluate(
    faces: FaceSet, settings: Settings, kinds: Sequence[FeatureKind], plan: Plan, progress: Progress = quietly
) -> Results:
    store = model_store(settings)
    benches = {kind: Bench(build_engine(store, settings, kind), plan.seed, _named(progress, kind)) for kind in kinds}
    first = benches[kinds[0]]
    results = Results(data_set=faces.name, seed=plan.seed, detector=first.detector)
    for kind, bench in benches.items():
        if faces.gallery and plan.sections & IDENTITY_SECTIONS:
            # Alignment does not depend on the features.
            sections = plan.sections if bench is first else plan.sections - {Section.ALIGNMENT}
            identity = evaluate_identity(faces, bench, replace(plan, sections=sections))
            results.features[kind] = identity.results
            results.problems = list(dict.fromkeys([*results.problems, *identity.refusals, *identity.failures]))
            if bench is first:
                _count(results, faces, identity)
        if Section.SWEEPS in plan.sections and (sweeps := evaluate_sweeps(faces.posed, bench.engine, bench.progress)):
            results.sweeps[kind] = sweeps
    if Section.POSE in plan.sections and faces.posed:
        results.pose = evaluate_pose(faces.posed, first.engine.finder, store, progress)
    if Section.PROTOCOL in plan.sections:
        results.protocol = evaluate_protocol(faces, plan.seed, progress)
    return results


def _named(progress: Progress, kind: FeatureKind) -> Progress:
    return lambda items, description: progress(items, f"{kind}: {description}")


def _count(results: Results, faces: FaceSet, identity: Identity) -> None:
    results.persons, results.gallery_photos = len(identity.persons), len(faces.gallery)
    results.probes = sum(row.person in identity.persons for row in faces.probes)
    results.stranger_photos = len(faces.probes) - results.probes
    results.refused_photos, results.detection_failures = len(identity.refusals), len(identity.failures)
    results.alignment = identity.alignment
