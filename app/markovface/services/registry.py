"""This process's view of who is enrolled, kept in step with the database."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import TypeVar

from markovface.core.domain import FeatureKind, Person
from markovface.core.errors import UnavailableError
from markovface.core.settings import Settings
from markovface.core.timing import stage
from markovface.pipeline.engine import Engine, build_engine, model_store
from markovface.pipeline.gallery import Entry, Gallery, PersonFeatures
from markovface.pipeline.recognizer import ModelOf, PersonModel
from markovface.pipeline.stored_face import restore
from markovface.storage.database import Database
from markovface.storage.repository import FeatureRow, Repository, State

T = TypeVar("T")
_CACHED_MODELS = 200  # about 300 kB each
_ATTEMPTS = 5


class OutdatedError(Exception):
    """A person of the snapshot has been erased or rebuilt since it was taken."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    state: State
    engine: Engine
    gallery: Gallery
    model_of: ModelOf


class Registry:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self.store = database, model_store(settings)
        self.engine = cache(partial(build_engine, self.store, settings))
        self._cached_model = lru_cache(_CACHED_MODELS)(self._load_model)
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    @property
    def known_persons(self) -> int:
        """As of the last snapshot."""
        return len(self._snapshot.gallery) if self._snapshot else 0

    def snapshot(self) -> Snapshot:
        """Holds every write that has returned, from any process. Only what changed is read."""
        with stage("gallery"):
            with self._database.read() as repository:
                if (last := self._snapshot) and last.state == repository.state():
                    return last
            with self._lock, self._database.read() as repository:
                self._snapshot = self._caught_up(repository)
                return self._snapshot

    def with_snapshot(self, work: Callable[[Snapshot], T], first: Snapshot | None = None) -> T:
        """Work that reads D-ASMs begins again if one of them has gone in the meantime."""
        for attempt in range(_ATTEMPTS):
            try:
                return work(first if first and not attempt else self.snapshot())
            except OutdatedError:
                continue
        raise UnavailableError("gallery_changing", "Persons are being erased too quickly to finish a search.")

    def served(self, state: State) -> FeatureKind:
        """The features that the database uses now."""
        for kind in FeatureKind:
            if self.store.tag(kind) == state.tag:
                return kind
        raise UnavailableError("models_changed", "The database was rebuilt with other models. Restart this service.")

    def retrain(self, repository: Repository, person: Person) -> None:
        """Bring a person's features and D-ASM in line with their samples, inside the caller's transaction."""
        kind = self.served(repository.state())
        with stage("train"):
            if found := self.derive(repository, person, kind):
                repository.put_derived(person, self.store.tag(kind), *found)

    def derive(self, repository: Repository, person: Person, kind: FeatureKind) -> tuple[FeatureRow, bytes] | None:
        """None for a person without samples."""
        recognizer = self.engine(kind).recognizer
        if not (samples := repository.samples(person)):
            return None
        features, model = recognizer.learn(restore(sample.face, recognizer.general) for sample in samples)
        return FeatureRow(features.templates, features.spread, features.samples), model.to_bytes()

    def forget(self) -> None:
        """After an erasure: clear the database's log and this process's memory."""
        self._database.scrub()
        self.snapshot()

    def _caught_up(self, repository: Repository) -> Snapshot:
        state, last = repository.state(), self._snapshot
        kind = self.served(state)
        tag, since, gallery = self.store.tag(kind), -1, Gallery()
        if last and last.state.tag == tag and last.state.revision <= state.revision:  # it falls if a backup is restored
            since, gallery = last.state.revision, last.gallery
        changes: dict[int, Entry | None] = dict.fromkeys(repository.removed_since(since) if gallery else ())
        for key, person_id, name, row in repository.changed_since(since, tag):
            changes[key] = Entry(person_id, name, PersonFeatures(**vars(row))) if row else None
        if since < 0 or any(map(gallery.get, changes)):
            self._cached_model.cache_clear()  # nothing that was erased lingers in memory
        return Snapshot(state, self.engine(kind), gallery.updated(changes), partial(self._cached_model, tag))

    def _load_model(self, tag: str, entry: Entry) -> PersonModel:
        """A write makes a new Entry, and entries are cached by identity, so the cache is never stale."""
        with self._database.read() as repository:
            data = repository.model(entry.id, tag)
        if data is None:
            raise OutdatedError
        return PersonModel.from_bytes(data)
