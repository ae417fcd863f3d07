"""Who is on screen in a video, when, and facing where. Nothing is stored here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from markovface.core.domain import Reason
from markovface.pipeline.recognizer import Candidate
from markovface.pipeline.sighting import Capture, Occasion
from markovface.pipeline.track import KeyFrame, Track
from markovface.pipeline.voting import Vote, vote
from markovface.services.gallery import Gallery, Snapshot
from markovface.services.keeping import Seen
from markovface.vision.geometry.box import Box
from markovface.vision.imaging.picture import Picture
from markovface.vision.pose.estimator import orientation_of
from markovface.vision.video.smoothing import Segment, segments, smoothed, steadied

OccasionOf = Callable[[float, float], Occasion]  # from a track's start and end
_FRAMES_A_STEP = 10


@dataclass(frozen=True, slots=True)
class TrackFrame:
    """A track's face in one frame, with its yaw and pitch smoothed over the track."""

    time: float
    box: Box
    yaw: float
    orientation: int
    pitch: float


@dataclass(frozen=True)
class IndexedTrack:
    """A track that has ended, with its name or the reason why it has none."""

    match: Candidate | None
    reason: Reason | None
    start: float
    end: float
    frames: Sequence[TrackFrame]
    segments: Sequence[Segment]
    seen: Seen | None = None  # if it is to be kept


@dataclass(frozen=True)
class Step:
    """How far indexing has come."""

    time: float
    duration: float | None  # as the file declares it
    tracks: Sequence[IndexedTrack]  # those that ended in this step
    min_face: int | None
    skipped: int = 0  # damaged frames, in the last step
    picture: Picture | None = None  # the one that this step looked at


@dataclass(frozen=True)
class Indexing:
    """Indexes videos, a small step at a time. Threads may share one."""

    gallery: Gallery

    def index(
        self, file: BinaryIO, filename: str, fps: float, min_face: int | None = None, occasion: OccasionOf | None = None
    ) -> Iterator[Step]:
        """Each step looks at one picture at most, so a caller can let other work go between them.

        With `occasion`, each track also has what would be kept of it.
        """
        from markovface.pipeline.tracker import Tracker  # noqa: PLC0415 - FFmpeg and these take 0.3 s to load
        from markovface.vision.video.decode import open_video  # noqa: PLC0415

        now = self.gallery.snapshot()
        tracker, namer = Tracker(now.engine, min_face), _Namer(self.gallery.pinned(now.status), now.tag, occasion)
        with open_video(file, filename) as video:
            until = 0.0
            for count, frame in enumerate(video.frames(fps)):
                ended, until = tracker.step(frame), frame.until
                if ended or frame.picture or count % _FRAMES_A_STEP == 0:
                    tracks = namer.named(ended, tracker.active)
                    yield Step(frame.time, video.duration, tracks, tracker.min_face, picture=frame.picture)
            yield Step(until, until, namer.named(tracker.finish(), []), tracker.min_face, video.skipped)


class _Namer:
    """Names the tracks of one video, so that nobody is on screen twice at once."""

    def __init__(self, gallery: Gallery, tag: str, occasion: OccasionOf | None) -> None:
        """`tag` is that of the models that observe the tracks."""
        self._gallery, self._tag, self._occasion = gallery, tag, occasion
        self._given: list[IndexedTrack] = []  # the named tracks that an unfinished one may overlap
        self._votes: dict[Track, tuple[Sequence[KeyFrame], Snapshot, Vote]] = {}

    def named(self, ended: Sequence[Track], active: Sequence[Track]) -> list[IndexedTrack]:
        """Of two faces that are on screen together, only the surer can be a person."""
        done = []
        for index, track in enumerate(ended):
            found, times = self._vote(track), {moment.time for moment in track.moments}
            if found.match and self._is_taken(found.match, times, [*ended[index + 1 :], *active]):
                found = Vote(None, Reason.MATCHED_ELSEWHERE)
            seen = self._occasion and self._seen(track, found, self._occasion(track.moments[0].time, track.end))
            done.append(replace(_indexed(track, found), seen=seen))
            self._given += done[-1:] if found.match else []
            del self._votes[track]
        since = min((track.moments[0].time for track in active), default=float("inf"))
        self._given = [track for track in self._given if track.end > since]
        return done

    def _is_taken(self, match: Candidate, times: set[float], unfinished: Sequence[Track]) -> bool:
        given = (track.match for track in self._given if any(frame.time in times for frame in track.frames))
        rivals = (self._vote(track).match for track in unfinished if any(m.time in times for m in track.moments))
        surer = (rival for rival in rivals if rival and rival.stranger_rate < match.stranger_rate)
        return any(other and other.entry.id == match.entry.id for others in (given, surer) for other in others)

    def _vote(self, track: Track) -> Vote:
        """It is counted again once the track's key frames or the gallery have changed."""

        def count(now: Snapshot) -> Vote:
            last = self._votes.get(track)
            if not last or (last[0], last[1].status) != (track.keys, now.status):
                found = vote(track.keys, now.engine, now.index, now.model_of, same_engine=now.tag == self._tag)
                self._votes[track] = track.keys, now, found
            return self._votes[track][2]

        return self._gallery.with_snapshot(count)

    def _seen(self, track: Track, found: Vote, occasion: Occasion) -> Seen:
        """Its best view, with the box of that frame."""
        key, now = track.best, self._votes[track][1]
        face = key.observation if key.observation and now.tag == self._tag else now.engine.observe_stored(key.face)
        box = min(track.moments, key=lambda moment: abs(moment.time - key.time)).box
        return Seen(Capture(occasion, key.face, replace(face, box=box)), found.match, found.reason, now.status)


def _indexed(track: Track, found: Vote) -> IndexedTrack:
    yaws = steadied(smoothed([moment.yaw for moment in track.moments]))
    pitches = smoothed([moment.pitch for moment in track.moments]).tolist()
    frames = [
        TrackFrame(m.time, m.box, yaw, orientation_of(yaw), pitch)
        for m, yaw, pitch in zip(track.moments, yaws, pitches, strict=True)
    ]
    parts = segments([frame.time for frame in frames], [frame.orientation for frame in frames], track.end)
    return IndexedTrack(found.match, found.reason, frames[0].time, track.end, frames, parts)
