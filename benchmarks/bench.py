"""What all parts of the benchmark share: the photos, two enrolled databases, the peer, and how to take turns."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import TypeVar

from benchmarks import material
from benchmarks.peers import OpenCV
from benchmarks.service import Service, Timing, pinned, serving
from markovface.core.settings import load_settings
from markovface.research.datasets import read_manifest

T = TypeVar("T")
FEATURES = ("sface", "descriptor")


class Bench:
    """One run's material. Whatever is measured on one core runs on `one`, and the client on the other."""

    def __init__(self, muct: Path, caltech: Path, lfw: Path, postgres: str | None, scratch: Path) -> None:
        self.lfw, self.postgres = lfw, postgres
        rows = read_manifest(muct / "manifest.csv")
        self.gallery, self.probes = ([row for row in rows if row.role == role] for role in ("gallery", "probe"))
        self.objects = [row for row in read_manifest(caltech / "manifest.csv") if row.role != "train"]
        self.photos, self.scratch = [row.path.read_bytes() for row in self.probes], scratch
        self.cores = sorted(os.sched_getaffinity(0))[:2]
        self.one = self.cores[:1]
        self.opencv = OpenCV(load_settings().model_dir)

    def database(self, features: str) -> Path:
        """A copy of the one with MUCT's gallery."""
        if not (self.scratch / features).exists():
            with ThreadPoolExecutor() as pool:
                list(pool.map(self._enroll, FEATURES, self.cores))
        return shutil.copytree(self.scratch / features, mkdtemp(dir=self.scratch) / Path("data"))

    @contextmanager
    def services(self) -> Iterator[dict[str, Service]]:
        """One for each of FEATURES, on one core."""
        with ExitStack() as stack:
            yield {name: stack.enter_context(serving(self.database(name), self.one)) for name in FEATURES}

    def in_process(self, function: Callable[[T], object]) -> Callable[[T], Timing]:
        """The function, timed on the core that the services use."""

        def run(argument: T) -> Timing:
            with pinned(self.one):
                return timed(function, argument)

        return run

    def _enroll(self, features: str, core: int) -> None:
        with serving(self.scratch / features, [core], features=features) as service:
            for call in material.enrollments(self.gallery):
                service.send(call)


def in_turns(runners: Mapping[str, Callable[[T], Timing]], inputs: Sequence[T]) -> dict[str, list[Timing]]:
    """What is compared takes turns, ten inputs at a time, so that a busy moment of the machine hits all alike."""
    runs: dict[str, list[Timing]] = {name: [] for name in runners}
    for start in range(0, len(inputs), 10):
        for name, runner in runners.items():
            runs[name] += map(runner, inputs[start : start + 10])
    return runs


def timed(function: Callable[[T], object], argument: T) -> Timing:
    started = time.perf_counter()
    function(argument)
    return Timing(1000 * (time.perf_counter() - started), {}, None)


def median_ms(timings: Iterable[Timing]) -> float:
    return median(timing.ms for timing in timings)


def beside_peer(runs: Mapping[str, Sequence[Timing]], unit: float = 1) -> list[str]:
    """The peer's median, then each of FEATURES' with its ratio to that."""
    peer, ours = median_ms(runs["peer"]), [median_ms(runs[name]) for name in FEATURES]
    return [f"{peer / unit:.1f}", *(f"{ms / unit:.1f} ({ms / peer:.2f})" for ms in ours)]


def heading(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
