"""A thread that does some work again and again."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from markovface.core.errors import MarkovFaceError
from markovface.storage.patience import patiently

_log = logging.getLogger("markovface.upkeep")


class Repeater:
    """Pauses before each round. A failure is logged, and the next round tries again. Threads may share one."""

    def __init__(self, work: Callable[[], object], seconds: float) -> None:
        self._work, self._seconds = work, seconds
        self.stopped, self._woken, self._lock = threading.Event(), threading.Event(), threading.Lock()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Unless it has started already."""
        with self._lock:
            if not self._thread:
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def wake(self) -> None:
        """Cuts the pause short."""
        self._woken.set()
        self.start()

    def stop(self, patience: float) -> bool:
        """Waits up to so many seconds for a round to end. Returns whether it had been started."""
        self.stopped.set()
        self._woken.set()
        if self._thread:
            self._thread.join(patience)
        return self._thread is not None

    def _run(self) -> None:
        while True:
            self._woken.wait(self._seconds)
            self._woken.clear()
            if self.stopped.is_set():
                return
            try:
                with suppress(MarkovFaceError), patiently():  # requests report a database that is down
                    self._work()
            except Exception:
                _log.exception("Upkeep failed, and will be tried again")
