"""This process's view of who is enrolled, kept in step with the database."""

import threading
from dataclasses import dataclass
from functools import cache, lru_cache, partial

from app.domain import FeatureKind, Person
from app.errors import UnavailableError
from app.pipeline.gallery import Entry, Gallery, PersonFeatures
from app.pipeline.models import ModelStore
from app.pipeline.recognizer import ModelOf, PersonModel, Recognizer
from app.pipeline.stored_face import restore
from app.storage.database import Database
from app.storage.repository import FeatureRow, Repository, State

_CACHED_MODELS = 512  # about 200 kB each


class OutdatedError(Exception):
    """A person of the snapshot has been erased or rebuilt since it was taken."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    state: State
    recognizer: Recognizer
    entries: dict[int, Entry]  # by the person's key
    gallery: Gallery
    model_of: ModelOf


class Registry:
    def __init__(self, database: Database, store: ModelStore, false_match_rate: float) -> None:
        self._database, self.store = database, store
        self.recognizer = cache(partial(store.recognizer, false_match_rate=false_match_rate))
        self._cached_model = lru_cache(_CACHED_MODELS)(self._load_model)
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        """Holds every write that has returned, from any process. Only what changed is read."""
        with self._lock, self._database.read() as repository:
            state = repository.state()
            if self._snapshot is None or self._snapshot.state != state:
                self._snapshot = self._caught_up(repository, state)
            return self._snapshot

    def served(self, state: State) -> FeatureKind:
        """The features that the database uses now."""
        for kind in FeatureKind:
            if self.store.tag(kind) == state.tag:
                return kind
        raise UnavailableError("models_changed", "The database was rebuilt with other models. Restart this service.")

    def retrain(self, repository: Repository, person: Person) -> None:
        """Bring a person's features and D-ASM in line with their samples, inside the caller's transaction."""
        kind = self.served(repository.state())
        if found := self.derive(repository, person, kind):
            repository.put_derived(person, self.store.tag(kind), *found)

    def derive(self, repository: Repository, person: Person, kind: FeatureKind) -> tuple[FeatureRow, bytes] | None:
        """None for a person without samples."""
        recognizer = self.recognizer(kind)
        faces = [restore(sample.face, recognizer.general) for sample in repository.samples(person)]
        if not faces:
            return None
        features, model = recognizer.person_features(faces), recognizer.person_model(faces)
        return FeatureRow(features.templates, features.spread, features.samples), model.to_bytes()

    def _caught_up(self, repository: Repository, state: State) -> Snapshot:
        kind = self.served(state)
        tag, last = self.store.tag(kind), self._snapshot
        since, entries = (last.state.revision, dict(last.entries)) if last and last.state.tag == tag else (-1, {})
        for key, person_id, name, row in repository.changed_since(since, tag):
            entries.pop(key, None)
            if row:
                entries[key] = Entry(person_id, name, PersonFeatures(row.templates, row.spread, row.samples))
        for key in repository.removed_since(since):
            entries.pop(key, None)
        if last and last.entries.keys() - entries.keys():
            self._cached_model.cache_clear()  # an erased person does not linger in memory
        return Snapshot(
            state, self.recognizer(kind), entries, Gallery(entries.values()), partial(self._cached_model, tag)
        )

    def _load_model(self, tag: str, entry: Entry) -> PersonModel:
        """A write makes a new Entry, and entries are cached by identity, so the cache is never stale."""
        with self._database.read() as repository:
            data = repository.model(entry.id, tag)
        if data is None:
            raise OutdatedError
        return PersonModel.from_bytes(data)
