"""What each route asks of a request. All but its form is checked before any of the body is read."""

from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from fastapi import Depends, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import File, Form
from fastapi.routing import APIRoute

from markovface.api.bodies import is_multipart
from markovface.api.callers import Role, identify
from markovface.core.errors import InputError, quoted
from markovface.core.limits import MAX_BASE64_BYTES, MAX_JSON_BYTES

F = TypeVar("F", bound=Callable[..., Any])
COLLECTION = "collection"  # the query parameter
_NO = ("0", "f", "false", "n", "no", "off")  # as pydantic reads them


@dataclass(frozen=True)
class Policy:
    """What a route asks of a request."""

    role: Role
    upload_limit: int  # bytes of a multipart body. Any other has MAX_JSON_BYTES
    scoped: bool  # whether it works within one collection, which it finds in `request.state.collection`
    in_outage: bool  # whether it answers without the database
    keeps: bool  # whether it takes the query `keep`, which needs more


def allow(
    role: Role, upload_limit: int = MAX_JSON_BYTES, *, scoped: bool = True, in_outage: bool = False, keeps: bool = False
) -> Callable[[F], F]:
    """Declares a route's policy. It goes between the router's decorator and the function."""

    def declare(endpoint: F) -> F:
        vars(endpoint)["policy"] = Policy(
            role, upload_limit, scoped and Role.ANYBODY < role < Role.ADMINISTER, in_outage, keeps
        )
        return endpoint

    return declare


class GuardedRoute(APIRoute):
    """Holds every request to the policy of its endpoint. An endpoint without one stops the application's start."""

    @property
    def policy(self) -> Policy:
        if not isinstance(policy := getattr(self.endpoint, "policy", None), Policy):
            raise TypeError(f"The route {self.path} must declare its role with @allow.")
        return policy

    def check_query(self, request: Request) -> None:
        """CompreFace's clients send parameters that nobody knows."""

    def base64_files(self, request: Request) -> list[str]:
        """The file parts that this request sends in JSON instead, as CompreFace's clients may."""
        is_json = request.headers.get("content-type", "").lower().startswith("application/json")
        parts = self.dependant.body_params if is_json else []
        return [field.alias for field in parts if isinstance(field.field_info, File)]

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler, policy = super().get_route_handler(), self.policy

        async def guarded(request: Request) -> Response:
            if policy.role > Role.ANYBODY:
                request.state.caller = caller = await identify(request, in_outage=policy.in_outage)
                caller.require(Role.RECORD if policy.keeps and _asks_to_keep(request) else policy.role)
                if policy.scoped:
                    request.state.collection = caller.reach(_named_collection(request))
            self.check_query(request)
            files = self.base64_files(request)
            limit = policy.upload_limit if is_multipart(request) else MAX_BASE64_BYTES if files else MAX_JSON_BYTES
            with request.state.runtime.bodies.limited(request, limit, files) as limited:
                return await handler(limited)

        return guarded


class StrictRoute(GuardedRoute):
    """Also refuses what it would otherwise ignore: a misspelt `collection` would mix two sites' persons."""

    def __init__(self, *arguments: Any, dependencies: Iterable[Any] | None = None, **options: Any) -> None:
        super().__init__(*arguments, dependencies=[Depends(self._check_body), *(dependencies or ())], **options)

    def check_query(self, request: Request) -> None:
        _refuse_unknown("query parameter", request.query_params, self._query_names)

    def base64_files(self, request: Request) -> list[str]:
        return []

    async def _check_body(self, request: Request) -> None:
        if self._form_names:
            _refuse_unknown("form field", await request.form(), self._form_names)
        elif not self.body_field and await request.body():
            _refuse_unknown("key", await _keys_of_body(request), [])

    @cached_property
    def _query_names(self) -> list[str]:
        names = [field.alias for field in get_flat_params(self.dependant) if field.alias not in self.param_convertors]
        return [*names, COLLECTION] if self.policy.scoped else names

    @cached_property
    def _form_names(self) -> list[str]:
        return [field.alias for field in self.dependant.body_params if isinstance(field.field_info, Form)]


async def _keys_of_body(request: Request) -> list[str]:
    """Of a JSON object or a form."""
    with suppress(ValueError, RecursionError):
        return list(body) if isinstance(body := await request.json(), dict) else []
    async with request.form() as form:
        return list(form)


def _refuse_unknown(kind: str, sent: Iterable[str], known: list[str]) -> None:
    if unknown := [name for name in sent if name not in known][:5]:
        hint = f" `{COLLECTION}` goes in the query." if COLLECTION in unknown and kind != "query parameter" else ""
        listed = ", ".join(map(quoted, unknown))
        raise InputError(
            "invalid_request", f"Unknown {kind}: {listed}. This route takes {', '.join(known) or 'none'}.{hint}"
        )


def _asks_to_keep(request: Request) -> bool:
    """Anything but a clear no counts."""
    return any(value.lower() not in _NO for value in request.query_params.getlist("keep"))


def _named_collection(request: Request) -> str | None:
    """An empty one is most likely a script's unset variable, and must not stand for the default."""
    names = set(request.query_params.getlist(COLLECTION))
    if len(names) > 1 or not all(name.strip() for name in names):
        raise InputError("invalid_request", f"`{COLLECTION}` is the name of one collection.")
    return next(iter(names), None)
