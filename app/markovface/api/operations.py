"""The operations within a collection, in the API's own terms. A route calls one, and so does the library in process."""

import hashlib
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import partial
from typing import BinaryIO, Literal, NamedTuple, TypeVar

from markovface.api import replies
from markovface.api.photos import box_of, photo_of
from markovface.api.progress import Progress
from markovface.api.schemas import faces, persons
from markovface.api.schemas.info import Info, Notice
from markovface.api.schemas.videos import Event, VideoOptions
from markovface.core.domain import CollectionRef, Details, Mode, PersonOrder, Select, Upload
from markovface.core.errors import InputError
from markovface.core.limits import YEARS
from markovface.core.names import clean_source, parse_metadata
from markovface.core.resources import release
from markovface.pipeline.search import Query
from markovface.services.enrollment import Check, Examined, Request
from markovface.services.keeping import Keeping, KeepRequest
from markovface.services.wiring import Scope, Services
from markovface.storage.persons import Listing, Position
from markovface.vision.imaging.decode import decode, taken_at
from markovface.vision.imaging.preview import preview

K = TypeVar("K", bound=faces.KeepOptions)


class Turn(NamedTuple):
    """One step of indexing a video."""

    events: list[Event]
    writes_next: bool = False  # the next step may wait for the database, and hardly computes


