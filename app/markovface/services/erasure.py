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
        with self.database.read() as transaction:
            state = transaction.state.get()
            return state.scrubbed < state.erased or transaction.collections.any_withdrawn()

    def finish(self, patience: float) -> bool:
        """Whether all was done within about so many seconds."""
        deadline = time.monotonic() + patience
        while True:
            with self.database.read() as transaction:
                state, withdrawn = transaction.state.get(), transaction.collections.any_withdrawn()
            if not withdrawn or (started := time.monotonic()) > deadline:
                break
            with self.database.write() as transaction:
                transaction.collections.purge(_BATCH)
            time.sleep((time.monotonic() - started) / 2)  # other writers' turn
        if state.scrubbed < state.erased:
            if not self.database.scrub(deadline - time.monotonic()):
                return False
            with self.database.write() as transaction:
                transaction.state.mark_scrubbed(state.erased)
        return not withdrawn
