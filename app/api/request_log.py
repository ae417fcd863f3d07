"""One log line a request. It gives the route's pattern, because a path or a query can hold a name."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_log = logging.getLogger("markovface.requests")


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def logged(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "-")
                elapsed = 1000 * (time.perf_counter() - started)
                _log.info("%s %s %d %.0f ms", scope["method"], route, message["status"], elapsed)
            await send(message)

        await self._app(scope, receive, logged)
