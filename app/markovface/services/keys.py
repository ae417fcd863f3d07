"""Making, listing, revoking and checking stored keys."""

import hashlib
import secrets
from contextlib import suppress

from markovface.core.domain import Key, KeyRole
from markovface.core.errors import UnavailableError
from markovface.core.names import clean_label
from markovface.services.upkeep import Upkeep
from markovface.storage.database import Database

PREFIX = "mf_"


class Keys:
    """No key is cached, so a revoked one fails on every replica at once. Threads may share one."""

    def __init__(self, database: Database, upkeep: Upkeep) -> None:
        self._database, self._upkeep = database, upkeep
        self.known_to_exist: bool | None = None  # the last answer of `were_ever_made`, if there has been one
        with suppress(UnavailableError):
            self.were_ever_made()

    def create(self, role: KeyRole, collection: str | None, label: str | None) -> tuple[Key, str]:
        """Also returns the secret, which nobody can be told again."""
        secret, label = PREFIX + secrets.token_hex(24), None if label is None else clean_label(label)
        with self._database.write() as transaction:
            scope = None if collection is None else transaction.collections.get(collection).collection.key
            return transaction.keys.add(_digest(secret), role, scope, label), secret

    def page(self, after: int, limit: int) -> tuple[dict[int, Key], int]:
        """By serial number, oldest first, and how many there are in all."""
        with self._database.read() as transaction:
            return transaction.keys.page(after, limit)

    def revoke(self, key_id: str) -> None:
        with self._database.write() as transaction:
            transaction.keys.remove(key_id)
        self._upkeep.after_erasure(0)

    def with_secret(self, secret: str) -> Key | None:
        if not secret.startswith(PREFIX):
            return None
        with self._database.read() as transaction:
            return transaction.keys.with_digest(_digest(secret))

    def were_ever_made(self) -> bool:
        """Then the service needs a key for good: revoking the last one must not open it."""
        self.known_to_exist = self.known_to_exist or self._database.state().keyed
        return self.known_to_exist


def _digest(secret: str) -> str:
    """The secret is 192 random bits, so neither salt nor a slow hash would add anything."""
    return hashlib.sha256(secret.encode()).hexdigest()
