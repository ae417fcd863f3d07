"""The D-ASMs that this process has used last."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from markovface.core.errors import OutdatedError
from markovface.pipeline.index import Entry
from markovface.pipeline.learning import PersonModel
from markovface.storage.database import Database

_CAPACITY = 200  # about 300 kB each


class _Version(NamedTuple):
    collection: int
    tag: str
    person: int
    revision: int


class PersonModels:
    """Loads a person's D-ASM when they are first shortlisted, and keeps it for a while. Threads may share one.

    It is kept under the person's revision, so none is ever stale.
    """

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._models: OrderedDict[_Version, PersonModel] = OrderedDict()
        self._forgettings = 0

    def get(self, collection: int, tag: str, entry: Entry) -> PersonModel:
        version = _Version(collection, tag, entry.key, entry.revision)
        with self._lock:
            if version in self._models:
                self._models.move_to_end(version)
                return self._models[version]
            forgettings = self._forgettings
        if (data := self._database.model(entry.key, tag)) is None:
            raise OutdatedError
        model = PersonModel.from_bytes(data)
        with self._lock:
            if forgettings == self._forgettings:  # or this person may have been erased while their model was read
                self._models[version] = model
            if len(self._models) > _CAPACITY:
                self._models.popitem(last=False)
        return model

    def forget(self, collection: int, revisions: Callable[[Collection[int]], Mapping[int, int]] | None = None) -> None:
        """What was erased must not linger in memory. Given persons' present `revisions`, the unchanged stay."""
        with self._lock:
            self._forgettings += 1
            held = [version for version in self._models if version.collection == collection]
        current = revisions([version.person for version in held]) if held and revisions else {}
        with self._lock:
            for version in held:
                if current.get(version.person) != version.revision:
                    self._models.pop(version, None)
