"""Who is on screen in a video, when, and facing where. Nothing of the video is kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from markovface.pipeline.recognizer import Candidate, Query
from markovface.pipeline.stored_face import restore
from markovface.pipeline.track import KeyFrame, Track
from markovface.pipeline.tracker import Tracker
from markovface.services.registry import Registry, Snapshot
from markovface.vision.geometry.box import Box
from markovface.vision.pose.estimator import orientation_of
from markovface.vision.video.decode import open_video
from markovface.vision.video.smoothing import Segment, segments, smoothed, steadied

_FRAMES_A_STEP = 10
_SHARES = (3, 1, 1)  # of the false match rate, for a track's best frames. A plain majority named a sixth fewer tracks


@dataclass(frozen=True, slots=True)
class TrackFrame:
    time: float
    box: Box
    yaw: float
    orientation: int


@dataclass(frozen=True)
class IndexedTrack:
    match: Candidate | None
    start: float
    end: float
    frames: Sequence[TrackFrame]
    segments: Sequence[Segment]


@dataclass(frozen=True)
class Step:
    time: float
    duration: float | None  # as the file declares it
    tracks: Sequence[IndexedTrack]  # those that ended in this step


@dataclass(frozen=True)
class Indexing:
    registry: Registry

    def index(self, file: BinaryIO, filename: str, fps: float) -> Iterator[Step]:
        """Each step looks at one picture at most, so a caller can let other work go between them."""
        tracker, namer = Tracker(self.registry.snapshot().engine), _Namer(self.registry)
        with open_video(file, filename) as video:
            until = 0.0
            for count, frame in enumerate(video.frames(fps)):
                ended, until = tracker.step(frame), frame.until
                if ended or frame.picture or count % _FRAMES_A_STEP == 0:
                    yield Step(frame.time, video.duration, namer.named(ended, tracker.active))
            yield Step(until, until, namer.named(tracker.finish(), []))


class _Namer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._given: list[IndexedTrack] = []  # the named tracks that an unfinished one may overlap
        self._verdicts: dict[Track, tuple[list[KeyFrame], Candidate | None]] = {}

    def named(self, ended: Sequence[Track], active: Sequence[Track]) -> list[IndexedTrack]:
        """Of two faces that are on screen together, only the surer can be a person."""
        done = []
        for index, track in enumerate(ended):
            match, times = self._match(track), {moment.time for moment in track.moments}
            if match and self._is_taken(match, times, [*ended[index + 1 :], *active]):
                match = None
            done.append(_indexed(track, match))
            self._given += done[-1:] if match else []
            del self._verdicts[track]
        since = min((track.moments[0].time for track in active), default=float("inf"))
        self._given = [track for track in self._given if track.end > since]
        return done

    def _is_taken(self, match: Candidate, times: set[float], unfinished: Sequence[Track]) -> bool:
        given = (track.match for track in self._given if any(frame.time in times for frame in track.frames))
        rivals = (self._match(track) for track in unfinished if any(moment.time in times for moment in track.moments))
        surer = (rival for rival in rivals if rival and rival.confidence > match.confidence)
        return any(other and other.entry.id == match.entry.id for others in (given, surer) for other in others)

    def _match(self, track: Track) -> Candidate | None:
        if track not in self._verdicts or self._verdicts[track][0] != track.keys:
            self._verdicts[track] = track.keys, self._registry.with_snapshot(lambda now: _vote(track.keys, now))
        return self._verdicts[track][1]


def _vote(keys: Sequence[KeyFrame], now: Snapshot) -> Candidate | None:
    """The person whom a key frame matches, and whom most of them rank first.

    The frames share the false match rate out among themselves, so it holds for the track however alike they are.
    """
    keys = ([key for key in keys if key.vector is not None] or keys)[: len(_SHARES)]
    recognizer, found = now.engine.recognizer, []
    for key, share in zip(keys, _SHARES, strict=False):
        strict = replace(recognizer, false_match_rate=recognizer.false_match_rate * share / sum(_SHARES[: len(keys)]))
        found.append(strict.identify(restore(key.face, strict.general), now.gallery, now.model_of, Query(top_k=1)))
    matches = [one.candidates[0] for one in found if one.accepted]
    if len({match.entry for match in matches}) != 1:
        return None
    agreeing = sum(one.candidates[0].entry is matches[0].entry for one in found)
    return max(matches, key=lambda match: match.confidence) if 2 * agreeing > len(found) else None


def _indexed(track: Track, match: Candidate | None) -> IndexedTrack:
    yaws = steadied(smoothed([moment.yaw for moment in track.moments]))
    frames = [TrackFrame(m.time, m.box, yaw, orientation_of(yaw)) for m, yaw in zip(track.moments, yaws, strict=True)]
    parts = segments([frame.time for frame in frames], [frame.orientation for frame in frames], track.end)
    return IndexedTrack(match, frames[0].time, track.end, frames, parts)
