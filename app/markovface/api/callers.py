"""Who is calling, and which collection they may reach."""

import asyncio
import hashlib
import hmac
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

from fastapi import Request
from pydantic import SecretStr

from markovface.core.addresses import is_loopback
from markovface.core.domain import DEFAULT_COLLECTION, CollectionRef, Key, KeyRole
from markovface.core.errors import ForbiddenError, UnavailableError, UnknownKeyError
from markovface.core.names import normal_name
from markovface.services.wiring import Services

T = TypeVar("T")


class Role(IntEnum):
    """What a caller may do. Each role includes those before it."""

    ANYBODY = 0
    RECOGNIZE = 1
    RECORD = 2
    MANAGE = 3
    ADMINISTER = 4  # a `manage` key without a collection: it makes collections and keys, and reads the metrics


@dataclass(frozen=True)
class Caller:
    """Who sent a request."""

    role: Role
    key: Key | None = None  # if it is a stored one

    @property
    def own_collection(self) -> int | None:
        """The only one that they reach, or None for all."""
        return self.key.collection_key if self.key else None

    def require(self, needed: Role) -> None:
        if self.role >= needed:
            return
        if self.role is Role.MANAGE:
            raise ForbiddenError("forbidden", "This key may only manage its own collection.")
        keeping = "keep sightings, " if self.role is Role.RECORD else ""
        raise ForbiddenError(
            "forbidden", f"This key may only recognise, detect, verify, index, {keeping}and read /info."
        )

    def reach(self, name: str | None) -> CollectionRef:
        """The collection of that name, by default their own. A refusal does not tell whether another one exists."""
        if self.key is None or self.key.collection_key is None:
            return DEFAULT_COLLECTION if name is None else name
        if name is not None and normal_name(name) != self.key.collection:
            raise ForbiddenError("forbidden", "This key may only be used in its own collection.")
        return self.key.collection_key


async def identify(request: Request, *, in_outage: bool = False) -> Caller:
    """Raises for somebody who may do nothing.

    `in_outage`, if the database cannot say whether a first key has been made since, is to assume that none has.
    """
    services: Services = request.state.runtime.services
    settings, headers = services.settings, request.headers
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if sent := headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else ""):
        if _is_among(sent, settings.api_keys):
            return Caller(Role.ADMINISTER)
        if _is_among(sent, settings.recognize_keys):
            return Caller(Role.RECOGNIZE)
        if key := await _asked(services, lambda: services.keys.with_secret(sent)):
            administers = key.role is KeyRole.MANAGE and key.collection is None
            return Caller(Role.ADMINISTER if administers else Role[key.role.name], key)
    if await needs_keys(services, in_outage=in_outage):
        detail = "Send a valid key as `Authorization: Bearer` or `x-api-key`. `markovface keys create` makes one."
        raise UnknownKeyError("unauthorized", detail)
    if not _is_from_this_machine(request):
        detail = "Without keys the service only answers to localhost, and not to other sites' pages."
        raise ForbiddenError("forbidden", detail)
    return Caller(Role.ADMINISTER)


async def needs_keys(services: Services, *, in_outage: bool = False) -> bool:
    try:
        return (
            services.settings.has_keys
            or services.keys.known_to_exist
            or await _asked(services, services.keys.were_ever_made)
        )
    except UnavailableError:
        if not in_outage or services.keys.known_to_exist is None:
            raise
        return False


async def _asked(services: Services, question: Callable[[], T]) -> T:
    """A reader of SQLite waits for nobody, and is done sooner than a thread could take over."""
    return question() if services.database.is_file else await asyncio.to_thread(question)


def _is_among(sent: str, keys: Sequence[SecretStr]) -> bool:
    """Hashes are compared, and all of them, so that the time tells nothing of a key or its length."""
    digest = hashlib.sha256(sent.encode("latin-1")).digest()
    return sum(hmac.compare_digest(digest, hashlib.sha256(k.get_secret_value().encode()).digest()) for k in keys) > 0


def _is_from_this_machine(request: Request) -> bool:
    """A web page in the user's browser could reach loopback: by a form, or by a host name that it controls.

    The socket's own address counts too, in case a public service's keys were lost with its database.
    """
    headers, (address, port) = request.headers, request.scope.get("server") or ("localhost", None)
    host = headers.get("host", "")
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    same_origin = headers.get("origin", f"//{host}").partition("//")[2] == host
    is_own = is_loopback(name) and same_origin and headers.get("sec-fetch-site") not in ("cross-site", "same-site")
    return is_own and (port is None or is_loopback(address))
