"""Two replicas, and what the soak does to them and to their database."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.cluster import Cluster, free_port

_LONG_FREEZE = 7  # seconds, which is past a query's deadline. One in ten is so long


class Replica:
    """A `markovface serve` that can be ended and started again on its port."""

    def __init__(self, workers: int, env: Mapping[str, str], log: Path) -> None:
        port = free_port()
        self.url, self._env, self._log = f"http://127.0.0.1:{port}", env, log
        self._command = [sys.executable, "-m", "markovface", "serve", "--port", str(port), "--workers", str(workers)]
        self.start()

    def start(self) -> None:
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, env=self._env, stderr=log)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                httpx.get(f"{self.url}/readyz", trust_env=False, timeout=60).raise_for_status()
                return
            time.sleep(0.1)
        raise RuntimeError(f"A replica did not recover. Its log ends:\n{self._log.read_text()[-3000:]}")

    def processes(self) -> list[psutil.Process]:
        return _family(self._process.pid)

    def workers(self) -> list[psutil.Process]:
        return [one for one in self.processes() if _is_worker(one)] or self.processes()[:1]

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def kill(self) -> None:
        _signal(self.processes(), psutil.Process.kill)
        self._process.wait()


def faults(replicas: Sequence[Replica], cluster: Cluster | None, rng: random.Random) -> dict[str, Callable[[], None]]:
    """By name. The first replica has several workers. Each returns once what it stopped is on its way back."""

    def freeze(processes: Sequence[psutil.Process]) -> None:
        _signal(processes, psutil.Process.suspend)
        time.sleep(_LONG_FREEZE if rng.random() < 0.1 else rng.uniform(0.1, 1))
        _signal(processes, psutil.Process.resume)

    def restart(end: Callable[[Replica], None]) -> None:
        end(replica := rng.choice(replicas))
        replica.start()

    def crash(server: Cluster) -> None:
        server.stop()
        time.sleep(rng.uniform(0, 1))
        server.start()

    kinds: dict[str, Callable[[], None]] = {
        "worker killed": lambda: rng.choice(replicas[0].workers()).kill(),
        "worker frozen": lambda: freeze([rng.choice(replicas[0].workers())]),
        "replica killed": lambda: restart(Replica.kill),
        "replica frozen": lambda: freeze(rng.choice(replicas).processes()),
        "replica restarted": lambda: restart(Replica.stop),
    }
    if cluster:
        kinds |= {"database frozen": lambda: freeze(_family(cluster.pid)), "database crashed": lambda: crash(cluster)}
    return kinds


def _family(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def _is_worker(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return "spawn_main" in " ".join(process.cmdline())
    return False


def _signal(processes: Sequence[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)
