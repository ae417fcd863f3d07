"""The experiments on a gallery and its probes, with one kind of features."""

from dataclasses import dataclass
from typing import Any

from markovface.core.errors import InputError
from markovface.research.datasets import Row
from markovface.research.evaluation.alignment_errors import AlignmentErrors, texture_model
from markovface.research.evaluation.conditions import ablate_second_look, search_poor_photos
from markovface.research.evaluation.enrollment_checks import EnrollmentChecks
from markovface.research.evaluation.experiment import Bench, Experiment
from markovface.research.evaluation.face_set import FaceSet
from markovface.research.evaluation.fixed import FixedGalleries
from markovface.research.evaluation.groups import GroupGalleries
from markovface.research.evaluation.open_set import RandomGalleries
from markovface.research.evaluation.photos import PhotoReader
from markovface.research.evaluation.plan import CONDITION_SECTIONS, Plan, Section
from markovface.research.evaluation.quality import rejection
from markovface.research.evaluation.ranks import Ranks
from markovface.research.evaluation.rates import errors
from markovface.research.evaluation.results import ConditionErrors, FeatureResults
from markovface.research.evaluation.subjects import Gallery, Subject, enroll
from markovface.research.evaluation.whole_gallery import WholeGallery


@dataclass(frozen=True)
class Identity:
    """The results, and what became of the photos."""

    results: FeatureResults
    alignment: dict[str, dict[str, float | None]] | None
    persons: frozenset[str]  # who could be enrolled
    refusals: list[str]  # of gallery photos
    failures: list[str]  # of probes


def evaluate_identity(faces: FaceSet, bench: Bench, plan: Plan) -> Identity:
    engine, sections, reader = bench.engine, plan.sections, PhotoReader(bench.engine.finder, plan.seed)
    gallery, refusals = enroll(faces.gallery, reader.clean, engine, bench.progress, "Enrolling")
    mates, stand_ins = gallery.subjects.keys(), not faces.has_strangers
    if not mates or (faces.has_mates and not any(row.person in mates for row in faces.probes)):
        whom = "with probes " if faces.has_mates else ""
        raise InputError("bad_data_set", f"No person {whom}could be enrolled. {' '.join(refusals[:1])}")

    whole = WholeGallery(gallery, mates, stand_ins=stand_ins)
    one_photo = WholeGallery(_first_photos(gallery, bench), mates, stand_ins=stand_ins)
    sizes, fixed, ranks = RandomGalleries(gallery, stand_ins=stand_ins), FixedGalleries(gallery), Ranks(gallery)
    extras = _enrolled_strangers(faces, reader, bench) if Section.GROUPS in sections else []
    groups = GroupGalleries([*gallery.subjects.values(), *extras])
    checks = EnrollmentChecks(gallery, engine.membership)
    alignment = AlignmentErrors(gallery, texture_model(faces, engine.finder) if Section.ALIGNMENT in sections else None)
    experiments: dict[Section, Experiment[Any, Any]] = {
        Section.SIZES: sizes,
        Section.FIXED: fixed,
        Section.GROUPS: groups,
        Section.ONE_PHOTO: one_photo,
        Section.ENROLLMENT: checks,
        Section.RANKS: ranks,
        Section.ALIGNMENT: alignment,
    }
    chosen = [experiment for section, experiment in experiments.items() if section in sections]
    failures = bench.run([whole, *chosen], faces.probes, reader.clean, "Searching")
    poor = list(search_poor_photos(faces, gallery, reader, bench, plan)) if sections & CONDITION_SECTIONS else []

    results = FeatureResults(
        false_match_rate=100 * engine.recognizer.decision.false_match_rate,
        detector=bench.detector,
        rank_curves=ranks.curves(),
        ablation=ranks.ablation(),
        open_set=sizes.results(),
        reliability=list(sizes.reliability()),
        fixed=fixed.results(),
        groups=groups.results(whole) if Section.GROUPS in sections else [],
        all_photos=whole.results(),
        one_photo=one_photo.results(),
        enrollment=checks.results(),
        conditions=[ConditionErrors(condition=c.condition, poor=c.poor, **errors(c.searches)) for c in poor],
        second_look=ablate_second_look(faces, gallery, reader, bench, plan) if Section.SECOND_LOOK in sections else {},
        quality=rejection(whole.searches, [case.searches for case in poor if case.poor == "probes"]),
    )
    return Identity(results, alignment.results(), frozenset(mates), refusals, failures)


def _first_photos(gallery: Gallery, bench: Bench) -> Gallery:
    return Gallery(
        Subject.learn(s.name, s.samples[:1], s.groups, bench.engine.learner) for s in gallery.subjects.values()
    )


def _enrolled_strangers(faces: FaceSet, reader: PhotoReader, bench: Bench) -> list[Subject]:
    """A set that only has strangers to search is about false matches, and these give each group many more pairs."""
    firsts: dict[str, Row] = {}
    for row in () if faces.has_mates else faces.probes:
        if row.group and row.role == "stranger":
            firsts.setdefault(row.person, row)
    strangers, _ = enroll(list(firsts.values()), reader.clean, bench.engine, bench.progress, "Enrolling strangers")
    return list(strangers.subjects.values())
