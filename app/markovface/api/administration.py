"""The operations on collections and keys, in the API's own terms."""

from dataclasses import dataclass

from markovface.api.schemas import collections, keys
from markovface.api.schemas.common import Paging
from markovface.core import domain
from markovface.core.domain import CollectionRef, CollectionSettings
from markovface.services.wiring import Services


@dataclass(frozen=True)
class Administration:
    """A route calls one, and so does the library in process. All block."""

    services: Services

    def create_collection(self, body: collections.NewCollection) -> collections.Collection:
        settings = CollectionSettings(body.false_match_rate, body.min_face, body.keep_days)
        return self._collections(self.services.collections.create(body.name, settings))[0]

    def list_collections(self, options: Paging) -> collections.CollectionPage:
        found, total = self.services.collections.page(int(options.cursor or 0), options.limit + 1)
        cursor = str(found[-2].key) if len(found) > options.limit else None
        return collections.CollectionPage(
            items=self._collections(*found[: options.limit]), total=total, next_cursor=cursor
        )

    def get_collection(self, collection: CollectionRef) -> collections.Collection:
        return self._collections(self.services.collections.get(collection))[0]

    def update_collection(
        self, collection: CollectionRef, body: collections.CollectionChange
    ) -> collections.Collection:
        return self._collections(self.services.collections.configure(collection, body.model_dump(exclude_unset=True)))[
            0
        ]

    def erase_collection(self, collection: CollectionRef) -> bool:
        """Returns whether the last byte is gone."""
        return self.services.collections.erase(collection)

    def create_key(self, body: keys.NewKey) -> keys.IssuedKey:
        key, secret = self.services.keys.create(body.role, body.collection, body.label)
        return keys.IssuedKey.model_validate(vars(key) | {"key": secret})

    def list_keys(self, options: Paging) -> keys.KeyPage:
        found, total = self.services.keys.page(int(options.cursor or 0), options.limit + 1)
        items = [keys.Key.model_validate(vars(key)) for key in found.values()][: options.limit]
        return keys.KeyPage(
            items=items, total=total, next_cursor=str([*found][-2]) if len(found) > len(items) else None
        )

    def revoke_key(self, key_id: str) -> None:
        self.services.keys.revoke(key_id)

    def _collections(self, *stored: domain.Collection) -> list[collections.Collection]:
        counts = self.services.collections.counts(stored)
        return [
            collections.Collection(name=one.name, persons=one.persons, **vars(one.settings), **vars(counts[one.key]))
            for one in stored
        ]
