"""The OpenAPI document, in a form from which client generators make working code."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute
from pydantic.alias_generators import to_pascal

from markovface.api.access import COLLECTION, GuardedRoute
from markovface.api.callers import Role
from markovface.api.schemas.problems import Problem

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_KEY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer", "description": "An API key, as `Authorization: Bearer KEY`."},
    "x-api-key": {"type": "apiKey", "in": "header", "name": "x-api-key", "description": "Or the same key here."},
}
_COLLECTION = {
    "name": COLLECTION,
    "in": "query",
    "required": False,
    "description": "By default the key's own, or else `default`.",
    "schema": {"type": "string", "minLength": 1},
}


def operation_id(route: APIRoute) -> str:
    """The name of the route's function, which becomes the name of a generated client's."""
    return route.name


def install(app: FastAPI, routers: Iterable[APIRouter], *, has_keys: bool) -> None:
    """`routers` hold every route of the document."""
    generate = app.openapi
    routes = [route for router in routers for route in router.routes if isinstance(route, GuardedRoute)]
    guarded = {operation_id(route) for route in routes if route.policy.role > Role.ANYBODY}
    scoped = {operation_id(route) for route in routes if route.policy.scoped}
    # A client that is generated from a server without keys must also work with one that has them. {} is "no key".
    security: list[Json] = [{name: []} for name in _KEY_SCHEMES] + ([] if has_keys else [{}])

    @cache
    def document() -> Json:
        found = generate()
        found["components"]["securitySchemes"] = _KEY_SCHEMES
        schemas = found["components"]["schemas"]
        _add_problem(schemas)
        for operation in (operation for path in found["paths"].values() for operation in path.values()):
            if operation["operationId"] in guarded:
                operation["security"] = security
            if operation["operationId"] in scoped:
                operation.setdefault("parameters", []).append(_COLLECTION)
            _tidy_form(operation, schemas)
            _mark_image_as_file(operation)
        found["components"]["schemas"] = dict(sorted(schemas.items()))
        return found

    app.openapi = document  # type: ignore[method-assign]


def _add_problem(schemas: Json) -> None:
    """FastAPI can only attach a model to its default media type, so this one is added by hand."""
    schema = Problem.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas |= schema.pop("$defs") | {"Problem": schema}


def _tidy_form(operation: Json, schemas: Json) -> None:
    """Names the form of `enroll` EnrollForm, and describes its parts as generators expect them."""
    if not (content := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data")):
        return
    name = f"{to_pascal(operation['operationId'])}Form"
    form = schemas[name] = schemas.pop(content["schema"]["$ref"].removeprefix(_SCHEMAS)) | {"title": name}
    content["schema"] = {"$ref": _SCHEMAS + name}
    for key, part in form["properties"].items():
        if "anyOf" in part:  # a form has no null: an optional part is left out, or a client would send "None"
            (kind,) = (kind for kind in part.pop("anyOf") if kind != {"type": "null"})
            part.update(kind)
        if key not in form.get("required", ()) and "default" not in part:  # or Swagger UI sends the word "string"
            part["examples"] = [[] if "items" in part else ""]
        if "contentMediaType" in (item := part.get("items", part)):
            item["format"] = "binary"  # OpenAPI 3.0's mark of a file, which generators still go by


def _mark_image_as_file(operation: Json) -> None:
    """A generator that does not know image/jpeg drops the reply, unless it is also declared as plain bytes."""
    content = operation["responses"].get("200", {}).get("content", {})
    if "image/jpeg" in content:
        content["image/jpeg"] = content["application/octet-stream"] = {"schema": {"type": "string", "format": "binary"}}
