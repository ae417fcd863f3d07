"""Trains the protocol's models, tests each group, and sums up."""

from collections.abc import Iterator, Sequence

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import Progress, quietly
from markovface.research.evaluation.alignment_errors import COLUMNS
from markovface.research.evaluation.face_set import GALLERY_PHOTOS, FaceSet
from markovface.research.evaluation.protocol.models import Aligners
from markovface.research.evaluation.protocol.persons import Photos, can_train, cast_of
from markovface.research.evaluation.protocol.results import (
    AlignmentRow,
    CurvePoint,
    Estimate,
    ProtocolResults,
    RankRow,
    Source,
)
from markovface.research.evaluation.protocol.trial import GENERAL_ERRORS, GENERAL_RANK, Outcome, Point, Trial
from markovface.research.evaluation.rates import rate, ratio_interval

_SIZES = (3, 6, 13, 26, 52, 104, 208)  # persons behind GP-ASM. The last bounds time and memory


def evaluate_protocol(faces: FaceSet, seed: int, progress: Progress = quietly) -> ProtocolResults | None:
    """None if the set has too few labelled persons. No trained model is read, but for OpenCV's cascade."""
    rng = np.random.default_rng(seed)
    if not (cast := cast_of(faces, rng)):
        return None
    *group_rngs, outside_rng = rng.spawn(3)  # so that the groups' figures do not depend on the `train` persons
    lessons = list(_outside_lessons(cast.outsiders, len(cast.groups[0]), outside_rng))
    outside = {point: Aligners.train(own, outside_rng) for point, own in progress(lessons, "Training GP-ASMs")}
    outcomes: list[Outcome] = []
    for group, teachers, own_rng in zip(cast.groups, cast.groups[::-1], group_rngs, strict=True):
        trial = Trial(group, teachers, own_rng, progress)
        *fewer, everyone = _sizes(len(teachers))
        curve: dict[Point, Aligners] = {
            ("other group", size): Aligners.train([member.gallery for member in teachers[:size]], own_rng)
            for size in fewer
        }
        outcomes += trial.run({**curve, ("other group", everyone): trial.aligners, **outside}, progress)
    return ProtocolResults(
        groups=[sorted(member.gallery[0].row.person for member in group) for group in cast.groups],
        probes=len(outcomes),
        undetected=sum(not outcome.detected for outcome in outcomes),
        alignment=list(_alignment(outcomes)),
        ranks=list(_ranks(outcomes)),
        curve=list(_curve(outcomes)),
        problems=cast.problems,
    )


def _sizes(available: int) -> list[int]:
    """Those of _SIZES that there are persons for, and then all of the persons."""
    return sorted({min(size, available) for size in _SIZES}) if available >= _SIZES[0] else []


def _outside_lessons(
    outsiders: Sequence[Photos], group_size: int, rng: np.random.Generator
) -> Iterator[tuple[Point, list[Photos]]]:
    """Each person's first five photos continue the other group's curve, since a gallery is chosen like that.

    Five at random make a second curve. They show the prior more of how one person varies.
    """

    def drawn(own: Photos) -> Photos:
        some = [own[i] for i in rng.permutation(len(own))[:GALLERY_PHOTOS]]
        return some if can_train(some) else own[:GALLERY_PHOTOS]

    sizes = _sizes(len(outsiders))
    series: list[tuple[Source, list[Photos], list[int]]] = [
        ("train, first photos", [own[:GALLERY_PHOTOS] for own in outsiders], [n for n in sizes if n > group_size])
    ]
    if any(len(own) > GALLERY_PHOTOS for own in outsiders):
        series.append(("train, random photos", [drawn(own) for own in outsiders], sizes))
    return (((source, size), persons[:size]) for source, persons, own_sizes in series for size in own_sizes)


def _alignment(outcomes: Sequence[Outcome]) -> Iterator[AlignmentRow]:
    general = np.array([outcome.errors[GENERAL_ERRORS] for outcome in outcomes]).T
    for model, kind in outcomes[0].errors:
        own = np.array([outcome.errors[model, kind] for outcome in outcomes]).T
        yield AlignmentRow(
            model=model,
            kind=kind,
            errors={name: _estimate(outcomes, own[index]) for index, name in enumerate(COLUMNS)},
            ratios={name: _estimate(outcomes, own[index], general[index]) for index, name in enumerate(COLUMNS)},
        )


def _ranks(outcomes: Sequence[Outcome]) -> Iterator[RankRow]:
    general = np.array([outcome.right[GENERAL_RANK] for outcome in outcomes], float)
    for method, kind in outcomes[0].right:
        trials = [(outcome.person, outcome.right[method, kind]) for outcome in outcomes]
        if found := rate(trials):
            gain = _estimate(outcomes, 100 * (np.array([right for _, right in trials]) - general))
            rank_1 = Estimate(value=found.percent, low=found.low, high=found.high)
            yield RankRow(method=method, kind=kind, rank_1=rank_1, gain=gain)


def _curve(outcomes: Sequence[Outcome]) -> Iterator[CurvePoint]:
    alone = np.array([outcome.errors["D-ASM-S", "alone"][0] for outcome in outcomes])
    for source, persons in outcomes[0].curve:
        general, personal = np.array([outcome.curve[source, persons] for outcome in outcomes]).T
        yield CurvePoint(
            persons=persons,
            source=source,
            general=_estimate(outcomes, general),
            personal=_estimate(outcomes, personal),
            ratio=_estimate(outcomes, personal, general),
            alone_ratio=_estimate(outcomes, alone, general),
        )


def _estimate(outcomes: Sequence[Outcome], values: Array, reference: Array | None = None) -> Estimate:
    """The mean of a value for each probe, or its ratio to the mean of `reference`."""
    below = np.ones(len(values)) if reference is None else reference
    interval = ratio_interval([outcome.person for outcome in outcomes], values, below)
    value, low, high = (round(float(x), 3) for x in (values.sum() / below.sum(), *interval))
    return Estimate(value=value, low=low, high=high)
