"""The library's main class."""

import copy
import io
import os
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self

from markovface.api.schemas import faces
from markovface.api.schemas import persons as bodies
from markovface.api.schemas.faces import DetectReply, RecognizeReply, VerifyReply
from markovface.api.schemas.info import Info
from markovface.api.schemas.persons import EnrollReply, Person, PersonDetail, SampleDetail
from markovface.api.schemas.videos import Event, VideoIndex, VideoOptions
from markovface.core.domain import DEFAULT_FPS, DEFAULT_PATIENCE, Details, Metadata, Mode, PersonOrder, Select
from markovface.core.errors import InputError, TooLargeError
from markovface.core.limits import MAX_PHOTOS_PER_REQUEST
from markovface.core.names import (
    clean_collection_name,
    clean_details,
    clean_external_id,
    clean_metadata,
    clean_name,
    clean_source,
    metadata_text,
)
from markovface.library import inputs
from markovface.library.administration import Collections, Keys
from markovface.library.archive import Groups, Sightings
from markovface.library.arguments import (
    UNCHANGED,
    BoxLike,
    SelectLike,
    all_pages,
    box_text,
    given,
    is_one_photo,
    keep_options,
    label_file,
    label_files,
    plain_id,
    selection,
    valid,
)
from markovface.library.backend import Backend
from markovface.library.connection import Connection
from markovface.library.events import WatchOptions
from markovface.library.inputs import File, Landmarks, Photo, Points

if TYPE_CHECKING:
    from markovface.library.watch import Watch