@dataclass(frozen=True)
class Operations:
    """Each takes what a request holds, calls one service, and returns the body of the reply. All block."""

    services: Services
    collection: CollectionRef
    may_erase: bool = True  # whether a new version of a file replaces the sightings of the last

    def info(self, *, confined: bool = False) -> Info:
        """A caller who is `confined` to the collection is not told what goes on in others."""
        found = self.services.describe(self.collection, confined=confined)
        notices = [Notice(code=code, detail=detail) for code, detail in found.notices.items()]
        return Info(
            version=release(),
            features=found.features,
            detector=found.detector,
            collection=found.collection,
            notices=notices,
        )

    def look(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.SearchOptions
    ) -> tuple[faces.RecognizeReply, Callable[[], None] | None]:
        """The first half of `recognize`, which computes. With `keep` also the second, which writes and adds the ids."""
        text, scope = options.shortlist, self._within(options.false_match_rate)
        states: int | Literal["auto", "all"] = "auto" if text == "auto" else "all" if text == "all" else int(text)
        options = _dated(options, lambda: taken_at(image.data))
        keeping = self._keeping(scope, options, options.seconds, lambda: hashlib.sha256(image.data).hexdigest())
        photo, query = (
            photo_of(image, box, landmarks, options),
            Query(options.mode, states, options.top_k, explain=options.explain),
        )
        found = scope.recognition.recognize(photo, query, keeping.of_photo() if keeping else None)
        reply = replies.recognition(found, options)

        def keep(keeping: Keeping) -> None:
            for face, sighting_id in zip(reply.faces, keeping.store(found.seen), strict=True):
                face.sighting_id = sighting_id

        return reply, partial(keep, keeping) if keeping and (found.seen or options.stamp) else None

    def recognize(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.SearchOptions
    ) -> faces.RecognizeReply:
        reply, keep = self.look(image, box, landmarks, options)
        if keep:
            keep()
        return reply

    def detect(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.DetectOptions
    ) -> faces.DetectReply:
        return replies.detection(self._within().recognition.detect(photo_of(image, box, landmarks, options)), options)

    def verify(
        self, image: Upload, box: str | None, person_id: str | None, reference: Upload | None, select: Select,
        options: faces.MatchOptions,
    ) -> faces.VerifyReply:  # fmt: skip
        if (person_id is None) == (reference is None):
            raise InputError("person_or_reference", "Send either `person_id` or a second photo in `reference`.")
        against = photo_of(reference, None, None, options) if reference else str(person_id)
        photo = photo_of(image, box, None, options)
        return replies.verification(self._within(options.false_match_rate).recognition.verify(photo, against, select))

    def preview(self, image: Upload, size: int) -> bytes:
        return preview(decode(image.data, image.filename), size)

    def index_steps(self, video: BinaryIO, filename: str, options: VideoOptions) -> Generator[Turn]:
        """The events of each short step of the work. Most steps have none."""
        from markovface.vision.video.decode import recorded_at, video_digest  # noqa: PLC0415 - FFmpeg is slow to load

        progress, scope = Progress(stills=options.stills), self._within(options.false_match_rate)
        options = _dated(options, lambda: recorded_at(video, filename))
        keeping = self._keeping(scope, options, None, lambda: video_digest(video, filename))
        occasion = keeping.of_track if keeping else None
        for step in scope.indexing.index(video, filename, options.fps, options.min_face, occasion):
            ids: Sequence[str | None] = [None] * len(step.tracks)
            if keeping and step.tracks:
                yield Turn([], writes_next=True)
                ids = keeping.store([track.seen for track in step.tracks if track.seen], is_last=False)
            events = [Event(type="track", track=replies.track(*pair)) for pair in zip(step.tracks, ids, strict=True)]
            yield Turn(events + progress.of(step))
        if keeping:
            yield Turn([], writes_next=True)
            keeping.store([])
        yield Turn(
            [Event(type="done", duration=round(step.time, 3), min_face=step.min_face, skipped_frames=step.skipped)]
        )

    def index(self, video: BinaryIO, filename: str, options: VideoOptions) -> Iterator[Event]:
        for turn in self.index_steps(video, filename, options):
            yield from turn.events

    def examine(
        self,
        images: Sequence[Upload],
        landmarks: Sequence[Upload],
        form: persons.EnrollFields,
        options: faces.SeekOptions,
    ) -> Examined:
        """The first half of `enroll`, which computes."""
        check = Check.NONE if form.force else Check.STRICT
        metadata = None if form.metadata is None else parse_metadata(form.metadata)
        request = Request(
            images, form.name, form.person_id, landmarks, check, form.select, options.min_face, form.external_id,
            metadata, box_of(form.box) if form.box else None,
        )  # fmt: skip
        return self._within().enrollment.examine(request)

    def store(self, examined: Examined) -> persons.EnrollReply:
        """The second half, which may have to wait for other writers."""
        return replies.enrollment(self._within().enrollment.store(examined))

    def enroll(
        self,
        images: Sequence[Upload],
        landmarks: Sequence[Upload],
        form: persons.EnrollFields,
        options: faces.SeekOptions,
    ) -> persons.EnrollReply:
        return self.store(self.examine(images, landmarks, form, options))

    def create_person(self, body: persons.NewPerson) -> persons.Person:
        return replies.person(self._within().persons.create(Details(body.name, body.external_id, body.metadata or {})))

    def list_persons(self, options: persons.PageOptions) -> persons.PersonPage:
        listing = Listing(options.sort, options.name or None, options.external_id, options.search or None)
        page = self._within().persons.page(listing, _position(options.cursor), options.limit)
        cursor = page.next_after and _cursor(page.next_after, options.sort)
        return persons.PersonPage(items=[*map(replies.person, page.items)], total=page.total, next_cursor=cursor)

    def get_person(self, person_id: str) -> persons.PersonDetail:
        person, samples = self._within().persons.show(person_id)
        return persons.PersonDetail.model_validate(vars(person) | {"samples": [*map(replies.sample, samples)]})

    def update_person(self, person_id: str, body: persons.PersonChange) -> persons.Person:
        given = {"name": body.name or "", "external_id": body.external_id, "metadata": body.metadata or {}}
        changes = {field: given[field] for field in body.model_fields_set}
        return replies.person(self._within().persons.describe(person_id, changes))

    def merge_persons(self, person_id: str, body: persons.Merge) -> persons.Person:
        return replies.person(self._within().persons.merge(body.person_id, person_id))

    def erase_person(self, person_id: str) -> bool:
        """This and other erasures return whether the last byte is gone."""
        return self._within().persons.erase(person_id)

    def get_sample(self, person_id: str, sample_id: str) -> persons.SampleDetail:
        return replies.sample_detail(self._within().persons.sample(person_id, sample_id))

    def correct_sample(self, person_id: str, sample_id: str, body: persons.Correction) -> persons.SampleDetail:
        return replies.sample_detail(self._within().persons.correct(person_id, sample_id, body.points))

    def erase_sample(self, person_id: str, sample_id: str) -> bool:
        return self._within().persons.erase_sample(person_id, sample_id)

    def _keeping(
        self, scope: Scope, options: faces.KeepOptions, seconds: float | None, digest: Callable[[], str]
    ) -> Keeping | None:
        if not options.keep:
            return None
        if options.source is None:
            raise InputError("bad_source", "`keep` needs `source`: your own text, such as a path or a camera.")
        is_usual = options.false_match_rate is None and getattr(options, "mode", Mode.MIXTURE) is Mode.MIXTURE
        source = clean_source(options.source)
        request = KeepRequest(source, options.seen_at, seconds, options.stamp, self.may_erase, is_usual)
        return scope.sightings.keeping(request, digest())

    def _within(self, false_match_rate: float | None = None) -> Scope:
        return self.services.within(self.collection, false_match_rate)


def _dated(options: K, own_time: Callable[[], datetime | None]) -> K:
    """With the file's own time as `seen_at`, if that was asked for and it has one."""
    if options.file_clock is None or (time := own_time()) is None or not YEARS[0] < time.year < YEARS[-1]:
        return options
    zone = time.tzinfo or timezone(timedelta(minutes=options.file_clock))
    return options.model_copy(update={"seen_at": time.replace(tzinfo=zone).astimezone(UTC)})


def _cursor(position: Position, order: PersonOrder) -> str:
    """It holds a name only if the list is sorted by them."""
    return f"{position.key}.{position.folded_name.encode().hex()}" if order is PersonOrder.NAME else str(position.key)


def _position(cursor: str) -> Position | None:
    key, _, name = cursor.partition(".")
    return Position(int(key), bytes.fromhex(name).decode(errors="replace").replace("\0", "")) if key else None
