"""Each request's id, log line, metrics and time by stage."""

import logging
import re
import time
import uuid
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from markovface.api.metrics import Metrics
from markovface.api.problems import failure
from markovface.api.schemas.problems import Problem
from markovface.core.errors import MarkovFaceError
from markovface.core.logs import request_id
from markovface.core.timing import recording

_log = logging.getLogger("markovface.requests")
_PLAIN_ID = re.compile(r"[A-Za-z0-9_.-]{1,64}")


class Monitoring:
    """Middleware around every request. It also answers for a route that crashes."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        request_id.set(identity := given if _PLAIN_ID.fullmatch(given) else uuid.uuid4().hex)
        started, status = time.perf_counter(), 0

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [(b"x-request-id", identity.encode()), (b"x-content-type-options", b"nosniff")]
                if timing := ", ".join(f"{name};dur={1000 * spent:.2f}" for name, spent in dict(stages).items()):
                    headers.append((b"server-timing", timing.encode()))
                message["headers"] = [*message.get("headers", ()), *headers]
            await send(message)

        with recording() as stages:
            try:
                await self._app(scope, receive, marked)
            except Exception:
                _log.exception("The request failed")
                if not status:
                    refusal = MarkovFaceError("internal_error", "The service failed. Its log has the cause.")
                    await failure(Request(scope), Problem.of(refusal, 500))(scope, receive, marked)
        self._record(scope, status, time.perf_counter() - started, dict(stages))

    def _record(self, scope: Scope, status: int, seconds: float, stages: dict[str, float]) -> None:
        """Only the route's pattern is recorded, because a path or a query can hold a name."""
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
        route = getattr(scope.get("route"), "path", "-")
        self._metrics.observe(method, route, status, seconds, stages)
        fields = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
        _log.info("%s %s %d %.0f ms", method, route, status, 1000 * seconds, extra={"fields": fields})
