"""Keeps the workers of `serve` running."""

import logging
import time
from contextlib import suppress
from socket import socket

from uvicorn import Config
from uvicorn.supervisors.multiprocess import Multiprocess, Process

_SILENCE_SECONDS = 60  # after which a worker counts as hung. A large gallery takes a while to load
_LEAST_LIFE_SECONDS = 3  # between two starts in one place

_log = logging.getLogger("markovface.workers")


class Supervisor(Multiprocess):
    """uvicorn's own waits out its health check for a worker that has died, and stops all if one cannot start."""

    def __init__(self, config: Config, sockets: list[socket]) -> None:
        super().__init__(config, sockets)
        self._asked: dict[Process, float] = {}  # when each was sent the ping that it has not answered
        self._started: dict[int, float] = {}

    def keep_subprocess_alive(self) -> None:
        for place, worker in enumerate(self.processes):
            if self._is_well(worker) or time.monotonic() < self._started.get(place, 0) + _LEAST_LIFE_SECONDS:
                continue
            worker.kill()
            worker.join()
            self._asked.pop(worker, None)
            _log.error("A worker has ended with the code %s, and is replaced.", worker.exitcode)
            self.processes[place], self._started[place] = Process(self.config, self.sockets), time.monotonic()
            self.processes[place].start()

    def join_all(self) -> None:
        """A frozen worker must not keep the service from stopping."""
        deadline = time.monotonic() + (self.config.timeout_graceful_shutdown or 0) + 3
        for worker in self.processes:
            worker.process.join(max(deadline - time.monotonic(), 0))
            worker.process.kill()
            worker.join()

    def _is_well(self, worker: Process) -> bool:
        with suppress(OSError, EOFError):
            if worker.parent_conn.poll():
                worker.parent_conn.recv()
                self._asked.pop(worker, None)
            if worker not in self._asked:
                worker.parent_conn.send(b"ping")
                self._asked[worker] = time.monotonic()
            return worker.process.is_alive() and time.monotonic() < self._asked[worker] + _SILENCE_SECONDS
        return False
