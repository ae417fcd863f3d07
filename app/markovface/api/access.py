"""Who may ask, and how much. Checked before any of the body is read."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Sequence

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from markovface.api.problems import failure
from markovface.core.limits import MAX_JSON_BYTES, MAX_REQUEST_BYTES, MAX_VIDEO_BYTES
from markovface.core.settings import Settings

_OPEN = re.compile(r"/(healthz|readyz|docs|openapi\.json|console/[\w.-]+)?")
_RECOGNITION = re.compile(
    r"/(recognize|detect|verify|videos/index)"
    r"|/api/v1/(recognition/recognize|detection/detect|verification/verify|recognition/faces/\w+/verify)"
)
_UPLOADS = re.compile(f"{_RECOGNITION.pattern}|/enroll|/api/v1/recognition/faces")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class AccessControl:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and not _OPEN.fullmatch(scope["path"]):
            refusal = self._key_refusal(scope) if self._settings.has_keys else _local_refusal(scope)
        await (refusal or self._app)(scope, receive, send)

    def _key_refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        sent = headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")
        if _is_among(sent, self._settings.api_keys):
            return None
        if _is_among(sent, self._settings.recognize_keys):
            if scope["method"] == "POST" and _RECOGNITION.fullmatch(scope["path"]):
                return None
            return failure(scope, 403, "forbidden", "This key may only recognise, detect, verify and index.")
        detail = "Send a valid key as `Authorization: Bearer` or `x-api-key`."
        return failure(scope, 401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})


def _is_among(sent: str, keys: Sequence[SecretStr]) -> bool:
    """Hashes are compared, and all of them, so that the time tells nothing of a key or its length."""
    digest = hashlib.sha256(sent.encode("latin-1")).digest()
    return sum(hmac.compare_digest(digest, hashlib.sha256(k.get_secret_value().encode()).digest()) for k in keys) > 0


def _local_refusal(scope: Scope) -> Response | None:
    """Without keys, a web page in the user's browser could reach loopback: by a form, or by a name that it controls."""
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    same_origin = headers.get("origin", f"//{host}").partition("//")[2] == host
    if is_loopback(name) and same_origin and headers.get("sec-fetch-site") not in ("cross-site", "same-site"):
        return None
    detail = "Without MARKOVFACE_API_KEYS the service only answers to localhost, and not to other sites' pages."
    return failure(scope, 403, "forbidden", detail)


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, limit = Headers(scope=scope), MAX_JSON_BYTES
        if headers.get("content-type", "").lower().startswith("multipart/") and _UPLOADS.fullmatch(scope["path"]):
            limit = MAX_VIDEO_BYTES if scope["path"] == "/videos/index" else MAX_REQUEST_BYTES
        declared, received = int(headers.get("content-length", 0)), 0

        def check() -> None:
            if max(declared, received) > limit:
                raise HTTPException(413, f"The request is larger than {limit >> 20} MB.")

        async def counted() -> Message:
            nonlocal received
            check()
            message = await receive()
            received += len(message.get("body", b""))
            check()
            return message

        await self._app(scope, counted, send)
