"""The `progress` lines of a video's stream."""

import base64
import math
import time

from markovface.api.schemas.videos import Event
from markovface.services.indexing import Step
from markovface.vision.imaging.preview import preview

_SECONDS = 0.25  # of work between two lines
_STILL_SIDE = 640  # pixels
_STILL_SECONDS = 0.5  # of the video between two stills, at least
_STILLS = 600  # about the most of one video


class Progress:
    """Says which steps of one video get a line."""

    def __init__(self, *, stills: bool) -> None:
        self._reported, self._next_still = -math.inf, 0.0 if stills else math.inf

    def of(self, step: Step) -> list[Event]:
        picture = step.picture if step.time >= self._next_still else None
        if not picture and time.monotonic() < self._reported + _SECONDS:
            return []
        event = Event(type="progress", time=round(step.time, 3), duration=step.duration)
        if picture:
            self._next_still = step.time + max(_STILL_SECONDS, (step.duration or 3 * step.time) / _STILLS)
            event.still = base64.b64encode(preview(picture, _STILL_SIDE)).decode()
            event.size = picture.width, picture.height
        self._reported = time.monotonic()
        return [event]
