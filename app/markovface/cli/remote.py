"""A server, as the commands' backend."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from markovface.api.access import is_loopback
from markovface.api.face_schemas import RecognizeReply
from markovface.api.person_schemas import EnrollReply
from markovface.api.problems import Problem
from markovface.api.video_schemas import Event
from markovface.core.domain import Select, Upload
from markovface.core.errors import InputError, MarkovFaceError, RefusedError, SetupError, UnavailableError

R = TypeVar("R", bound=BaseModel)
_ATTEMPTS = 4


class Remote:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def enroll(
        self, name: str, photos: Sequence[Upload], landmarks: Sequence[Upload], select: Select, *, force: bool
    ) -> EnrollReply:
        parts = (("images", photos), ("landmarks", landmarks))
        files = [(part, (upload.filename, upload.data)) for part, uploads in parts for upload in uploads]
        return self._post(
            "enroll", EnrollReply, data={"name": name, "select": select.value, "force": force}, files=files
        )

    def recognize(self, photo: Upload, top_k: int) -> RecognizeReply:
        files = {"image": (photo.filename, photo.data)}
        return self._post("recognize", RecognizeReply, params={"top_k": top_k}, files=files)

    def index(self, video: Path, fps: float) -> Iterator[Event]:
        options: dict[str, Any] = {"params": {"fps": fps}, "headers": {"Accept": "application/x-ndjson"}}
        with (
            video.open("rb") as file,
            self._client.stream("POST", "videos/index", files={"video": file}, **options) as reply,
        ):
            if not reply.is_success:
                raise _error(Problem.model_validate_json(reply.read()))
            lines = b""
            for chunk in reply.iter_bytes():  # iter_lines would also split a name at Unicode's line separators
                *whole, lines = (lines + chunk).split(b"\n")
                for event in map(Event.model_validate_json, whole):
                    if event.error:
                        raise _error(event.error)
                    yield event
                    if event.type == "done":
                        return
        raise UnavailableError("cut_off", "The server stopped before the end of the video.")

    def _post(self, route: str, kind: type[R], **options: Any) -> R:
        for attempt in range(_ATTEMPTS):
            time.sleep(attempt)
            if (reply := self._client.post(route, **options)).status_code != httpx.codes.SERVICE_UNAVAILABLE:
                break
        if reply.is_success:
            return kind.model_validate_json(reply.content)
        raise _error(Problem.model_validate_json(reply.content))


@contextmanager
def connect(url: str, key: str | None) -> Iterator[Remote]:
    try:
        headers = {b"x-api-key": key.strip().encode()} if key else {}
        local = is_loopback(httpx.URL(url).host)  # which no proxy of the environment could reach
        with httpx.Client(
            base_url=url, headers=headers, timeout=httpx.Timeout(300, connect=10), trust_env=not local
        ) as http:
            yield Remote(http)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError("no_server", f"Cannot use the server at {url}: {error}") from error
    except ValidationError:
        raise SetupError("wrong_server", f"The answer from {url} is not markovface's. Check the address.") from None


def _error(problem: Problem) -> MarkovFaceError:
    if problem.errors:
        return RefusedError([InputError(reason.code, reason.detail) for reason in problem.errors])
    if problem.status == httpx.codes.UNAUTHORIZED:
        return SetupError(problem.code, "The server wants a valid key. Set MARKOVFACE_KEY, or use --key.")
    return (InputError if problem.status in (413, 422) else UnavailableError)(problem.code, problem.detail)