class MarkovFace:
    """Face recognition on a local database, or on a server if `url` is given. Threads may share one.

    Both ways take the same arguments, return the REST API's replies as typed objects, and raise the same subclasses
    of `MarkovFaceError`. A photo is a path, the bytes of a file, an open file, a Pillow image or an RGB array.
    `min_face` is the height in pixels of the smallest face to seek. It and `false_match_rate` replace the collection's.

    It works within one `collection`: by default the key's own, or else `default`.
    `settings` are those of the MARKOVFACE_* variables, which they override, as in `features="sface"`.
    """

    def __init__(
        self, *, data_dir: str | os.PathLike[str] | None = None, url: str | None = None, key: str | None = None,
        collection: str | None = None, **settings: Any,
    ) -> None:  # fmt: skip
        self.collection = None if collection is None else clean_collection_name(collection)
        self._connection = Connection(url, key, settings | ({} if data_dir is None else {"data_dir": data_dir}))
        self.threads, self._is_hurried = self._connection.threads, False
        self.collections, self.keys = (
            Collections(self._connection.administration),
            Keys(self._connection.administration),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections to the database or the server."""
        self._connection.close()

    def within(self, collection: str) -> Self:
        """The same for another collection. The two share their models and connections, so closing one closes both."""
        other = copy.copy(self)
        other.collection = clean_collection_name(collection)
        return other

    @property
    def sightings(self) -> Sightings:
        return Sightings(partial(self._connection.archive, self.collection))

    @property
    def groups(self) -> Groups:
        return Groups(partial(self._connection.archive, self.collection))

    def info(self) -> Info:
        """The version, the features and the detector in use, and any notices."""
        return self._backend.info()

    def enroll(
        self,
        name: str | None,
        photos: "Photo | Iterable[Photo]",
        *,
        person_id: str | None = None,
        external_id: str | None = None,
        metadata: Metadata | None = None,
        box: BoxLike | None = None,
        landmarks: "File | Iterable[Landmarks | None]" = (),
        select: SelectLike = Select.ONLY,
        force: bool = False,
        min_face: int | None = None,
    ) -> EnrollReply:
        """Creates the person, or adds to the one with that `person_id`, `external_id` or else name. All or nothing.

        `landmarks` has an item for each photo, or None. Files are paired with photos by their stems instead, as in the
        API. A photo that does not pass as the person raises `RefusedError`, unless you insist with `force`.
        """
        sources: list[Any] = [photos] if is_one_photo(photos) else list(photos)  # type: ignore[arg-type]
        images = [inputs.photo(source, f"photo-{number}") for number, source in enumerate(sources, 1)]
        if not images:
            raise InputError("no_images", "Give at least one photo.")
        name, person_id = None if name is None else clean_name(name), None if person_id is None else plain_id(person_id)
        marks: list[Any] = [landmarks] if inputs.is_one_file(landmarks) else list(landmarks)  # type: ignore[arg-type]
        if max(len(images), len(marks)) > MAX_PHOTOS_PER_REQUEST:  # a server cannot even parse a far longer form
            raise TooLargeError("too_many_photos", f"One call takes at most {MAX_PHOTOS_PER_REQUEST} photos.")
        external_id = None if external_id is None else clean_external_id(external_id)
        text = None if metadata is None else metadata_text(clean_metadata(metadata))
        form = bodies.EnrollFields(name, person_id, external_id, text, box_text(box), selection(select), bool(force))
        return self._backend.enroll(
            images, label_files(images, marks), form, valid(faces.SeekOptions, min_face=min_face)
        )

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
        false_match_rate: float | None = None,
        embedding: bool = False,
        keep: bool = False,
        source: str | None = None,
        seen_at: datetime | None = None,
        stamp: str | None = None,
        seconds: float | None = None,
    ) -> RecognizeReply:
        """Every face, largest first. Act on each one's `match`: it is None for a stranger, and `reason` says why.

        With `keep`, each becomes one of the `sightings`, of that `source`.
        """
        options = valid(
            faces.SearchOptions, top_k=top_k, mode=mode, shortlist=str(shortlist), explain=explain, min_face=min_face,
            false_match_rate=false_match_rate, embedding=embedding, seconds=seconds,
            **keep_options(keep, source, seen_at, stamp),
        )  # fmt: skip
        return self._backend.recognize(inputs.photo(photo), box_text(box), label_file(landmarks), options)

    def detect(
        self,
        photo: Photo,
        *,
        box: BoxLike | None = None,
        landmarks: "Landmarks | None" = None,
        min_face: int | None = None,
        embedding: bool = False,
    ) -> DetectReply:
        """Every face's box, landmarks, pose and quality. Given some landmarks, it finds the others."""
        options = valid(faces.DetectOptions, min_face=min_face, embedding=embedding)
        return self._backend.detect(inputs.photo(photo), box_text(box), label_file(landmarks), options)

    def verify(
        self,
        photo: Photo,
        reference: "Photo | None" = None,
        *,
        person_id: str | None = None,
        box: BoxLike | None = None,
        select: SelectLike = Select.ONLY,
        min_face: int | None = None,
        false_match_rate: float | None = None,
    ) -> VerifyReply:
        """Whether the face in `photo` is that in `reference`, or that of the person with `person_id`."""
        second = None if reference is None else inputs.photo(reference, "reference")
        person_id = None if person_id is None else plain_id(person_id)
        options = valid(faces.MatchOptions, min_face=min_face, false_match_rate=false_match_rate)
        return self._backend.verify(inputs.photo(photo), box_text(box), person_id, second, selection(select), options)

    def index_video(
        self,
        video: str | os.PathLike[str] | bytes | BinaryIO,
        *,
        fps: float = DEFAULT_FPS,
        min_face: int | None = None,
        false_match_rate: float | None = None,
        keep: bool = False,
        source: str | None = None,
        seen_at: datetime | None = None,
        stamp: str | None = None,
    ) -> VideoIndex:
        """Who is on screen, when, and facing where. `fps` is how many frames a second are looked at."""
        keeping = keep_options(keep, source, seen_at, stamp)
        return VideoIndex.of(
            self.video_events(video, fps=fps, min_face=min_face, false_match_rate=false_match_rate, **keeping)
        )

    def video_events(
        self,
        video: str | os.PathLike[str] | bytes | BinaryIO,
        *,
        fps: float = DEFAULT_FPS,
        min_face: int | None = None,
        false_match_rate: float | None = None,
        keep: bool = False,
        source: str | None = None,
        seen_at: datetime | None = None,
        stamp: str | None = None,
    ) -> Iterator[Event]:
        """The same while it is worked out: `progress`, each `track` as soon as it has ended, and `done`."""
        keeping = keep_options(keep, source, seen_at, stamp)
        options = valid(VideoOptions, fps=fps, min_face=min_face, false_match_rate=false_match_rate, **keeping)
        if isinstance(video, str | os.PathLike):
            name = inputs.printable(video)
            with inputs.opened(video, name) as file:
                yield from self._backend.index(file, name, options)
        else:
            yield from self._backend.index(io.BytesIO(video) if isinstance(video, bytes) else video, "video", options)

    def watch(
        self, camera: str | os.PathLike[str], *, fps: float = DEFAULT_FPS, patience: float = DEFAULT_PATIENCE,
        keep: bool = False, source: str | None = None, min_face: int | None = None,
        false_match_rate: float | None = None,
    ) -> "Watch":  # fmt: skip
        """The `arrived` and `left` events of an RTSP or MJPEG address, or of a file that is played in real time.

        A visit ends after `patience` seconds out of sight. With `keep` it then becomes a sighting of that `source`,
        which by default is the address without its secrets.
        """
        from markovface.library.watch import Watch  # noqa: PLC0415 - these load FFmpeg and the vision code
        from markovface.vision.video.address import Address  # noqa: PLC0415

        address, source = Address.parse(os.fspath(camera)), None if source is None else clean_source(source)
        options = valid(
            WatchOptions, fps=fps, patience=patience, keep=keep, source=source, min_face=min_face,
            false_match_rate=false_match_rate,
        )  # fmt: skip
        self.info()  # a wrong key or collection stops it here
        if keep:
            self.sightings.known({source or address.label: "?"})  # and so does a key that may not keep
        self._connection.warm_up()
        hurried = copy.copy(self)
        hurried._is_hurried = True
        return Watch(hurried.recognize, address, options, is_remote=self.threads is None)

    def create_person(self, name: str, *, external_id: str | None = None, metadata: Metadata | None = None) -> Person:
        """A person without photos. Raises `ConflictError` if the external id is taken or, without one, the name."""
        details = clean_details(Details(name, external_id, {} if metadata is None else metadata))
        return self._backend.create_person(bodies.NewPerson(**vars(details)))

    def persons(
        self, *, name: str = "", external_id: str | None = None, search: str = "",
        sort: PersonOrder | Literal["oldest", "newest", "name"] = PersonOrder.OLDEST,
    ) -> list[Person]:  # fmt: skip
        """Everybody; or whoever has exactly this `name` or `external_id`, or `search` as a part of their name."""
        if any(unicodedata.category(character) == "Cs" for character in name + search + (external_id or "")):
            raise InputError("invalid_request", "A name cannot hold broken Unicode.")
        filters = {"name": name, "external_id": external_id, "search": search}
        return all_pages(self._backend.list_persons, bodies.PageOptions, sort=sort, **filters)

    def person(self, person_id: str) -> PersonDetail:
        """With the list of their samples."""
        return self._backend.get_person(plain_id(person_id))

    def rename(self, person_id: str, name: str) -> Person:
        return self.update_person(person_id, name=name)

    def update_person(
        self, person_id: str, *, name: str = UNCHANGED, external_id: str | None = UNCHANGED,
        metadata: Metadata | None = UNCHANGED,
    ) -> Person:  # fmt: skip
        """What is left out stays, and None removes it. Raises `ConflictError` as `create_person` does."""
        cleaners: dict[str, Any] = {"name": clean_name, "external_id": clean_external_id, "metadata": clean_metadata}
        changes = given(name=name, external_id=external_id, metadata=metadata)
        changes = {field: None if value is None else cleaners[field](value) for field, value in changes.items()}
        return self._backend.update_person(plain_id(person_id), bodies.PersonChange(**changes))

    def merge(self, person_id: str, other_id: str) -> Person:
        """The other's samples and sightings join the first person's, and the other is erased."""
        return self._backend.merge_persons(plain_id(person_id), bodies.Merge(person_id=plain_id(other_id)))

    def erase(self, person_id: str) -> bool:
        """Erases the person and everything that is stored of them.

        Returns False if their last bytes have yet to leave the disk, because another program is reading the database.
        That then happens in the background, or when the database is next opened.
        """
        return self._backend.erase_person(plain_id(person_id))

    def sample(self, person_id: str, sample_id: str) -> SampleDetail:
        """With the stored face and its landmarks."""
        return self._backend.get_sample(plain_id(person_id), plain_id(sample_id))

    def correct_sample(self, person_id: str, sample_id: str, points: Points) -> SampleDetail:
        """Replaces the labels by `points`, in the stored face's pixels. Constrained search finds the others."""
        return self._backend.correct_sample(
            plain_id(person_id), plain_id(sample_id), valid(bodies.Correction, points=inputs.points(points))
        )

    def erase_sample(self, person_id: str, sample_id: str) -> bool:
        """Erases the sample, and retrains the person without it. Returns what `erase` does."""
        return self._backend.erase_sample(plain_id(person_id), plain_id(sample_id))

    @property
    def _backend(self) -> Backend:
        return self._connection.within(self.collection, hurried=self._is_hurried)
