"""What remains to be done once an erasure has been committed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Protocol

from markovface.storage.database import Database
from markovface.storage.transaction import Transaction

_BATCH = 200  # samples or sightings that are erased in one transaction


class _Withdrawals(Protocol):
    def any_withdrawn(self) -> bool: ...

    def purge(self, most: int, /) -> None: ...


@dataclass(frozen=True)
class Erasure:
    """The database records what is left, so any process can finish it, after a crash too. Threads may share one."""

    database: Database

    def is_pending(self) -> bool:
        with self.database.read() as transaction:
            state, parts = transaction.state.get(), (transaction.collections, transaction.archives)
            return state.scrubbed < state.erased or any(part.any_withdrawn() for part in parts)

    def finish(self, patience: float) -> bool:
        """Whether all was done within about so many seconds."""
        deadline = time.monotonic() + patience
        purged = self._purge(attrgetter("collections"), deadline)
        return self.scrub(deadline - time.monotonic()) and purged

    def scrub(self, patience: float) -> bool:
        """The same for all but collections. What has been deleted must leave the database's log too."""
        deadline = time.monotonic() + patience
        purged = self._purge(attrgetter("archives"), deadline, at_least_once=True)
        if (state := self.database.state()).scrubbed < state.erased:
            if not self.database.scrub(deadline - time.monotonic()):
                return False
            with self.database.write() as transaction:
                transaction.state.mark_scrubbed(state.erased)
        return purged

    def _purge(
        self, part: Callable[[Transaction], _Withdrawals], deadline: float, *, at_least_once: bool = False
    ) -> bool:
        pause = 0.0
        while True:
            with self.database.read() as transaction:
                if not part(transaction).any_withdrawn():
                    return True
            if time.monotonic() >= deadline and (pause or not at_least_once):
                return False
            time.sleep(pause)  # other writers' turn
            started = time.perf_counter()
            with self.database.write() as transaction:
                part(transaction).purge(_BATCH)
            pause = (time.perf_counter() - started) / 2
