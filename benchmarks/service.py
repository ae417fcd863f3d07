"""A real `markovface serve` on chosen cores, and a client light enough not to be what is measured."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.cluster import free_port


@dataclass(frozen=True)
class Call:
    path: str
    body: bytes
    content_type: str

    @classmethod
    def of(cls, path: str, files: Sequence[tuple[str, tuple[str, bytes]]], **form: str) -> "Call":
        request = httpx.Request("POST", "http://localhost", files=files, data=form)
        return cls(path, request.read(), request.headers["content-type"])


@dataclass(frozen=True)
class Timing:
    ms: float
    stages: dict[str, float]  # ms, from the Server-Timing header
    reply: Any


class Service:
    def __init__(self, port: int, process: psutil.Process) -> None:
        self.seconds_to_ready, self.pid = 0.0, process.pid
        self.port, self.url, self._process = port, f"http://127.0.0.1:{port}", process
        self._connection = HTTPConnection("127.0.0.1", port)
        self._used = 0.0

    def another_client(self) -> "Service":
        return Service(self.port, self._process)

    def send(self, call: Call) -> Timing:
        if time.perf_counter() - self._used > 2:  # the server closes idle connections
            self._connection.close()
            self._connection.connect()
        started = time.perf_counter()
        self._connection.request("POST", call.path, call.body, {"content-type": call.content_type})
        response = self._connection.getresponse()
        body, self._used = response.read(), time.perf_counter()
        if response.status >= 300:
            raise RuntimeError(body.decode())
        stages = (part.strip().split(";dur=") for part in response.headers["server-timing"].split(","))
        return Timing(1000 * (self._used - started), {name: float(ms) for name, ms in stages}, json.loads(body))

    def resident_mb(self) -> float:
        return float(sum(p.memory_info().rss for p in (self._process, *self._process.children(recursive=True))) / 1e6)


@contextmanager
def serving(data_dir: Path, cores: Sequence[int], workers: int | None = None, /, **settings: str) -> Iterator[Service]:
    port = free_port()
    command = [sys.executable, "-m", "markovface", "serve", "--port", str(port)]
    command += ["--workers", str(workers)] if workers else []
    started = time.perf_counter()
    with pinned(cores):
        process = subprocess.Popen(command, env=environment(data_dir, **settings), stderr=subprocess.DEVNULL)
    with process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False, timeout=300).raise_for_status()
                    break
                time.sleep(0.05)
            else:
                raise RuntimeError("The service did not start. Run `markovface serve` to see why.")
            service = Service(port, psutil.Process(process.pid))
            service.seconds_to_ready = time.perf_counter() - started
            yield service
        finally:
            process.terminate()


def environment(data_dir: Path, **settings: str) -> dict[str, str]:
    """Of our own settings, only the folder of the neural files is passed on."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("MARKOVFACE_") or k == "MARKOVFACE_MODEL_DIR"}
    return env | {f"MARKOVFACE_{name.upper()}": text for name, text in (settings | {"data_dir": str(data_dir)}).items()}


@contextmanager
def pinned(cores: Sequence[int]) -> Iterator[None]:
    """This thread, and whatever it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
