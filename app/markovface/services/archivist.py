"""The work on sightings that is done in the background: names, groups and retention."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from markovface.core.errors import NotFoundError, OutdatedError
from markovface.pipeline.grouping import merit, ranks
from markovface.services import retention
from markovface.services.gallery import Galleries, Gallery
from markovface.services.grouping import Grouping
from markovface.services.naming import Naming
from markovface.services.repeater import Repeater
from markovface.services.sighting_indexes import SightingIndexes
from markovface.services.upkeep import Upkeep
from markovface.storage.backlog import Claim, Task
from markovface.storage.database import Database, Store

_PAUSE_SECONDS = 0.5
_RETENTION_SECONDS = 30
_BATCH = 32  # sightings that are claimed at a time
_BATCH_SECONDS = 4  # for each half of a claim's work, which must end well within its lease
_COURTESY = 3  # while photos are being computed, it rests so many times as long as it has worked
_LONGEST_REST = 0.5  # seconds


class Archivist:
    """Takes its tasks from the database, so every process can run one. Threads may share it."""

    def __init__(self, database: Database, galleries: Galleries, indexes: SightingIndexes, upkeep: Upkeep) -> None:
        self._database, self._galleries, self._indexes, self._upkeep = database, galleries, indexes, upkeep
        self._grouping, self._repeater = Grouping(indexes), Repeater(self._round, _PAUSE_SECONDS)
        self._expired_at = -math.inf
        self.is_busy: Callable[[], bool] = lambda: False  # whether this process is computing for a request

    def start(self) -> None:
        self._repeater.start()

    def wake(self) -> None:
        """Somebody is waiting for its work."""
        self._repeater.wake()

    def close(self) -> None:
        self._repeater.stop(_BATCH_SECONDS)

    def expire(self) -> None:
        """Erases what any collection has kept for too long."""
        self._expired_at = time.monotonic()
        with self._database.read() as transaction:
            keys = transaction.archives.with_retention()
        for key in keys:
            with suppress(NotFoundError):
                if retention.expire(Store(self._database, key)):
                    self._upkeep.after_erasure(0)

    def _round(self) -> None:
        """The collections take turns, a step each."""
        keys: Iterable[int] = [0]
        while keys and not self._repeater.stopped.is_set():
            if time.monotonic() > self._expired_at + _RETENTION_SECONDS:
                self.expire()
            with self._database.read() as transaction:
                keys = transaction.archives.with_work()
            counts = [self._step(Gallery(self._galleries, Store(self._database, key))) for key in keys]
            keys = [key for key, count in zip(keys, counts, strict=True) if count == _BATCH]

    def _step(self, gallery: Gallery) -> int:
        """Returns _BATCH if more may be waiting. Otherwise sightings gather for a while, and share a transaction."""
        with suppress(NotFoundError, OutdatedError):  # the collection has been erased, or the database rebuilt
            gallery.snapshot()  # a process with other models stops here, and claims nothing
            naming, started = Naming(gallery, self._indexes), time.monotonic()
            swept = naming.sweep()
            self._rest(started)
            with gallery.store.write() as contents:
                claim = contents.backlog.claim(_BATCH)
            done: list[int] = []
            try:
                done += self._work(gallery, naming, claim)
            finally:
                self._release(gallery.store, claim, done)
            return _BATCH if swept else len(claim.tasks)
        return 0

    def _work(self, gallery: Gallery, naming: Naming, claim: Claim) -> Iterator[int]:
        """Yields the sightings that are done. The snapshot follows the claim, so no change falls between them."""
        now, tasks = gallery.snapshot(), claim.tasks
        found = {key: naming.recognise(key, now) for key in self._paced(k for k in tasks if tasks[k] is Task.NAME)}
        named = naming.record(claim, found, now) if found else {}
        yield from (key for key, has_name in named.items() if has_name)
        for key in self._paced(k for k in tasks if tasks[k] is Task.GROUP or named.get(k) is False):
            if self._grouping.place(gallery.store, key, now):
                yield key

    def _release(self, store: Store, claim: Claim, done: list[int]) -> None:
        if claim.tasks:
            with store.write() as contents:
                found = contents.sightings.with_keys(done)
                contents.backlog.release(
                    claim, {s.key: ranks(merit(s.quality, is_face=s.is_face), s.id) for s in found}
                )

    def _paced(self, keys: Iterable[int]) -> Iterator[int]:
        deadline = time.monotonic() + _BATCH_SECONDS
        for key in keys:
            if (started := time.monotonic()) > deadline or self._repeater.stopped.is_set():
                return
            yield key
            self._rest(started)

    def _rest(self, started: float) -> None:
        if self.is_busy():
            self._repeater.stopped.wait(min(_COURTESY * (time.monotonic() - started), _LONGEST_REST))
