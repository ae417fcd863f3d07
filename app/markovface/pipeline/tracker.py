"""Frames in, finished tracks out."""

from markovface.core.timing import stage
from markovface.pipeline.engine import Engine
from markovface.pipeline.track import Track
from markovface.vision.imaging.picture import Picture
from markovface.vision.video.cuts import CutDetector
from markovface.vision.video.decode import VideoFrame
from markovface.vision.video.linking import link

_GAP = 1.0  # seconds that a face may be hidden
_LEAST_MOMENTS = 3  # for a track without one sure face


class Tracker:
    """Follows the faces of one video from frame to frame. Use it from one thread at a time."""

    def __init__(self, engine: Engine, min_face: int | None = None) -> None:
        self._engine, self._asked, self._cuts = engine, min_face, CutDetector()
        self.min_face: int | None = None  # the height of the smallest face that was sought in the last picture
        self.active: list[Track] = []
        self._visible: list[Track] = []  # those seen in the last sampled frame

    def step(self, frame: VideoFrame) -> list[Track]:
        """Returns the tracks that have ended."""
        for track in self._visible:
            track.end = frame.time
        ended = self.finish() if self._cuts.is_cut(frame.thumbnail) else []
        if frame.picture:
            lost = [track for track in self.active if frame.time - track.end > _GAP]
            self.active = [track for track in self.active if track not in lost]
            ended += _closed(lost) + self._look(frame.time, frame.picture)
        for track in self._visible:
            track.end = frame.until
        return ended

    def finish(self) -> list[Track]:
        ended, self.active, self._visible = self.active, [], []
        return _closed(ended)

    def _look(self, time: float, picture: Picture) -> list[Track]:
        self.min_face = round(self._engine.finder.min_face_height(picture, self._asked))
        faces = self._engine.finder.find(picture, [track.place for track in self._visible], self._asked)
        links = link([(t.place, time - t.moments[-1].time) for t in self.active], [face.place for face in faces])
        self._visible = [self.active[links[i]] if i in links else Track(face.place) for i, face in enumerate(faces)]
        self.active += [track for i, track in enumerate(self._visible) if i not in links]
        with stage("track"):
            parts = [track.add(time, face, self._engine) for track, face in zip(self._visible, faces, strict=True)]
        return [part for part in parts if part]


def _closed(tracks: list[Track]) -> list[Track]:
    return [part for track in tracks if track.sure or len(track.moments) >= _LEAST_MOMENTS for part in track.finish()]
