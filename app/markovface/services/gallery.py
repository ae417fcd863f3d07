"""This process's view of who is enrolled, kept in step with the database."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from markovface.core.errors import OutdatedError, UnavailableError
from markovface.core.timing import stage
from markovface.pipeline.engine import Engine
from markovface.pipeline.index import Entry, MemoryIndex
from markovface.pipeline.reranking import ModelOf
from markovface.services.engines import Engines
from markovface.services.person_models import PersonModels
from markovface.storage.database import Database
from markovface.storage.state import State
from markovface.storage.transaction import Transaction

T = TypeVar("T")
_ATTEMPTS = 5


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The enrolled persons at one revision, with the engine whose vectors they can be compared with."""

    state: State
    engine: Engine
    index: MemoryIndex
    model_of: ModelOf

    @property
    def tag(self) -> str:
        return str(self.state.tag)


class Gallery:
    """Follows the database's revisions, and hands out snapshots. Threads may share one."""

    def __init__(self, database: Database, engines: Engines) -> None:
        self._database, self._engines, self._models = database, engines, PersonModels(database)
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    @property
    def known_persons(self) -> int:
        """As of the last snapshot."""
        return len(self._snapshot.index) if self._snapshot else 0

    def snapshot(self) -> Snapshot:
        """Holds every write that has returned, from any process. Only what changed is read."""
        with stage("gallery"):
            if (last := self._snapshot) and last.state == self._database.state():
                return last
            with self._lock, self._database.read() as transaction:
                self._snapshot = self._caught_up(transaction)
                return self._snapshot

    def with_snapshot(self, work: Callable[[Snapshot], T]) -> T:
        """The work begins again if a person whom it needs is erased, or the database is rebuilt, in the meantime."""
        for _ in range(_ATTEMPTS):
            try:
                return work(self.snapshot())
            except OutdatedError:
                continue
        raise UnavailableError("gallery_changing", "Persons are being erased too quickly to finish a search.")

    def _caught_up(self, transaction: Transaction) -> Snapshot:
        state, last = transaction.state.get(), self._snapshot
        engine, tag, since, index = self._engines.serving(state), str(state.tag), -1, MemoryIndex()
        if last and last.tag == tag and last.state.revision <= state.revision:  # it falls if a backup is restored
            since, index = last.state.revision, last.index
        changes: dict[int, Entry | None] = dict.fromkeys(transaction.persons.removed_since(since) if index else ())
        changes.update(transaction.features.changed_since(since, tag))
        self._models.forget(None if since < 0 else filter(None, map(index.get, changes)))
        return Snapshot(state, engine, index.updated(changes), partial(self._models.get, tag))
