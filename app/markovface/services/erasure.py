"""What remains to be done once an erasure has been committed."""

import time
from dataclasses import dataclass

from markovface.storage.database import Database

_BATCH = 200  # samples that are erased in one transaction


@dataclass(frozen=True)
class Erasure:
    """The database records what is left, so any process can finish it, after a crash too. Threads may share one."""

    database: Database

    def is_pending(self) -> bool:
        state = self.database.state()
        return state.scrubbed < state.erased or self._any_withdrawn()

    def finish(self, patience: float) -> bool:
        """Whether all was done within about so many seconds."""
        deadline = time.monotonic() + patience
        while (withdrawn := self._any_withdrawn()) and (started := time.monotonic()) < deadline:
            with self.database.write() as transaction:
                transaction.collections.purge(_BATCH)
            time.sleep((time.monotonic() - started) / 2)  # other writers' turn
        return self.scrub(deadline - time.monotonic()) and not withdrawn

    def scrub(self, patience: float) -> bool:
        """The same for what has been deleted so far: it must leave the database's log too."""
        if (state := self.database.state()).scrubbed < state.erased:
            if not self.database.scrub(patience):
                return False
            with self.database.write() as transaction:
                transaction.state.mark_scrubbed(state.erased)
        return True

    def _any_withdrawn(self) -> bool:
        with self.database.read() as transaction:
            return transaction.collections.any_withdrawn()
