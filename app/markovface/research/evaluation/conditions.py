"""Recognition from poor photos. Each photo is degraded, found and observed once for each condition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from markovface.research.datasets import Row
from markovface.research.evaluation.experiment import Bench, Experiment, Probe, Search
from markovface.research.evaluation.face_set import FaceSet
from markovface.research.evaluation.photos import PhotoReader
from markovface.research.evaluation.plan import Plan, Section
from markovface.research.evaluation.results import PoorCase
from markovface.research.evaluation.second_look import SecondLookSteps, named_by_step
from markovface.research.evaluation.subjects import Gallery, drawn, enroll
from markovface.research.evaluation.whole_gallery import WholeGallery
from markovface.vision.imaging.degradation import Degradation

CONDITIONS = {name: Degradation((name,), 0.5) for name in ("small", "blur", "motion", "night", "mask", "sunglasses")}
_CLEAN_PERSONS = 9  # beside the one who is enrolled from poor photos
_STRANGER_SEARCHES = 3  # for each photo


@dataclass(frozen=True)
class PoorSearches:
    """The searches of one case in one condition."""

    condition: str
    poor: PoorCase
    searches: Sequence[Search]


class OnePoorPerson(Experiment[str, Search]):
    """Each poor photo plays a stranger, in random galleries where one person of ten was enrolled from such photos."""

    def __init__(self, clean: Gallery, poor: Gallery) -> None:
        super().__init__()
        self._clean, self._poor = clean, poor

    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterator[tuple[str, Search]]:
        for poor in drawn(self._poor.others(probe.person), _STRANGER_SEARCHES, rng):
            clean = [subject for subject in self._clean.others(probe.person) if subject.name != poor.name]
            yield poor.name, probe.search(Gallery([poor, *drawn(clean, _CLEAN_PERSONS, rng)]))


def search_poor_photos(
    faces: FaceSet, clean: Gallery, reader: PhotoReader, bench: Bench, plan: Plan
) -> Iterator[PoorSearches]:
    """`reader` must have read the gallery and the probes clean."""
    rows, mates = _probes(faces, clean, plan), clean.subjects.keys()
    stand_ins = not faces.has_strangers
    for name, degradation in CONDITIONS.items():
        read = partial(reader.poor, degradation)
        cases: dict[PoorCase, Experiment[str, Search]] = {}
        if Section.POOR_PROBES in plan.sections:
            cases["probes"] = WholeGallery(clean, mates, stand_ins=stand_ins)
        if Section.POOR_GALLERY in plan.sections:
            photos = [row for row in faces.gallery if row.person in mates]
            poor, _ = enroll(photos, read, bench.engine, bench.progress, f"Enrolling ({name})")
            cases["both"] = WholeGallery(poor, mates, stand_ins=stand_ins)
            cases["one of ten"] = OnePoorPerson(clean, poor)
        bench.run(list(cases.values()), rows, read, f"Searching ({name})")
        for case, experiment in cases.items():
            yield PoorSearches(name, case, [search for found in experiment.tally.values() for search in found])


def ablate_second_look(
    faces: FaceSet, clean: Gallery, reader: PhotoReader, bench: Bench, plan: Plan
) -> dict[str, dict[str, float]]:
    """See `named_by_step`. `reader` must have read the probes clean."""
    look = bench.engine.recognizer.second_look
    steps = {name: SecondLookSteps(clean, look) for name in CONDITIONS} if look else {}
    for name, experiment in steps.items():
        bench.run(
            [experiment], _probes(faces, clean, plan), partial(reader.poor, CONDITIONS[name]), f"Ablating ({name})"
        )
    return named_by_step(steps)


def _probes(faces: FaceSet, clean: Gallery, plan: Plan) -> list[Row]:
    """All those of enrolled persons, and as many of strangers as the plan allows."""
    strangers = [row for row in faces.probes if row.person not in clean.subjects]
    chosen = np.random.default_rng(plan.seed).permutation(len(strangers))[: plan.poor_strangers]
    return [row for row in faces.probes if row.person in clean.subjects] + [strangers[i] for i in chosen]
