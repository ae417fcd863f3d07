"""Sends a watch's events to an address of the user's."""

import hashlib
import hmac
import logging
import threading
import time
import uuid
from collections import deque
from http import HTTPStatus
from typing import Self

import httpx

from markovface.core.addresses import is_loopback
from markovface.core.errors import SetupError
from markovface.library.events import VisitEvent

_CAPACITY = 1000  # events. Past that the oldest is dropped
_PAUSES = (0.5, 1, 2, 4, 8, 16, 32, 60, 60, 60, 60)  # seconds before each further attempt
_TIMEOUT_SECONDS = 10
_CLOSING_SECONDS = 5
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

_log = logging.getLogger("markovface.webhook")


class Webhook:
    """Posts signed events in order, from a thread of its own, so that `send` never waits. Use it in a `with`.

    Its address may hold a token, and appears in no message.
    """

    def __init__(self, url: str, secret: str) -> None:
        try:
            self._url, self._secret = httpx.URL(url), secret.encode()
            is_valid = self._url.scheme in ("http", "https") and self._url.host
        except (httpx.InvalidURL, UnicodeError):
            is_valid = False
        if not (is_valid and secret):
            raise SetupError("bad_setting", "A webhook needs an http:// or https:// address, and a secret.")
        self._waiting, self._changed, self._is_closed = deque[bytes](maxlen=_CAPACITY), threading.Condition(), False
        self._is_sending = self._has_overflowed = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """What is waiting gets a few more seconds."""
        with self._changed:
            if not self._changed.wait_for(lambda: not (self._waiting or self._is_sending), _CLOSING_SECONDS):
                _log.warning("Events that the webhook did not take: %d.", len(self._waiting) + self._is_sending)
            self._is_closed = True
            self._changed.notify_all()

    def send(self, event: VisitEvent) -> None:
        with self._changed:
            is_full = len(self._waiting) == self._waiting.maxlen
            if is_full and not self._has_overflowed:
                _log.warning("The webhook is too far behind, so the oldest events are dropped.")
            self._has_overflowed = is_full
            self._waiting.append(event.model_dump_json().encode())
            self._changed.notify_all()

    def _run(self) -> None:
        with httpx.Client(timeout=_TIMEOUT_SECONDS, trust_env=not is_loopback(self._url.host)) as http:
            while body := self._next():
                delivery = uuid.uuid4().hex
                for pause in (*_PAUSES, None):
                    if (cause := self._post(http, body, delivery)) is None:
                        break
                    _log.warning(
                        "The webhook failed (%s). %s", cause, "Trying again." if pause else "The event is lost."
                    )
                    with self._changed:
                        if self._changed.wait_for(lambda: self._is_closed, pause or 0):
                            return

    def _next(self) -> bytes | None:
        with self._changed:
            self._is_sending = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._waiting or self._is_closed)
            self._is_sending = not self._is_closed
            return self._waiting.popleft() if self._is_sending else None

    def _post(self, http: httpx.Client, body: bytes, delivery: str) -> str | None:
        """Returns why it should be tried again."""
        stamp = int(time.time())
        signature = hmac.new(self._secret, b"%d.%s" % (stamp, body), hashlib.sha256).hexdigest()
        headers = {"Content-Type": "application/json", "X-Markovface-Delivery": delivery}
        headers["X-Markovface-Signature"] = f"t={stamp},v1={signature}"
        try:
            with http.stream("POST", self._url, content=body, headers=headers) as reply:  # its body is not read
                status = reply.status_code
        except httpx.HTTPError as error:
            return type(error).__name__
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _WORTH_RETRYING:
            return f"status {status}"
        if not httpx.codes.is_success(status):
            _log.warning("The webhook refused an event with status %d.", status)
        return None
