"""What CompreFace lets its clients get away with, and what browsers need."""

import re

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from markovface.api.callers import needs_keys
from markovface.api.compreface.faults import PREFIX
from markovface.core.errors import UnavailableError

_LISTS = (f"{PREFIX}recognition/subjects/", f"{PREFIX}recognition/faces/")
# The JavaScript SDK begins a query again in its middle.
_SECOND_QUERY = re.compile(rb"\?(?=(limit|det_prob_threshold|prediction_count|face_plugins|status)=)")
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE",
    "Access-Control-Allow-Headers": "x-api-key, authorization, content-type",
    "Access-Control-Max-Age": "3600",
}


class CompreFaceClients:
    """Middleware. Any site's page may call with a key, and so none may call a service without keys."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(PREFIX):
            await self._app(scope, receive, send)
            return
        scope["query_string"] = _SECOND_QUERY.sub(b"&", scope["query_string"])
        if scope["path"] in _LISTS and scope["method"] in ("GET", "POST"):  # a DELETE whose id is empty erases nobody
            scope["path"] = scope["path"].removesuffix("/")

        async def shared(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"access-control-allow-origin", b"*")]
            await send(message)

        if not await _is_open_to_pages(Request(scope)):
            await self._app(scope, receive, send)
        elif scope["method"] == "OPTIONS":
            await Response(headers=_PREFLIGHT)(scope, receive, shared)
        else:
            await self._app(scope, receive, shared)


async def _is_open_to_pages(request: Request) -> bool:
    try:
        return "origin" in request.headers and await needs_keys(request.state.runtime.services)
    except UnavailableError:
        return False
