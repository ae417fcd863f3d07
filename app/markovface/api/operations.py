"""The product's operations in the API's own terms. A route calls one, and so does the library in process."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, Literal

from markovface.api import replies
from markovface.api.schemas import faces, persons
from markovface.api.schemas.info import Info, Notice
from markovface.api.schemas.videos import Event, VideoOptions
from markovface.core.domain import Select, Upload
from markovface.core.errors import InputError
from markovface.core.resources import release
from markovface.pipeline.search import Query
from markovface.services.enrollment import Check, Examined, Request
from markovface.services.faces import Photo
from markovface.services.wiring import Services
from markovface.vision.geometry.box import Box
from markovface.vision.labels.pairing import single

_PROGRESS_SECONDS = 0.25


@dataclass(frozen=True)
class Operations:
    """Each takes what a request holds, calls one service, and returns the body of the reply. All block."""

    services: Services

    def info(self) -> Info:
        found = self.services.describe()
        notices = [Notice(code=code, detail=detail) for code, detail in found.notices.items()]
        return Info(version=release(), features=found.features, detector=found.detector, notices=notices)

    def recognize(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.SearchOptions
    ) -> faces.RecognizeReply:
        text = options.shortlist
        states: int | Literal["auto", "all"] = "auto" if text == "auto" else "all" if text == "all" else int(text)
        scene = self.services.recognition.recognize(
            _photo(image, box, landmarks, options), Query(options.mode, states, options.top_k)
        )
        return replies.recognition(scene, explain=options.explain)

    def detect(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.DetectOptions
    ) -> faces.DetectReply:
        return replies.detection(self.services.recognition.detect(_photo(image, box, landmarks, options)))

    def verify(
        self, image: Upload, box: str | None, person_id: str | None, reference: Upload | None, select: Select,
        options: faces.DetectOptions,
    ) -> faces.VerifyReply:  # fmt: skip
        if (person_id is None) == (reference is None):
            raise InputError("person_or_reference", "Send either `person_id` or a second photo in `reference`.")
        against = _photo(reference, None, None, options) if reference else str(person_id)
        photo = _photo(image, box, None, options)
        return replies.verification(self.services.recognition.verify(photo, against, select))

    def index_steps(self, video: BinaryIO, filename: str, options: VideoOptions) -> Iterator[list[Event]]:
        """The events of each short step of the work. Most steps have none."""
        reported = -math.inf
        for step in self.services.indexing.index(video, filename, options.fps, options.min_face):
            events = [Event(type="track", track=replies.track(track)) for track in step.tracks]
            if time.monotonic() > reported + _PROGRESS_SECONDS:
                reported = time.monotonic()
                events.append(Event(type="progress", time=round(step.time, 3), duration=step.duration))
            yield events
        yield [Event(type="done", duration=round(step.time, 3), min_face=step.min_face)]

    def index(self, video: BinaryIO, filename: str, options: VideoOptions) -> Iterator[Event]:
        for events in self.index_steps(video, filename, options):
            yield from events

    def examine(
        self, images: Sequence[Upload], landmarks: Sequence[Upload], name: str | None, person_id: str | None,
        select: Select, options: faces.DetectOptions, *, force: bool,
    ) -> Examined:  # fmt: skip
        """The first half of `enroll`, which computes."""
        check = Check.NONE if force else Check.STRICT
        request = Request(images, name, person_id, landmarks, check, select, options.min_face)
        return self.services.enrollment.examine(request)

    def store(self, examined: Examined) -> persons.EnrollReply:
        """The second half, which may have to wait for other writers."""
        return replies.enrollment(self.services.enrollment.store(examined))

    def enroll(
        self, images: Sequence[Upload], landmarks: Sequence[Upload], name: str | None, person_id: str | None,
        select: Select, options: faces.DetectOptions, *, force: bool,
    ) -> persons.EnrollReply:  # fmt: skip
        return self.store(self.examine(images, landmarks, name, person_id, select, options, force=force))

    def list_persons(self, options: persons.PageOptions) -> persons.PersonPage:
        after = int(options.cursor or 0)
        page = self.services.persons.page(after, options.limit, options.name or None, options.search or None)
        items = [replies.person(person) for person in page.items]
        return persons.PersonPage(items=items, total=page.total, next_cursor=str(page.next_after or "") or None)

    def get_person(self, person_id: str) -> persons.PersonDetail:
        person, samples = self.services.persons.show(person_id)
        listed = [replies.sample(sample) for sample in samples]
        return persons.PersonDetail(id=person.id, name=person.name, created_at=person.created_at, samples=listed)

    def rename_person(self, person_id: str, body: persons.Rename) -> persons.Person:
        return replies.person(self.services.persons.rename(person_id, body.name))

    def erase_person(self, person_id: str) -> None:
        self.services.persons.erase(person_id)

    def get_sample(self, person_id: str, sample_id: str) -> persons.SampleDetail:
        return replies.sample_detail(self.services.persons.sample(person_id, sample_id))

    def correct_sample(self, person_id: str, sample_id: str, body: persons.Correction) -> persons.SampleDetail:
        return replies.sample_detail(self.services.persons.correct(person_id, sample_id, body.points))

    def erase_sample(self, person_id: str, sample_id: str) -> None:
        self.services.persons.erase_sample(person_id, sample_id)


def _photo(image: Upload, box: str | None, landmarks: Upload | None, options: faces.DetectOptions) -> Photo:
    labels = single(image.filename, landmarks) if landmarks else None
    return Photo(image, labels, _box(box) if box else None, options.min_face)


def _box(text: str) -> Box:
    try:
        values = [float(part) for part in text.strip("[]() ").split(",")]
    except ValueError:
        values = []
    if len(values) != 4 or not all(map(math.isfinite, values)):
        raise InputError("bad_box", "`box` is four numbers: x,y,width,height.")
    return Box(*values)
