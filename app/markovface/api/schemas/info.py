"""The reply of GET /info."""

from pydantic import BaseModel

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
    notices: list[Notice]
