"""HTTP to a server, with its errors raised as they were there."""

import copy
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from markovface.api.schemas.problems import Problem
from markovface.api.schemas.videos import NDJSON, Event
from markovface.core.addresses import is_loopback
from markovface.core.errors import MarkovFaceError, SetupError, TooLargeError, UnavailableError, UnknownKeyError

R = TypeVar("R", bound=BaseModel)
_ATTEMPTS = 4  # while the server answers 503, with a longer pause before each
_TIMEOUT = httpx.Timeout(300, connect=10)
_HURRIED_TIMEOUT = httpx.Timeout(10, connect=3)


class Server:
    """A pool of connections. Threads may share one."""

    def __init__(self, url: str, key: str | None) -> None:
        self._url, key = url, (key or "").strip()
        self._attempts, self._timeout = _ATTEMPTS, _TIMEOUT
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

    def hurried(self) -> "Server":
        """On the same connections, for a camera's frames: the next one is worth more than a late answer."""
        other = copy.copy(self)
        other._attempts, other._timeout = 1, _HURRIED_TIMEOUT
        return other

    def close(self) -> None:
        self._http.close()

    def ask(self, kind: type[R], method: str, route: str, **request: Any) -> R:
        with self._failures():
            return kind.model_validate_json(self._send(method, route, **request).content)

    def fetch(self, route: str, **request: Any) -> bytes:
        return self._send("GET", route, **request).content

    def erase(self, route: str, **request: Any) -> bool:
        """Returns whether the last byte is gone."""
        return self._send("DELETE", route, **request).status_code != httpx.codes.ACCEPTED

    def events(self, route: str, filename: str, **request: Any) -> Iterator[Event]:
        with (
            self._failures(),
            self._http.stream("POST", route, headers={"Accept": NDJSON}, **request) as reply,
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

    def _send(self, method: str, route: str, **request: Any) -> httpx.Response:
        with self._failures():
            for attempt in range(self._attempts):
                time.sleep(attempt)
                reply = self._http.request(method, route, timeout=self._timeout, **request)
                if reply.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                    break
            if not reply.is_success:
                raise _error(reply, [filename for _, (filename, _) in request.get("files", ())])
        return reply

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UnavailableError("no_server", f"Cannot use the server at {self._url}: {error}") from error
        except ValidationError:
            detail = f"The answer from {self._url} is not that of this version of markovface. Check the address."
            raise SetupError("wrong_server", detail) from None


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
