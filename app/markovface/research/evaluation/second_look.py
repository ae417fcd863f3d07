"""What each part of `sface`'s second look adds, on poor probes against the clean gallery."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.pipeline.index import Entry
from markovface.pipeline.learning import PersonModel
from markovface.pipeline.search import Query, search
from markovface.pipeline.second_look import UNLEARNED, SecondLook, Trouble
from markovface.research.evaluation.experiment import Experiment, Probe
from markovface.research.evaluation.subjects import Gallery
from markovface.vision.asm.general import Alignment
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.imaging.frame import Frame
from markovface.vision.markov.judge import Fit
from markovface.vision.matching.records import FaceFeatures

STRANGERS_NAMED = 0.003  # each step gets the threshold that lets this share through, over all conditions


@dataclass(frozen=True)
class Outcome:
    """One search, by its leader."""

    mated: bool
    right: bool
    significance: float


class _Unaligned(SecondLook):
    """Keeps the first alignment."""

    mirrored = (False, True)

    def _start(self, face: Alignment, features: FaceFeatures) -> Alignment:
        return face

    def _alignments(self, model: ActiveShapeModel, start: Alignment) -> list[Array]:
        return [start.shape] * len(self.mirrored)

    def _likeness(self, frame: Frame, fits: Sequence[Fit]) -> Array:
        return np.zeros(2)


class _MirrorAlone(_Unaligned):
    def _sharpened(self, frame: Frame, trouble: Trouble) -> Frame:
        return frame


class SecondLookSteps(Experiment[str, Outcome]):
    """Its cases are the steps, each of which adds one part to the one before."""

    def __init__(self, gallery: Gallery, whole: SecondLook) -> None:
        super().__init__()
        self._gallery, self._whole = gallery, whole
        plain = replace(whole, fusions=UNLEARNED)
        parts = {field.name: getattr(plain, field.name) for field in fields(plain)}
        # Any signature will do, since `plain` does not ask the judge.
        nobody = PersonModel(whole.prior.train(whole.prior.no_sums()), np.ones(whole.judge.metric.basis.shape[1]))
        without_limit = [replace(fusion, weights=fusion.weights * [1, 0, 1, 1]) for fusion in whole.fusions]

        def nobodys(_: Entry) -> PersonModel:
            return nobody

        self._steps = {
            "The mirror image": (_MirrorAlone(**parts), gallery.model_of),
            "Deblurring": (_Unaligned(**parts), gallery.model_of),
            "Three alignments, by a shape model of nobody": (plain, nobodys),
            "The same by the person's D-ASM": (plain, gallery.model_of),
            "The judge of its fit, in a learned fusion": (replace(whole, fusions=without_limit), gallery.model_of),
            "π, which completes `mixture`": (whole, gallery.model_of),
        }

    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterator[tuple[str, Outcome]]:
        mated, face = probe.person in self._gallery.subjects, probe.reading.face
        if not (face and probe.observation and probe.observation.features):
            yield from ((step, Outcome(mated, False, -np.inf)) for step in ("`bottom_up`", *self._steps))
            return
        shortlist = search(probe.observation.features, self._gallery.index, self._whole.scorer, Query())

        def outcome(scores: Array) -> Outcome:
            right = shortlist.entries[int(scores.argmax())].id == probe.person
            return Outcome(mated, right, float(self._whole.scorer.significance(scores, shortlist.size).max()))

        yield "`bottom_up`", outcome(shortlist.scores.values)
        for step, (look, model_of) in self._steps.items():
            found = look.rerank(face.marks, shortlist, model_of, Query())
            yield step, outcome(found.scores if found else shortlist.scores.values)


def named_by_step(conditions: Mapping[str, SecondLookSteps]) -> dict[str, dict[str, float]]:
    """The percentage named rightly, by step and condition. Nothing, unless there are both strangers and others."""
    results = {}
    for step in next(iter(conditions.values())).tally if conditions else ():
        outcomes = {name: experiment.tally[step] for name, experiment in conditions.items()}
        strangers = sorted((o.significance for own in outcomes.values() for o in own if not o.mated), reverse=True)
        mates = {name: [o for o in own if o.mated] for name, own in outcomes.items()}
        if strangers and all(mates.values()):
            least = strangers[int(STRANGERS_NAMED * len(strangers))]
            named = {name: np.mean([o.right and o.significance > least for o in own]) for name, own in mates.items()}
            results[step] = {name: round(100 * float(share), 1) for name, share in named.items()}
    return results
