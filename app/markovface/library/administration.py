"""The library's collections and keys."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from markovface.api.schemas.collections import Collection, CollectionChange, NewCollection
from markovface.api.schemas.common import Paging
from markovface.api.schemas.keys import IssuedKey, Key, NewKey
from markovface.core.domain import KeyRole
from markovface.core.names import clean_collection_name, clean_label
from markovface.library.arguments import UNCHANGED, all_pages, given, plain_id, valid
from markovface.library.backend import AdministrationBackend


@dataclass(frozen=True)
class Collections:
    """`MarkovFace.collections`. A setting that is None is the service's."""

    _backend: Callable[[], AdministrationBackend]

    def create(
        self,
        name: str,
        *,
        false_match_rate: float | None = None,
        min_face: int | None = None,
        keep_days: int | None = None,
    ) -> Collection:
        """Raises `ConflictError` if there is one of that name."""
        settings = {"false_match_rate": false_match_rate, "min_face": min_face, "keep_days": keep_days}
        return self._backend().create_collection(valid(NewCollection, name=clean_collection_name(name), **settings))

    def list(self) -> list[Collection]:
        """Oldest first."""
        return all_pages(self._backend().list_collections, Paging)

    def get(self, name: str) -> Collection:
        return self._backend().get_collection(clean_collection_name(name))

    def update(
        self, name: str, *, false_match_rate: float | None = UNCHANGED, min_face: int | None = UNCHANGED,
        keep_days: int | None = UNCHANGED,
    ) -> Collection:  # fmt: skip
        """What is left out stays as it is."""
        changes = given(false_match_rate=false_match_rate, min_face=min_face, keep_days=keep_days)
        return self._backend().update_collection(clean_collection_name(name), valid(CollectionChange, **changes))

    def erase(self, name: str) -> bool:
        """With its persons, its sightings and its keys. Returns what `MarkovFace.erase` does."""
        return self._backend().erase_collection(clean_collection_name(name))


@dataclass(frozen=True)
class Keys:
    """`MarkovFace.keys`. From the first key on, a server wants one with every request."""

    _backend: Callable[[], AdministrationBackend]

    def create(
        self, role: KeyRole | Literal["recognize", "record", "manage"], *, collection: str | None = None,
        label: str | None = None,
    ) -> IssuedKey:  # fmt: skip
        """The secret is in `key`, and is never shown again. Without a `collection` it reaches all."""
        collection = None if collection is None else clean_collection_name(collection)
        label = None if label is None else clean_label(label)
        return self._backend().create_key(valid(NewKey, role=role, collection=collection, label=label))

    def list(self) -> list[Key]:
        """Oldest first."""
        return all_pages(self._backend().list_keys, Paging)

    def revoke(self, key_id: str) -> None:
        self._backend().revoke_key(plain_id(key_id))
