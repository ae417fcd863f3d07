"""Who is calling, and what each route lets them do. It is checked before any of the body is read."""

import hashlib
import hmac
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import Message

from markovface.core.addresses import is_loopback
from markovface.core.errors import ForbiddenError, TooLargeError, UnknownKeyError
from markovface.core.limits import MAX_JSON_BYTES
from markovface.core.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])


class Role(IntEnum):
    """What a caller may do. Each role includes those before it."""

    ANYBODY = 0
    RECOGNIZE = 1
    MANAGE = 2


@dataclass(frozen=True)
class Caller:
    """Who sent a request. A guarded route finds it in `request.state.caller`."""

    role: Role


@dataclass(frozen=True)
class Policy:
    """What a route asks of a request."""

    role: Role
    upload_limit: int  # bytes of a multipart body. Any other has MAX_JSON_BYTES


def allow(role: Role, upload_limit: int = MAX_JSON_BYTES) -> Callable[[F], F]:
    """Declares a route's policy. It goes between the router's decorator and the function."""

    def declare(endpoint: F) -> F:
        vars(endpoint)["policy"] = Policy(role, upload_limit)
        return endpoint

    return declare


class GuardedRoute(APIRoute):
    """Holds every request to the policy of its endpoint. An endpoint without one stops the application's start."""

    @property
    def policy(self) -> Policy:
        if not isinstance(policy := getattr(self.endpoint, "policy", None), Policy):
            raise TypeError(f"The route {self.path} must declare its role with @allow.")
        return policy

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler, policy = super().get_route_handler(), self.policy

        async def guarded(request: Request) -> Response:
            request.state.caller = admit(request, policy.role)
            is_upload = request.headers.get("content-type", "").lower().startswith("multipart/")
            return await handler(_limited(request, policy.upload_limit if is_upload else MAX_JSON_BYTES))

        return guarded


def admit(request: Request, needed: Role) -> Caller:
    """The caller, if they have that role."""
    settings: Settings = request.state.settings
    role = _role_of_key(request.headers, settings) if settings.has_keys else _role_without_keys(request.headers)
    if role >= needed:
        return Caller(role)
    if role is Role.RECOGNIZE:
        raise ForbiddenError("forbidden", "This key may only recognise, detect, verify, index and read /info.")
    if settings.has_keys:
        raise UnknownKeyError("unauthorized", "Send a valid key as `Authorization: Bearer` or `x-api-key`.")
    detail = "Without MARKOVFACE_API_KEYS the service only answers to localhost, and not to other sites' pages."
    raise ForbiddenError("forbidden", detail)


def _role_of_key(headers: Headers, settings: Settings) -> Role:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    sent = headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")
    if _is_among(sent, settings.api_keys):
        return Role.MANAGE
    return Role.RECOGNIZE if _is_among(sent, settings.recognize_keys) else Role.ANYBODY


def _is_among(sent: str, keys: Sequence[SecretStr]) -> bool:
    """Hashes are compared, and all of them, so that the time tells nothing of a key or its length."""
    digest = hashlib.sha256(sent.encode("latin-1")).digest()
    return sum(hmac.compare_digest(digest, hashlib.sha256(k.get_secret_value().encode()).digest()) for k in keys) > 0


def _role_without_keys(headers: Headers) -> Role:
    """A web page in the user's browser could reach loopback: by a form, or by a host name that it controls."""
    host = headers.get("host", "")
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    same_origin = headers.get("origin", f"//{host}").partition("//")[2] == host
    is_own = is_loopback(name) and same_origin and headers.get("sec-fetch-site") not in ("cross-site", "same-site")
    return Role.MANAGE if is_own else Role.ANYBODY


def _limited(request: Request, limit: int) -> Request:
    """The same request, but reading more than `limit` bytes of it fails, whether it declares its length or not."""
    received = 0

    def check(size: int) -> None:
        if size > limit:
            raise TooLargeError("request_too_large", f"The request is larger than {limit >> 20} MB.")

    async def counted() -> Message:
        nonlocal received
        message = await request.receive()
        check(received := received + len(message.get("body", b"")))
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, counted)
