"""Who may ask, and how much. Checked before any of the body is read."""

import hmac
import ipaddress
from collections.abc import Sequence

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import ProblemResponse
from app.limits import MAX_JSON_BYTES, MAX_REQUEST_BYTES
from app.settings import Settings

_OPEN = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}
_RECOGNITION = {"/recognize", "/detect", "/verify"}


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
        if scope["type"] == "http" and scope["path"] not in _OPEN:
            headers = Headers(scope=scope)
            refusal = self._key_refusal(scope["path"], headers) if self._settings.has_keys else _local_refusal(headers)
        await (refusal or self._app)(scope, receive, send)

    def _key_refusal(self, path: str, headers: Headers) -> ProblemResponse | None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        sent = headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")
        if _is_among(sent, self._settings.api_keys):
            return None
        if _is_among(sent, self._settings.recognize_keys):
            detail = "This key may only recognise, detect and verify."
            return None if path in _RECOGNITION else ProblemResponse(403, "forbidden", detail)
        detail = "Send a valid key as `Authorization: Bearer` or `x-api-key`."
        return ProblemResponse(401, "unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})


def _is_among(sent: str, keys: Sequence[SecretStr]) -> bool:
    return any(hmac.compare_digest(sent.encode("latin-1"), key.get_secret_value().encode()) for key in keys)


def _local_refusal(headers: Headers) -> ProblemResponse | None:
    """Without keys, a web page in the user's browser could reach loopback: by a form, or by a name that it controls."""
    host = headers.get("host", "")
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    if is_loopback(name) and headers.get("origin", f"//{host}").partition("//")[2] == host:
        return None
    detail = "Without MARKOVFACE_API_KEYS the service only answers to localhost, and not to other sites' pages."
    return ProblemResponse(403, "forbidden", detail)


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        limit = MAX_REQUEST_BYTES if scope["method"] == "POST" else MAX_JSON_BYTES
        declared, received = int(Headers(scope=scope).get("content-length", 0)), 0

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
