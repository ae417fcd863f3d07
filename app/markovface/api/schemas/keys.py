"""Bodies of the key routes."""

from datetime import datetime

from pydantic import BaseModel, Field

from markovface.api.schemas.common import Body
from markovface.core.domain import KeyRole


class NewKey(Body):
    """What a key is to allow."""

    role: KeyRole
    collection: str | None = Field(None, description="The only one that it reaches. By default it reaches all.")
    label: str | None = Field(None, description="What it is for.")


class Key(BaseModel):
    """A key without its secret."""

    id: str
    role: KeyRole
    collection: str | None
    label: str | None
    created_at: datetime


class IssuedKey(Key):
    """A key that has just been made."""

    key: str = Field(description="The secret. Only its hash is stored, so it is never shown again.")


class KeyPage(BaseModel):
    """Some keys, oldest first."""

    items: list[Key]
    total: int
    next_cursor: str | None
