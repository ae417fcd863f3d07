"""What no request waits for after an erasure."""

from contextlib import suppress

from markovface.core.errors import UnavailableError
from markovface.services.erasure import Erasure
from markovface.services.gallery import Galleries
from markovface.services.repeater import Repeater
from markovface.services.sighting_indexes import SightingIndexes
from markovface.storage.database import Database

_PAUSE_SECONDS = 2
_PATIENCE_SECONDS = 2  # with an erasure, after which the next round goes on with it


class Upkeep:
    """Finishes erasures, and makes even an idle process forget what another has erased. Threads may share one."""

    def __init__(self, database: Database, galleries: Galleries, indexes: SightingIndexes) -> None:
        self.erasure, self._database, self._galleries, self._indexes = Erasure(database), database, galleries, indexes
        self._repeater = Repeater(self._round, _PAUSE_SECONDS)
        self._revision = self._erased = -1

    def after_erasure(self, patience: float = _PATIENCE_SECONDS, *, of_collection: bool = False) -> bool:
        """Whether it is complete. If not, it goes on in the background: what is committed must not fail any more."""
        with suppress(UnavailableError):
            self._indexes.refresh()
            if (self.erasure.finish if of_collection else self.erasure.scrub)(patience):
                return True
        self.start()
        return False

    def start(self) -> None:
        self._repeater.start()

    def close(self) -> None:
        if self._repeater.stop(2 * _PATIENCE_SECONDS):
            with suppress(UnavailableError):
                self.erasure.finish(0)

    def _round(self) -> None:
        try:
            state = self._database.state()
            if state.erased != self._erased:
                self._indexes.refresh()
            if state.revision != self._revision:
                self._galleries.refresh()
            self._revision, self._erased = state.revision, state.erased
        finally:
            self.erasure.finish(_PATIENCE_SECONDS)
