"""The library's one class."""

import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import PureWindowsPath
from typing import Any, BinaryIO, Literal, Self, TypeVar

from pydantic import BaseModel, ValidationError

from markovface.api.schemas.faces import Box, DetectOptions, DetectReply, RecognizeReply, SearchOptions, VerifyReply
from markovface.api.schemas.info import Info
from markovface.api.schemas.persons import (
    Correction,
    EnrollReply,
    PageOptions,
    Person,
    PersonDetail,
    Rename,
    SampleDetail,
)
from markovface.api.schemas.videos import Event, VideoIndex, VideoOptions
from markovface.core.domain import DEFAULT_FPS, Mode, Select, Upload, clean_name
from markovface.core.errors import InputError, SetupError, TooLargeError, invalid_request
from markovface.core.limits import MAX_PHOTOS_PER_REQUEST
from markovface.library import inputs
from markovface.library.backend import Backend
from markovface.library.inputs import File, Landmarks, Photo, Points

M = TypeVar("M", bound=BaseModel)
BoxLike = Box | Iterable[float]
SelectLike = Select | Literal["only", "largest", "central"]
_PAGE_SIZE = 1000
_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


class _Selection(BaseModel):
    select: Select


class MarkovFace:
    """Face recognition on a local database, or on a server if `url` is given. Threads may share one.

    Both ways take the same arguments, return the REST API's replies as typed objects, and raise the same subclasses
    of `MarkovFaceError`. A photo is a path, the bytes of a file, an open file, a Pillow image or an RGB array.
    `min_face` is the height in pixels of the smallest face to seek.

    `settings` are those of the MARKOVFACE_* variables, which they override, as in `features="sface"`.
    """

    def __init__(
        self, *, data_dir: str | os.PathLike[str] | None = None, url: str | None = None, key: str | None = None,
        **settings: Any,
    ) -> None:  # fmt: skip
        self._resources = ExitStack()
        self.threads: int | None = None  # calls that can compute at a time in this process; None against a server
        settings |= {} if data_dir is None else {"data_dir": data_dir}
        if url is not None and settings:
            raise SetupError(
                "bad_setting", f"A server has its own settings, so `url` cannot go with `{min(settings)}`."
            )
        self._opened: Backend | None = self._local(settings) if url is None else self._remote(url, key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections to the database or the server."""
        self._opened = None
        self._resources.close()

    def info(self) -> Info:
        """The version, the features and the detector in use, and any notices."""
        return self._backend.info()

    def enroll(
        self,
        name: str | None,
        photos: "Photo | Iterable[Photo]",
        *,
        person_id: str | None = None,
        landmarks: "File | Iterable[Landmarks | None]" = (),
        select: SelectLike = Select.ONLY,
        force: bool = False,
        min_face: int | None = None,
    ) -> EnrollReply:
        """Creates the person, or adds to the person of that name or `person_id`. It is all or nothing.

        `landmarks` has an item for each photo, or None. Files are paired with photos by their stems instead, as in the
        API. A photo that does not pass as the person raises `RefusedError`, unless you insist with `force`.
        """
        sources: list[Any] = [photos] if _is_one_photo(photos) else list(photos)  # type: ignore[arg-type]
        images = [inputs.photo(source, f"photo-{number}") for number, source in enumerate(sources, 1)]
        if not images:
            raise InputError("no_images", "Give at least one photo.")
        selection = _valid(_Selection, select=select).select
        name, person_id = None if name is None else clean_name(name), None if person_id is None else _id(person_id)
        marks: list[Any] = [landmarks] if inputs.is_one_file(landmarks) else list(landmarks)  # type: ignore[arg-type]
        if max(len(images), len(marks)) > MAX_PHOTOS_PER_REQUEST:  # a server cannot even parse a far longer form
            raise TooLargeError("too_many_photos", f"One call takes at most {MAX_PHOTOS_PER_REQUEST} photos.")
        files, options = _label_files(images, marks), _valid(DetectOptions, min_face=min_face)
        return self._backend.enroll(images, files, name, person_id, selection, options, force=bool(force))

    def recognize(
        self,
        photo: Photo,
        *,
        top_k: int = 5,
        mode: Mode | Literal["mixture", "paper", "bottom_up"] = Mode.MIXTURE,
        shortlist: int | Literal["auto", "all"] = "auto",
        explain: bool = False,
        box: BoxLike | None = None,
        landmarks: "Landmarks | None" = None,
        min_face: int | None = None,
    ) -> RecognizeReply:
        """Every face, largest first. Act on each one's `match`: it is None for a stranger, and `reason` says why."""
        options = _valid(
            SearchOptions, top_k=top_k, mode=mode, shortlist=str(shortlist), explain=explain, min_face=min_face
        )
        return self._backend.recognize(inputs.photo(photo), _box_text(box), _label_file(landmarks), options)

    def detect(
        self,
        photo: Photo,
        *,
        box: BoxLike | None = None,
        landmarks: "Landmarks | None" = None,
        min_face: int | None = None,
    ) -> DetectReply:
        """Every face's box, landmarks, pose and quality. Given some landmarks, it finds the others."""
        options = _valid(DetectOptions, min_face=min_face)
        return self._backend.detect(inputs.photo(photo), _box_text(box), _label_file(landmarks), options)

    def verify(
        self,
        photo: Photo,
        reference: "Photo | None" = None,
        *,
        person_id: str | None = None,
        box: BoxLike | None = None,
        select: SelectLike = Select.ONLY,
        min_face: int | None = None,
    ) -> VerifyReply:
        """Whether the face in `photo` is that in `reference`, or that of the person with `person_id`."""
        second = None if reference is None else inputs.photo(reference, "reference")
        selection = _valid(_Selection, select=select).select
        person_id = None if person_id is None else _id(person_id)
        options = _valid(DetectOptions, min_face=min_face)
        return self._backend.verify(inputs.photo(photo), _box_text(box), person_id, second, selection, options)

    def index_video(
        self, video: str | os.PathLike[str] | bytes | BinaryIO, *, fps: float = DEFAULT_FPS, min_face: int | None = None
    ) -> VideoIndex:
        """Who is on screen, when, and facing where. `fps` is how many frames a second are looked at."""
        return VideoIndex.of(self.video_events(video, fps=fps, min_face=min_face))

    def video_events(
        self, video: str | os.PathLike[str] | bytes | BinaryIO, *, fps: float = DEFAULT_FPS, min_face: int | None = None
    ) -> Iterator[Event]:
        """The same while it is worked out: `progress`, each `track` as soon as it has ended, and `done`."""
        options = _valid(VideoOptions, fps=fps, min_face=min_face)
        if isinstance(video, str | os.PathLike):
            name = inputs.printable(video)
            with inputs.opened(video, name) as file:
                yield from self._backend.index(file, name, options)
        else:
            yield from self._backend.index(io.BytesIO(video) if isinstance(video, bytes) else video, "video", options)

    def persons(self, *, name: str = "", search: str = "") -> list[Person]:
        """Everybody, oldest first; or whoever has exactly this `name`, or `search` as a part of it in any case."""
        if any(unicodedata.category(character) == "Cs" for character in name + search):
            raise InputError("invalid_request", "A name cannot hold broken Unicode.")
        found, cursor = [], ""
        while True:
            options = _valid(PageOptions, limit=_PAGE_SIZE, cursor=cursor, name=name, search=search)
            page = self._backend.list_persons(options)
            found += page.items
            if not (cursor := page.next_cursor or ""):
                return found

    def person(self, person_id: str) -> PersonDetail:
        """With the list of their samples."""
        return self._backend.get_person(_id(person_id))

    def rename(self, person_id: str, name: str) -> Person:
        """Raises `ConflictError` if another person has that name."""
        return self._backend.rename_person(_id(person_id), Rename(name=clean_name(name)))

    def erase(self, person_id: str) -> None:
        """Erases the person and everything that is stored of them."""
        self._backend.erase_person(_id(person_id))

    def sample(self, person_id: str, sample_id: str) -> SampleDetail:
        """With the stored face and its landmarks."""
        return self._backend.get_sample(_id(person_id), _id(sample_id))

    def correct_sample(self, person_id: str, sample_id: str, points: Points) -> SampleDetail:
        """Replaces the labels by `points`, in the stored face's pixels. Constrained search finds the others."""
        return self._backend.correct_sample(
            _id(person_id), _id(sample_id), _valid(Correction, points=inputs.points(points))
        )

    def erase_sample(self, person_id: str, sample_id: str) -> None:
        """Erases the sample, and retrains the person without it."""
        self._backend.erase_sample(_id(person_id), _id(sample_id))

    @property
    def _backend(self) -> Backend:
        if (backend := self._opened) is None:
            raise SetupError("closed", "This MarkovFace has been closed.")
        return backend

    def _remote(self, url: str, key: str | None) -> Backend:
        from markovface.library.remote import Remote  # noqa: PLC0415

        return self._resources.enter_context(closing(Remote(url, key)))

    def _local(self, settings: dict[str, Any]) -> Backend:
        """The vision code is only loaded here."""
        from markovface.api.operations import Operations  # noqa: PLC0415
        from markovface.core.settings import load_settings  # noqa: PLC0415
        from markovface.services.wiring import open_services  # noqa: PLC0415

        if "data_dir" in settings:  # a folder that the program names outranks a database that the environment does
            settings = {"database_url": None} | settings
        services = self._resources.enter_context(open_services(load_settings(**settings)))
        self.threads = services.settings.threads
        return Operations(services)


def _valid(kind: type[M], **values: Any) -> M:
    try:
        return kind(**values)
    except ValidationError as error:
        raise invalid_request(error.errors()) from None


def _id(text: str) -> str:
    """Text that cannot be an id becomes an id that nobody has. In a URL, "", ".." or "a/b" would name another route."""
    return text if _ID.fullmatch(text) else "-"


def _is_one_photo(photos: object) -> bool:
    return inputs.is_one_file(photos) or not isinstance(photos, Iterable) or getattr(photos, "ndim", 4) < 4


def _box_text(box: BoxLike | None) -> str | None:
    return None if box is None else ",".join(map(str, vars(box).values() if isinstance(box, Box) else box))


def _label_file(landmarks: "Landmarks | None") -> Upload | None:
    return None if landmarks is None else inputs.landmarks(landmarks)


def _label_files(images: list[Upload], landmarks: "Sequence[Landmarks | None]") -> list[Upload]:
    """Points take the stem of the photo at their place. If another photo has that stem too, it is renamed."""
    stems = [PureWindowsPath(image.filename).stem for image in images]
    files = []
    for place, source in enumerate(landmarks):
        if source is None:
            continue
        if not inputs.has_name(source):
            if place >= len(images):
                raise InputError("bad_landmarks", "`landmarks` has more items than there are photos.")
            if sum(stem.casefold() == stems[place].casefold() for stem in stems) > 1:
                stems[place] += f"-{place + 1}"
                suffix = PureWindowsPath(images[place].filename).suffix
                images[place] = Upload(stems[place] + suffix, images[place].data)
        files.append(inputs.landmarks(source, stems[place] if place < len(stems) else "landmarks"))
    return files
