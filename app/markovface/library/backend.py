"""What the library needs of the product, whether it runs in this process or on a server."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO, Protocol

from markovface.api.schemas import collections, faces, keys, persons
from markovface.api.schemas.common import Paging
from markovface.api.schemas.info import Info
from markovface.api.schemas.videos import Event, VideoOptions
from markovface.core.domain import Select, Upload


class Backend(Protocol):
    """One method for each route within a collection. `Operations` runs them here, and `Remote` asks a server."""

    def info(self) -> Info: ...

    def enroll(
        self,
        images: Sequence[Upload],
        landmarks: Sequence[Upload],
        form: persons.EnrollFields,
        options: faces.SeekOptions,
    ) -> persons.EnrollReply: ...

    def recognize(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.SearchOptions
    ) -> faces.RecognizeReply: ...

    def detect(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.DetectOptions
    ) -> faces.DetectReply: ...

    def verify(
        self, image: Upload, box: str | None, person_id: str | None, reference: Upload | None, select: Select,
        options: faces.MatchOptions,
    ) -> faces.VerifyReply: ...  # fmt: skip

    def index(self, video: BinaryIO, filename: str, options: VideoOptions) -> Iterator[Event]: ...

    def create_person(self, body: persons.NewPerson) -> persons.Person: ...

    def list_persons(self, options: persons.PageOptions) -> persons.PersonPage: ...

    def get_person(self, person_id: str) -> persons.PersonDetail: ...

    def update_person(self, person_id: str, body: persons.PersonChange) -> persons.Person: ...

    def merge_persons(self, person_id: str, body: persons.Merge) -> persons.Person: ...

    def erase_person(self, person_id: str) -> bool: ...

    def get_sample(self, person_id: str, sample_id: str) -> persons.SampleDetail: ...

    def correct_sample(self, person_id: str, sample_id: str, body: persons.Correction) -> persons.SampleDetail: ...

    def erase_sample(self, person_id: str, sample_id: str) -> bool: ...


class AdministrationBackend(Protocol):
    """The same for collections and keys."""

    def create_collection(self, body: collections.NewCollection) -> collections.Collection: ...

    def list_collections(self, options: Paging) -> collections.CollectionPage: ...

    def get_collection(self, name: str, /) -> collections.Collection: ...

    def update_collection(self, name: str, body: collections.CollectionChange, /) -> collections.Collection: ...

    def erase_collection(self, name: str, /) -> bool: ...

    def create_key(self, body: keys.NewKey) -> keys.IssuedKey: ...

    def list_keys(self, options: Paging) -> keys.KeyPage: ...

    def revoke_key(self, key_id: str) -> None: ...
