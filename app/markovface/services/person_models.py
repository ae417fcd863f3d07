"""The D-ASMs that this process has used last."""

import threading
from collections import OrderedDict
from collections.abc import Iterable

from markovface.core.errors import OutdatedError
from markovface.pipeline.index import Entry
from markovface.pipeline.learning import PersonModel
from markovface.storage.database import Database

_CAPACITY = 200  # about 300 kB each


class PersonModels:
    """Loads a person's D-ASM when they are first shortlisted, and keeps it for a while. Threads may share one.

    It is kept under the person's entry. A change to the person makes a new entry, so none is ever stale.
    """

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._models: OrderedDict[Entry, PersonModel] = OrderedDict()
        self._forgettings = 0

    def get(self, tag: str, entry: Entry) -> PersonModel:
        with self._lock:
            if entry in self._models:
                self._models.move_to_end(entry)
                return self._models[entry]
            forgettings = self._forgettings
        with self._database.read() as transaction:
            if (model := transaction.features.model(entry.id, tag)) is None:
                raise OutdatedError
        with self._lock:
            if forgettings == self._forgettings:  # or this person may have been erased while their model was read
                self._models[entry] = model
            if len(self._models) > _CAPACITY:
                self._models.popitem(last=False)
        return model

    def forget(self, entries: Iterable[Entry] | None = None) -> None:
        """Those of these persons or, by default, all: what was erased must not linger in memory."""
        with self._lock:
            self._forgettings += 1
            ids = None if entries is None else {entry.id for entry in entries}
            for entry in [entry for entry in self._models if ids is None or entry.id in ids]:  # earlier entries too
                del self._models[entry]
