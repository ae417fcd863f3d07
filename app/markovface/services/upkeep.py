"""Work that no request waits for."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from markovface.core.errors import MarkovFaceError, UnavailableError
from markovface.services.erasure import Erasure
from markovface.services.gallery import Galleries
from markovface.storage.database import Database

_PAUSE_SECONDS = 2
_PATIENCE_SECONDS = 2  # with an erasure, after which the next round goes on with it

_log = logging.getLogger("markovface.upkeep")


class Upkeep:
    """Finishes erasures, and makes even an idle process forget whom another has erased. Threads may share one."""

    def __init__(self, database: Database, galleries: Galleries) -> None:
        self.erasure, self._database, self._galleries = Erasure(database), database, galleries
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._thread: threading.Thread | None = None
        self._revision = -1

    def after_erasure(self, patience: float = _PATIENCE_SECONDS, *, of_collection: bool = False) -> bool:
        """Whether it is complete. If not, it goes on in the background: what is committed must not fail any more."""
        with suppress(UnavailableError):
            if (self.erasure.finish if of_collection else self.erasure.scrub)(patience):
                return True
        self.start()
        return False

    def start(self) -> None:
        with self._lock:
            self._thread = self._thread or self.repeat(self._round)

    def repeat(self, work: Callable[[], object], seconds: float = _PAUSE_SECONDS) -> threading.Thread:
        """On a thread of its own, with such a pause before each time, until `close`."""

        def run() -> None:
            while not self._stop.wait(seconds):
                try:
                    with suppress(MarkovFaceError):  # the database is down, or was rebuilt: requests report that
                        work()
                except Exception:
                    _log.exception("Upkeep failed, and will be tried again")

        (thread := threading.Thread(target=run, daemon=True)).start()
        return thread

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join(2 * _PATIENCE_SECONDS)
            with suppress(UnavailableError):
                self.erasure.finish(0)

    def _round(self) -> None:
        try:
            if (revision := self._database.state().revision) != self._revision:
                self._galleries.refresh()
                self._revision = revision
        finally:
            self.erasure.finish(_PATIENCE_SECONDS)
