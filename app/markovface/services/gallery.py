"""This process's view of who is enrolled, kept in step with the database."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from markovface.core.errors import NotFoundError, OutdatedError, UnavailableError
from markovface.core.timing import stage
from markovface.pipeline.engine import Engine
from markovface.pipeline.index import Index, MemoryIndex
from markovface.pipeline.reranking import ModelOf
from markovface.services.engines import Engines
from markovface.services.person_models import PersonModels
from markovface.storage.collections import Status
from markovface.storage.database import Database, Store
from markovface.storage.transaction import Contents

T = TypeVar("T")
_ATTEMPTS = 5


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A collection's persons at one revision, with the engine that compares faces with them by its settings."""

    status: Status
    engine: Engine
    index: Index
    model_of: ModelOf

    @property
    def tag(self) -> str:
        return str(self.status.tag)

    def require_served(self, contents: Contents) -> None:
        """The database must not have been rebuilt since, nor the collection replaced by one of the same name."""
        if (contents.status.tag, contents.status.collection.key) != (self.tag, self.status.collection.key):
            raise OutdatedError


class Galleries:
    """Follows the revisions of the collections that this process has been asked about. Threads may share one."""

    def __init__(self, database: Database, engines: Engines) -> None:
        self._database, self._engines, self._models = database, engines, PersonModels(database)
        self._snapshots: dict[int, Snapshot] = {}
        self._locks: dict[int, threading.Lock] = {}  # so that no collection waits while another is read

    def snapshot(self, store: Store) -> Snapshot:
        """Holds every write that has returned, from any process. Only what changed is read."""
        with stage("gallery"):
            status = self._database.status(store.collection)
            key = status.collection.key
            if (last := self._snapshots.get(key)) and last.status == status:
                return last
            with self._locks.setdefault(key, threading.Lock()), Store(self._database, key).read() as contents:
                self._snapshots[key] = now = self._caught_up(contents, self._snapshots.get(key))
                return now

    def refresh(self) -> None:
        """Catches up with every collection that is held, and lets go of those that were erased."""
        with self._database.read() as transaction:
            current = {status.collection.key: status for status in transaction.collections.page()}
        for key, last in list(self._snapshots.items()):
            try:
                if last.status != current.get(key):
                    self.snapshot(Store(self._database, key))
            except NotFoundError:
                self.drop(key)

    def drop(self, key: int) -> None:
        with self._locks.pop(key, threading.Lock()):
            self._snapshots.pop(key, None)
            self._models.forget(key)

    def _caught_up(self, contents: Contents, last: Snapshot | None) -> Snapshot:
        status, collection, tag = contents.status, contents.status.collection, str(contents.status.tag)
        settings = collection.settings
        engine = self._engines.serving(status.tag).tuned(settings.false_match_rate, settings.min_face)
        if last and (last.tag != tag or last.status.collection.revision > collection.revision):
            last = None  # the revision falls if a backup is restored
        if status.has_vectors:
            index = self._database.vector_index(status)
        elif last and isinstance(last.index, MemoryIndex):
            index = last.index.updated(contents.features.changed_since(last.status.collection.revision, tag))
        else:
            index = MemoryIndex().updated(contents.features.changed_since(-1, tag))
        self._models.forget(collection.key, contents.persons.revisions if last else None)
        return Snapshot(status, engine, index, partial(self._models.get, collection.key, tag))


@dataclass(frozen=True)
class Gallery:
    """Hands out snapshots of one collection. Threads may share one."""

    galleries: Galleries
    store: Store
    false_match_rate: float | None = None  # a request's own

    def snapshot(self) -> Snapshot:
        now = self.galleries.snapshot(self.store)
        return replace(now, engine=now.engine.tuned(self.false_match_rate)) if self.false_match_rate else now

    def pinned(self, status: Status) -> "Gallery":
        """For work in several steps, which must not go on in a new collection of the same name."""
        return replace(self, store=replace(self.store, collection=status.collection.key))

    def with_snapshot(self, work: Callable[[Snapshot], T]) -> T:
        """The work begins again if a person whom it needs is erased, or the database is rebuilt, in the meantime."""
        for _ in range(_ATTEMPTS):
            try:
                return work(self.snapshot())
            except OutdatedError:
                continue
        raise UnavailableError("gallery_changing", "Persons are being erased too quickly to finish a search.")
