"""Runs every experiment, one probe at a time, so that memory does not grow with the photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import FeatureKind, Progress
from markovface.core.errors import InputError
from markovface.core.parallel import each
from markovface.pipeline.finder import FaceFinder
from markovface.pipeline.gallery import Entry, Gallery
from markovface.pipeline.recognizer import PersonModel, Recognizer
from markovface.research.datasets import Row, indices_by
from markovface.research.evaluation import alignment_errors, open_set, ranks
from markovface.research.evaluation.face_set import FaceSet
from markovface.research.evaluation.results import FeatureResults, Results
from markovface.research.evaluation.subjects import enroll, read
from markovface.research.evaluation.texture import TextureModel

_TEXTURE_FACES = 200  # as in the paper


@dataclass(frozen=True, eq=False)
class _Outcome:
    problem: str | None
    alignment: Array | None
    ranks: Mapping[FeatureKind, dict[str, float]]  # empty for a stranger
    searches: Mapping[FeatureKind, Sequence[open_set.Search]]


def evaluate(
    faces: FaceSet, finder: FaceFinder, recognizers: Mapping[FeatureKind, Recognizer], seed: int, progress: Progress
) -> Results:
    persons = {p: [faces.gallery[i] for i in rows] for p, rows in indices_by(r.person for r in faces.gallery).items()}
    enrolled = each(lambda rows: enroll(rows, finder, recognizers), list(persons.values()), progress, "Enrolling")
    subjects = {person: subject for person, (subject, _) in zip(persons, enrolled, strict=True) if subject}
    refusals = [problem for _, problems in enrolled for problem in problems]
    if not any(row.person in subjects for row in faces.probes):
        raise InputError("bad_data_set", f"No person with probes could be enrolled. {' '.join(refusals[:1])}")

    galleries = {kind: Gallery(subject.entries[kind] for subject in subjects.values()) for kind in recognizers}
    strangers = sum(row.person not in subjects for row in faces.probes)
    sizes = open_set.gallery_sizes(len(subjects), strangers=any(row.person not in persons for row in faces.probes))
    texture, first = _texture_model(faces, finder), next(iter(recognizers.values()))

    def model_of(entry: Entry) -> PersonModel:
        return subjects[entry.id].model

    def measure(numbered: tuple[int, Row]) -> _Outcome:
        probe = read(numbered[1], finder)

        def rng() -> np.random.Generator:
            """The same random galleries for every kind of feature."""
            return np.random.default_rng([seed, numbered[0]])

        return _Outcome(
            probe.problem,
            alignment_errors.alignment_errors(probe, subjects, first.prior, texture, rng()) if texture else None,
            {
                k: ranks.ranks(probe, r, galleries[k], model_of)
                for k, r in recognizers.items()
                if probe.person in subjects
            },
            {
                k: [*open_set.searches(probe, r, galleries[k].entries, model_of, sizes, rng())]
                for k, r in recognizers.items()
            },
        )

    outcomes = each(measure, list(enumerate(faces.probes)), progress, "Searching")
    errors = [outcome.alignment for outcome in outcomes if outcome.alignment is not None]
    failures = [outcome.problem for outcome in outcomes if outcome.problem]
    return Results(
        data_set=faces.name,
        seed=seed,
        persons=len(subjects),
        gallery_photos=len(faces.gallery),
        refused_photos=len(refusals),
        probes=len(faces.probes) - strangers,
        stranger_photos=strangers,
        detection_failures=len(failures),
        alignment=alignment_errors.table(errors) if errors else None,
        features={kind: _feature_results(outcomes, kind, r, sizes) for kind, r in recognizers.items()},
        problems=refusals + failures,
    )


def _texture_model(faces: FaceSet, finder: FaceFinder) -> TextureModel | None:
    """From labelled faces of other persons if the set has them, or else from the gallery's."""
    rows = [row for row in faces.others if row.labels is not None] or faces.gallery
    chosen = [rows[i] for i in np.unique(np.linspace(0, len(rows) - 1, _TEXTURE_FACES).astype(int))]
    labelled = [face for face in each(lambda row: read(row, finder).manual, chosen) if face]
    return TextureModel(finder.general.mean, labelled) if len(labelled) > 1 else None


def _feature_results(
    outcomes: Sequence[_Outcome], kind: FeatureKind, recognizer: Recognizer, sizes: Sequence[int]
) -> FeatureResults:
    ranked = [outcome.ranks[kind] for outcome in outcomes if outcome.ranks]
    searches = [search for outcome in outcomes for search in outcome.searches[kind]]
    methods = [method for method in (*ranks.CURVES, ranks.MANUAL) if any(method in probe for probe in ranked)]
    return FeatureResults(
        false_match_rate=100 * recognizer.false_match_rate,
        rank_curves={method: ranks.curve(ranked, method) for method in methods},
        ablation={method: ranks.curve(ranked, method)[0] for method in ranks.ABLATION},
        open_set=[open_set.summary(searches, mode, size) for size in sizes for mode in open_set.modes(recognizer)],
        reliability=list(open_set.reliability(searches)),
    )
