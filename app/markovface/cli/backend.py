"""What the commands need of the service, whether it runs in this process or on a server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from markovface.api import face_schemas, person_schemas
from markovface.api.video_schemas import Event, Track
from markovface.cli.console import progress
from markovface.cli.remote import connect
from markovface.core.domain import Select, Upload
from markovface.core.settings import load_settings
from markovface.pipeline.recognizer import Query
from markovface.services.enrollment import Request
from markovface.services.faces import Photo
from markovface.services.wiring import Services, open_services


class Backend(Protocol):
    def enroll(
        self, name: str, photos: Sequence[Upload], landmarks: Sequence[Upload], select: Select, *, force: bool
    ) -> person_schemas.EnrollReply: ...

    def recognize(self, photo: Upload, top_k: int) -> face_schemas.RecognizeReply: ...

    def index(self, video: Path, fps: float) -> Iterator[Event]: ...


class Local:
    def __init__(self, services: Services) -> None:
        self._services = services

    def enroll(
        self, name: str, photos: Sequence[Upload], landmarks: Sequence[Upload], select: Select, *, force: bool
    ) -> person_schemas.EnrollReply:
        request = Request(photos, name, landmarks=landmarks, force=force, select=select)
        return person_schemas.EnrollReply.of(self._services.enrollment.enroll(request))

    def recognize(self, photo: Upload, top_k: int) -> face_schemas.RecognizeReply:
        return face_schemas.RecognizeReply.of(self._services.recognition.recognize(Photo(photo), Query(top_k=top_k)))

    def index(self, video: Path, fps: float) -> Iterator[Event]:
        with video.open("rb") as file:
            for step in self._services.indexing.index(file, str(video), fps):
                yield from (Event(type="track", track=Track.of(track)) for track in step.tracks)
                yield Event(type="progress", time=step.time, duration=step.duration)
        yield Event(type="done", duration=step.time)


@contextmanager
def open_backend(url: str | None, key: str | None) -> Iterator[Backend]:
    if url:
        with connect(url, key) as remote:
            yield remote
    else:
        with open_services(load_settings(), progress) as services:
            yield Local(services)
