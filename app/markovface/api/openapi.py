"""The OpenAPI document."""

from typing import Any

from fastapi import FastAPI

from markovface.api.schemas.problems import Problem


def install(app: FastAPI) -> None:
    generate = app.openapi

    def with_problem_schema() -> dict[str, Any]:
        """FastAPI can only attach a model to its default media type, so this one is added by hand."""
        document = generate()
        schema = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= schema.pop("$defs") | {"Problem": schema}
        return document

    app.openapi = with_problem_schema  # type: ignore[method-assign]
