"""What the library needs of the product, whether it runs in this process or on a server."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO, Protocol

from markovface.api.schemas import faces, persons
from markovface.api.schemas.info import Info
from markovface.api.schemas.videos import Event, VideoOptions
from markovface.core.domain import Select, Upload


class Backend(Protocol):
    """One method for each route. `api.operations.Operations` runs them here, and `Remote` asks a server."""

    def info(self) -> Info: ...

    def enroll(
        self, images: Sequence[Upload], landmarks: Sequence[Upload], name: str | None, person_id: str | None,
        select: Select, options: faces.DetectOptions, *, force: bool,
    ) -> persons.EnrollReply: ...  # fmt: skip

    def recognize(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.SearchOptions
    ) -> faces.RecognizeReply: ...

    def detect(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.DetectOptions
    ) -> faces.DetectReply: ...

    def verify(
        self, image: Upload, box: str | None, person_id: str | None, reference: Upload | None, select: Select,
        options: faces.DetectOptions,
    ) -> faces.VerifyReply: ...  # fmt: skip

    def index(self, video: BinaryIO, filename: str, options: VideoOptions) -> Iterator[Event]: ...

    def list_persons(self, options: persons.PageOptions) -> persons.PersonPage: ...

    def get_person(self, person_id: str) -> persons.PersonDetail: ...

    def rename_person(self, person_id: str, body: persons.Rename) -> persons.Person: ...

    def erase_person(self, person_id: str) -> None: ...

    def get_sample(self, person_id: str, sample_id: str) -> persons.SampleDetail: ...

    def correct_sample(self, person_id: str, sample_id: str, body: persons.Correction) -> persons.SampleDetail: ...

    def erase_sample(self, person_id: str, sample_id: str) -> None: ...
