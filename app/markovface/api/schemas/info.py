"""The reply of GET /info."""

from pydantic import BaseModel, Field

from markovface.core.domain import DetectorKind, FeatureKind


class Notice(BaseModel):
    """Something that whoever runs the service should know."""

    code: str
    detail: str


class Info(BaseModel):
    """What the service recognises with."""

    version: str
    features: FeatureKind
    detector: DetectorKind
    collection: str = Field(description="The one that was asked for, or else the key's own or the default.")
    notices: list[Notice]
