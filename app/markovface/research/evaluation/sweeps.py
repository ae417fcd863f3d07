"""Tracking and naming in videos that are assembled from photos of a turning head."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.domain import DEFAULT_FPS, Progress
from markovface.core.errors import InputError
from markovface.core.parallel import each
from markovface.pipeline.engine import Engine
from markovface.pipeline.tracker import Tracker
from markovface.pipeline.voting import vote
from markovface.research.datasets import Row, indices_by
from markovface.research.evaluation.face_set import GALLERY_PHOTOS
from markovface.research.evaluation.photos import PhotoReader
from markovface.research.evaluation.results import SweepResults
from markovface.research.evaluation.subjects import Gallery, enroll
from markovface.vision.video.decode import VideoFrame
from markovface.vision.video.smoothing import smoothed, steadied

_LARGEST_STEP = 30  # degrees of yaw from one photo to the next
_LEAST_TURN = 90  # degrees from the first photo to the last
_THUMBNAIL = 48, 27  # pixels, as the video decoder makes them

Sweep = Sequence[Row]


@dataclass(frozen=True)
class _Outcome:
    one_track: bool
    named_rightly: bool
    named_wrongly: bool
    yaw_errors: Sequence[tuple[float, float]]  # for each frame of the longest track: smoothed, and not


def sweeps_in(rows: Sequence[Row]) -> Iterator[Sweep]:
    """Runs of consecutive rows in which one person's head turns steadily one way."""

    def direction(pair: tuple[Row, Row]) -> float:
        step = (pair[1].yaw or 0) - (pair[0].yaw or 0)
        return float(np.sign(step)) if pair[0].person == pair[1].person and abs(step) <= _LARGEST_STEP else 0

    for turning, steps in itertools.groupby(itertools.pairwise(rows), direction):
        pairs = list(steps)
        sweep = [pairs[0][0], *(row for _, row in pairs)]
        if turning and abs((sweep[-1].yaw or 0) - (sweep[0].yaw or 0)) >= _LEAST_TURN:
            yield sweep


def evaluate_sweeps(rows: Sequence[Row], engine: Engine, progress: Progress) -> SweepResults | None:
    """The first half of a person's sweeps enrolls them, with the most frontal photo of each. The rest are played."""
    sweeps, photos, played = list(sweeps_in(rows)), [], []
    for indices in indices_by(sweep[0].person for sweep in sweeps).values():
        if half := len(indices) // 2:
            photos += [min(sweeps[i], key=lambda row: abs(row.yaw or 0)) for i in indices[:half][:GALLERY_PHOTOS]]
            played += [sweeps[i] for i in indices[half:]]
    if not played:
        return None
    gallery, _ = enroll(photos, PhotoReader(engine.finder).clean, engine, progress, "Enrolling")
    outcomes = each(lambda sweep: _play(sweep, gallery, engine), played, progress, "Playing sweeps")
    errors = [pair for outcome in outcomes for pair in outcome.yaw_errors]
    smooth, single = np.mean(errors, axis=0).round(1).tolist() if errors else (None, None)
    return SweepResults(
        sweeps=len(outcomes),
        one_track=sum(outcome.one_track for outcome in outcomes),
        named_rightly=sum(outcome.named_rightly for outcome in outcomes),
        named_wrongly=sum(outcome.named_wrongly for outcome in outcomes),
        yaw_error=smooth,
        frame_yaw_error=single,
    )


def _play(sweep: Sweep, gallery: Gallery, engine: Engine) -> _Outcome:
    tracker, tracks = Tracker(engine), []
    for number, row in enumerate(sweep):
        try:
            picture = row.load()
            thumbnail = picture.region(0, 0, picture.width, picture.height, _THUMBNAIL)
            tracks += tracker.step(VideoFrame(number / DEFAULT_FPS, (number + 1) / DEFAULT_FPS, thumbnail, picture))
        except InputError:  # a dropped frame
            continue
    tracks += tracker.finish()
    matches = (vote(track.keys, engine, gallery.index, gallery.model_of).match for track in tracks)
    names, person = {match.entry.id for match in matches if match}, sweep[0].person
    moments = max((track.moments for track in tracks), key=len, default=[])
    truths = [sweep[round(moment.time * DEFAULT_FPS)].yaw or 0 for moment in moments]
    yaws = steadied(smoothed([moment.yaw for moment in moments])) if moments else []
    errors = [(abs(yaw - true), abs(m.yaw - true)) for yaw, m, true in zip(yaws, moments, truths, strict=True)]
    return _Outcome(len(tracks) == 1 and len(moments) == len(sweep), names == {person}, bool(names - {person}), errors)
