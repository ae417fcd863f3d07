"""Follows a camera. It is a client: the product only ever gets single frames."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import cv2

from markovface.api.schemas.faces import RecognizeReply
from markovface.core.arrays import Array
from markovface.core.errors import InputError, UnavailableError
from markovface.core.limits import MAX_VISIT_SECONDS
from markovface.library.events import VisitEvent, WatchOptions
from markovface.library.visits import Change, Look, Visit, Visits
from markovface.vision.video.address import Address
from markovface.vision.video.camera import Camera, CameraFrame

_JPEG_QUALITY = 92
_WAIT_SECONDS = 0.1  # for a frame, before the clock is looked at
_MOST_UNKEPT = 50  # visits that wait for the server to come back

_log = logging.getLogger("markovface.watch")


@dataclass(frozen=True, eq=False)
class _Still:
    """The frame of a visit's best view."""

    look: Look
    jpeg: bytes


class Watch:
    """Iterate over it, once, for the events. It ends with a file, or once any thread has called `stop`."""

    def __init__(
        self, recognize: Callable[..., RecognizeReply], address: Address, options: WatchOptions, *, is_remote: bool
    ) -> None:
        self.source = options.source or address.label
        self.frames = 0  # that have been looked at
        self._recognize = partial(
            recognize, top_k=1, min_face=options.min_face, false_match_rate=options.false_match_rate
        )
        self._address, self._options, self._is_remote = address, options, is_remote
        self._stopped, self._visits, self._stills = threading.Event(), Visits(options.patience), dict[Visit, _Still]()
        self._unkept = deque[Callable[[], RecognizeReply]](maxlen=_MOST_UNKEPT)
        self._zero: float | None = None  # the time of a file's start
        self._trouble: str | None = None
        self._model = ""

    def stop(self) -> None:
        """Whoever is still there then leaves."""
        self._stopped.set()

    def __iter__(self) -> Iterator[VisitEvent]:
        due = -math.inf
        with Camera(self._address) as camera:
            while not self._stopped.wait(max(due - time.monotonic(), 0)):
                try:
                    frame = camera.newest(_WAIT_SECONDS)
                except EOFError:
                    break
                except InputError:  # the file is damaged
                    yield from self._events(self._visits.finish())
                    raise
                if frame:
                    due = max(due + 1 / self._options.fps, time.monotonic() + 0.5 / self._options.fps)
                changes = self._look(frame) if frame else self._visits.tick(time.monotonic())
                yield from self._events(changes)
        yield from self._events(self._visits.finish())
        self._keep_waiting()
        if self._unkept:
            _log.warning("Visits that could not be kept: %d.", len(self._unkept))

    def _look(self, frame: CameraFrame) -> list[Change]:
        jpeg = _jpeg(frame.pixels) if self._is_remote else None
        if frame.position is not None and self._zero is None:
            self._zero = frame.time - frame.position
        try:
            reply = self._recognize(jpeg or frame.pixels, embedding=True)
        except (UnavailableError, InputError) as error:
            if error.code != self._trouble:
                _log.warning("Frames are being skipped. %s", error.cause)
            self._trouble = error.code
            return self._visits.tick(frame.time)
        self.frames, self._trouble = self.frames + 1, None
        changes = [] if reply.model == self._model else self._visits.finish()  # after a rebuild, no vector compares
        changes += self._visits.step(frame.time, reply.faces, reply.false_match_rate)
        self._model = reply.model
        if self._options.keep:
            for visit in (one for one in self._visits.open if one.best.time == frame.time):
                self._stills[visit] = _Still(visit.best, jpeg := jpeg or _jpeg(frame.pixels))
            self._keep_waiting()
        return changes

    def _events(self, changes: Sequence[Change]) -> Iterator[VisitEvent]:
        for kind, visit in changes:
            moment = visit.start if kind == "arrived" else visit.last.time
            yield VisitEvent(
                type=kind,
                visit_id=visit.id,
                source=self.source,
                time=_on_the_wall(moment),
                position=None if self._zero is None else round(moment - self._zero, 3),
                seconds=round(visit.last.time - visit.start, 3),
                match=visit.match,
                box=visit.last.face.box,
                sighting_id=self._keep(visit) if kind == "left" and visit in self._stills else None,
            )
        self._stills = {visit: self._stills[visit] for visit in self._visits.open if visit in self._stills}

    def _keep(self, visit: Visit) -> str | None:
        still, seconds = self._stills[visit], min(round(visit.last.time - visit.start, 3), MAX_VISIT_SECONDS)
        options = {"source": self.source, "seen_at": _on_the_wall(visit.start), "seconds": seconds}
        self._unkept.append(partial(self._recognize, still.jpeg, box=still.look.face.box, keep=True, **options))
        return None if self._trouble else self._keep_waiting()

    def _keep_waiting(self) -> str | None:
        """Returns the id of the last sighting, if all could be kept."""
        sighting_id = None
        while self._unkept:
            try:
                sighting_id = self._unkept[0]().faces[0].sighting_id
            except UnavailableError:
                return None
            except InputError as error:
                sighting_id = None
                _log.warning("A visit could not be kept. %s", error.cause)
            self._unkept.popleft()
        return sighting_id


def _on_the_wall(moment: float) -> datetime:
    """From `time.monotonic`, to the millisecond."""
    found = datetime.now(UTC) - timedelta(seconds=time.monotonic() - moment)
    return found.replace(microsecond=found.microsecond // 1000 * 1000)


def _jpeg(pixels: Array) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)[1].tobytes()
