"""One face, followed through a video."""

from dataclasses import dataclass, field

from markovface.core.arrays import Array
from markovface.core.domain import StoredFace
from markovface.pipeline.engine import Engine
from markovface.pipeline.fitting import SURE, Face
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.stored_face import cut_out
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.matching.pooling import pool
from markovface.vision.video.cuts import change

_KEY_FRAMES = 5
_FRONTAL = 35  # degrees of yaw within which a face is fit to be named or compared
_GOOD_UNIT = 48  # pixels between the eyes; a larger face is no easier to name
_BUST = Similarity(3, 7.5 + 6.5j), 16, 18  # a view of head and shoulders, three pixels a unit
_RECHECK_SECONDS = 1.0  # a face is compared with its track's at least this often
_JUMP = 6.0  # and whenever the bust changes by this much, in 8-bit colours
_ALIKE_RATE = 0.01  # the share of other people who may pass as the track's person in one comparison


@dataclass(frozen=True, slots=True)
class Moment:
    """Where a track's face was in one frame."""

    time: float
    box: Box
    yaw: float
    pitch: float
    jump: float  # how much the bust changed since the moment before


@dataclass(frozen=True, eq=False)
class KeyFrame:
    """One of a track's best views. They are chosen without the gallery, so choosing them favours no name."""

    time: float
    merit: float
    face: StoredFace
    observation: FaceObservation | None  # only of a near-frontal view


@dataclass(eq=False)
class Track:
    """A face's moments so far, and its best views. Use it from one thread."""

    place: Similarity
    moments: list[Moment] = field(default_factory=list)
    keys: list[KeyFrame] = field(default_factory=list)
    spare: KeyFrame | None = None  # a view that the features cannot take, while there is no other
    end: float = 0
    sure: bool = False  # whether the detector was sure of it in any frame
    _bust: Array | None = None
    _confirmed: int = 0  # moments up to the last face that was this person's
    _unlike: list[KeyFrame] = field(default_factory=list)  # the faces since then that were not

    def add(self, time: float, face: Face, engine: Engine) -> "Track | None":
        """Returns the track's first part, if somebody else turns out to have taken its place.

        That is a cut too gentle to see in the whole frame, or two people crossing. It takes two near-frontal faces
        in a row that do not pass as the person before.
        """
        pose = engine.observer.pose_of(face)
        bust = face.marks.frame.picture.colour_view(face.place.inverse.then(_BUST[0]), *_BUST[1:])
        jump = 0 if self._bust is None else change(self._bust, bust)
        self.moments.append(Moment(time, face.box, pose.yaw, pose.pitch or 0, jump))
        self.place, self._bust, self.sure = face.place, bust, self.sure or face.log_odds > 2 * SURE
        if not engine.observer.can_embed(face):
            if not (self.keys or self.spare):
                self.spare = KeyFrame(time, 0, cut_out(face.marks), None)
            return None
        frontal = abs(pose.yaw) <= _FRONTAL and not face.marks.partial
        merit = 10 * frontal + min(face.place.scale / _GOOD_UNIT, 1) + min(face.log_odds, 30) / 30 - abs(pose.yaw) / 30
        wanted = len(self.keys) < _KEY_FRAMES or merit > self.keys[-1].merit
        if not (wanted or (frontal and self._is_doubtful(time))):
            return None
        observation = engine.observer.observe(face, pose) if frontal else None
        key = KeyFrame(time, merit, cut_out(face.marks), observation)
        if observation and not self._passes(observation, engine):
            self._unlike.append(key)
            return self._split() if len(self._unlike) > 1 else None
        if frontal:
            self._confirmed, self._unlike = len(self.moments), []
        self.keys = sorted([*self.keys, key], key=lambda k: -k.merit)[:_KEY_FRAMES]
        return None

    @property
    def best(self) -> KeyFrame:
        """The view that stands for the track."""
        views = self.keys or [*filter(None, [self.spare])]
        return max(views, key=lambda key: (key.observation.quality.score if key.observation else -1, key.merit))

    def finish(self) -> list["Track"]:
        """A last face that did not pass gets no benefit of the doubt."""
        return [self._split(), self] if self._unlike else [self]

    def _is_doubtful(self, time: float) -> bool:
        since = self.moments[self._confirmed :]
        return bool(self._unlike) or time - since[0].time >= _RECHECK_SECONDS or any(m.jump > _JUMP for m in since)

    def _passes(self, face: FaceObservation, engine: Engine) -> bool:
        known = [key.observation.features for key in self.keys if key.observation and key.observation.features]
        if not (known and face.features):
            return True
        person = pool(known, pooled=engine.learner.pooled)
        return engine.recognizer.decision.stranger_rate(face.features, person) <= _ALIKE_RATE

    def _split(self) -> "Track":
        """At the largest jump between the last face that passed and the first that did not."""
        between = [i for i in range(self._confirmed, len(self.moments)) if self.moments[i].time <= self._unlike[0].time]
        index = max(between, key=lambda i: self.moments[i].jump)
        time = self.moments[index].time
        keys = [key for key in self.keys if key.time < time]
        first = Track(self.place, self.moments[:index], keys, self.spare, time, self.sure)
        self.moments, self.keys, self._unlike = self.moments[index:], self._unlike, []
        self.keys.sort(key=lambda key: -key.merit)
        self._confirmed = len(self.moments)
        return first
