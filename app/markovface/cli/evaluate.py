"""`markovface evaluate`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from markovface.cli.console import output, progress
from markovface.core.domain import FeatureKind
from markovface.core.errors import InputError
from markovface.core.settings import Settings
from markovface.research.evaluation.face_set import load_face_set
from markovface.research.evaluation.plan import CONDITION_SECTIONS, USUAL_SECTIONS, Plan, Section
from markovface.research.evaluation.protocol.persons import NEEDS
from markovface.research.evaluation.report import write_report
from markovface.research.evaluation.results import Results
from markovface.research.evaluation.run import evaluate
from markovface.services.wiring import configure_libraries
from markovface.vision.models import LINEAR


def plan_of(only: Sequence[str], seed: int, poor_strangers: int | None, *, conditions: bool) -> Plan:
    if unknown := [name for name in only if name not in list(Section)]:
        raise InputError("bad_section", f"--only takes {', '.join(Section)}; not {unknown[0]}.")
    sections = frozenset(map(Section, only)) or USUAL_SECTIONS
    return Plan(sections | CONDITION_SECTIONS if conditions else sections, seed, poor_strangers)


def run(settings: Settings, data_set: Path, folder: Path, features: Sequence[FeatureKind] | None, plan: Plan) -> None:
    faces = load_face_set(data_set)
    folder.mkdir(parents=True, exist_ok=True)
    configure_libraries()
    kinds = features or ([settings.features] if settings.features else list(LINEAR))
    results = evaluate(faces, settings, kinds, plan, progress)
    skipped = [f"`protocol` needs {NEEDS}."] if Section.PROTOCOL in plan.sections and not results.protocol else []
    if not (results.features or results.pose or results.sweeps or results.protocol):
        detail = " ".join(["It has no photos for the sections that were asked for.", *skipped])
        raise InputError("bad_data_set", detail, str(data_set))
    for line in (*_headlines(results), *(f"Skipped: {cause}" for cause in skipped)):
        output.print(line, soft_wrap=True)
    output.print(f"The report is {write_report(results, folder)}", soft_wrap=True)


def _headlines(results: Results) -> Iterator[str]:
    for kind, features in results.features.items():
        if (whole := features.all_photos) and whole.fnir:
            yield f"{kind}: rank-1 {whole.rank_1}% of {whole.fnir.searches} probes, {whole.named:.1f}% named rightly"
        if whole and whole.fpir:
            yield f"{kind}: {whole.fpir.events} of {whole.fpir.searches} strangers named"
    for row in results.pose[:1]:
        yield f"pose: {row.within_one}% of {row.photos} photos within one step, yaw error {row.yaw_error}°"
    for kind, sweeps in results.sweeps.items():
        yield f"{kind}: {sweeps.named_rightly} of {sweeps.sweeps} sweeps named rightly"
    for fit in results.protocol.alignment if results.protocol else ():
        if fit.model == "D-ASM-S":
            source = "their photos alone" if fit.kind == "alone" else "their photos and a prior"
            yield f"protocol: a person's D-ASM from {source} has {fit.ratios['AllErr'].value:.2f} of GP-ASM's error"
