"""A server, as the library's backend."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from markovface.api.schemas import faces, persons
from markovface.api.schemas.info import Info
from markovface.api.schemas.problems import Problem
from markovface.api.schemas.videos import NDJSON, Event, VideoOptions
from markovface.core.addresses import is_loopback
from markovface.core.domain import Select, Upload
from markovface.core.errors import MarkovFaceError, SetupError, TooLargeError, UnavailableError, UnknownKeyError

R = TypeVar("R", bound=BaseModel)
_ATTEMPTS = 4  # while the server answers 503, with a longer pause before each
_TIMEOUT = httpx.Timeout(300, connect=10)


class Remote:
    """Sends each operation to its route, and raises the error that the server raised. Threads may share one."""

    def __init__(self, url: str, key: str | None) -> None:
        self._url, key = url, (key or "").strip()
        if not key.isprintable():  # httpx would refuse it too, but with the key in its message
            raise SetupError("bad_setting", "A key cannot hold control characters.")
        with self._failures():
            address = httpx.URL(url)
            self._http = httpx.Client(
                base_url=address,
                headers={b"x-api-key": key.encode()} if key else {},
                timeout=_TIMEOUT,
                trust_env=not is_loopback(address.host),  # which no proxy of the environment could reach
            )

    def close(self) -> None:
        self._http.close()

    def info(self) -> Info:
        return self._ask(Info, "GET", "info")

    def enroll(
        self, images: Sequence[Upload], landmarks: Sequence[Upload], name: str | None, person_id: str | None,
        select: Select, options: faces.DetectOptions, *, force: bool,
    ) -> persons.EnrollReply:  # fmt: skip
        form = _form(
            images=images, landmarks=landmarks, name=name, person_id=person_id, select=select.value, force=force
        )
        return self._ask(persons.EnrollReply, "POST", "enroll", params=_query(options), **form)

    def recognize(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.SearchOptions
    ) -> faces.RecognizeReply:
        form = _form(image=image, box=box, landmarks=landmarks)
        return self._ask(faces.RecognizeReply, "POST", "recognize", params=_query(options), **form)

    def detect(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.DetectOptions
    ) -> faces.DetectReply:
        form = _form(image=image, box=box, landmarks=landmarks)
        return self._ask(faces.DetectReply, "POST", "detect", params=_query(options), **form)

    def verify(
        self, image: Upload, box: str | None, person_id: str | None, reference: Upload | None, select: Select,
        options: faces.DetectOptions,
    ) -> faces.VerifyReply:  # fmt: skip
        form = _form(image=image, box=box, person_id=person_id, reference=reference, select=select.value)
        return self._ask(faces.VerifyReply, "POST", "verify", params=_query(options), **form)

    def index(self, video: BinaryIO, filename: str, options: VideoOptions) -> Iterator[Event]:
        request: dict[str, Any] = {"params": _query(options), "files": {"video": (filename, video)}}
        with (
            self._failures(),
            self._http.stream("POST", "videos/index", headers={"Accept": NDJSON}, **request) as reply,
        ):
            if not reply.is_success:
                raise _error(reply, [filename])
            lines = b""
            for chunk in reply.iter_bytes():  # iter_lines would also split a name at Unicode's line separators
                *whole, lines = (lines + chunk).split(b"\n")
                for event in map(Event.model_validate_json, whole):
                    if event.error:
                        raise _with_filename(event.error.error(), [filename])
                    yield event
                    if event.type == "done":
                        return
        raise UnavailableError("cut_off", "The server stopped before the end of the video.")

    def list_persons(self, options: persons.PageOptions) -> persons.PersonPage:
        return self._ask(persons.PersonPage, "GET", "persons", params=_query(options))

    def get_person(self, person_id: str) -> persons.PersonDetail:
        return self._ask(persons.PersonDetail, "GET", _path(person_id))

    def rename_person(self, person_id: str, body: persons.Rename) -> persons.Person:
        return self._ask(persons.Person, "PATCH", _path(person_id), json=body.model_dump())

    def erase_person(self, person_id: str) -> None:
        self._send("DELETE", _path(person_id))

    def get_sample(self, person_id: str, sample_id: str) -> persons.SampleDetail:
        return self._ask(persons.SampleDetail, "GET", _path(person_id, sample_id))

    def correct_sample(self, person_id: str, sample_id: str, body: persons.Correction) -> persons.SampleDetail:
        return self._ask(persons.SampleDetail, "PATCH", _path(person_id, sample_id), json=body.model_dump(mode="json"))

    def erase_sample(self, person_id: str, sample_id: str) -> None:
        self._send("DELETE", _path(person_id, sample_id))

    def _ask(self, kind: type[R], method: str, route: str, **request: Any) -> R:
        with self._failures():
            return kind.model_validate_json(self._send(method, route, **request))

    def _send(self, method: str, route: str, **request: Any) -> bytes:
        with self._failures():
            for attempt in range(_ATTEMPTS):
                time.sleep(attempt)
                reply = self._http.request(method, route, **request)
                if reply.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                    break
            if not reply.is_success:
                raise _error(reply, [filename for _, (filename, _) in request.get("files", ())])
        return reply.content

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UnavailableError("no_server", f"Cannot use the server at {self._url}: {error}") from error
        except ValidationError:
            detail = f"The answer from {self._url} is not that of this version of markovface. Check the address."
            raise SetupError("wrong_server", detail) from None


def _form(**parts: Upload | Sequence[Upload] | str | bool | None) -> dict[str, Any]:
    """For httpx. Parts that are None are left out."""
    data, files = {}, []
    for name, value in parts.items():
        if isinstance(value, str | bool):
            data[name] = value
        elif value is not None:
            files += [
                (name, (upload.filename, upload.data)) for upload in ([value] if isinstance(value, Upload) else value)
            ]
    return {"data": data, "files": files}


def _query(options: BaseModel) -> dict[str, Any]:
    return options.model_dump(mode="json", exclude_defaults=True)


def _path(person_id: str, sample_id: str | None = None) -> str:
    """`MarkovFace` only passes on ids that are one plain segment of a path."""
    return f"persons/{person_id}" + ("" if sample_id is None else f"/samples/{sample_id}")


def _error(reply: httpx.Response, filenames: Sequence[str]) -> MarkovFaceError:
    try:
        error = Problem.model_validate_json(reply.read()).error()
    except ValidationError:  # a proxy answers in its own words
        if reply.is_server_error:
            return UnavailableError("no_server", f"The server, or a proxy before it, answered {reply.status_code}.")
        if reply.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            return TooLargeError("request_too_large", "The request is too large for a proxy before the server.")
        raise
    if isinstance(error, UnknownKeyError):
        detail = "The server wants a valid key. Give `key`, or set MARKOVFACE_KEY for a command."
        return UnknownKeyError(error.code, detail)
    return _with_filename(error, filenames)


def _with_filename(error: MarkovFaceError, filenames: Sequence[str]) -> MarkovFaceError:
    """A problem document has the file that is at fault only at the start of its `detail`."""
    for filename in filenames:
        if error.detail.startswith(f"{filename}: "):
            error.filename, error.cause = filename, error.detail.removeprefix(f"{filename}: ")
    return error
