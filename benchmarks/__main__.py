"""python -m benchmarks MUCT_FOLDER. Needs Linux, two cores, the `bench` extra and 7 GB of temporary space."""

import itertools
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
import typer

from benchmarks import material
from benchmarks.peers import dlib_pipeline, opencv_pipeline
from benchmarks.service import Service, Timing, pinned, serving
from markovface import MarkovFace
from markovface.core.limits import MAX_SAMPLES_PER_PERSON
from markovface.core.settings import load_settings
from markovface.research.datasets import read_manifest
from markovface.services.wiring import configure_libraries

_STAGES = ("decode", "detect", "align", "pose", "quality", "features", "search", "chain", "gallery")
_MIXED_SIZES = ((120, 160), (240, 320), (480, 640), (700, 900), (960, 1280), (1500, 2000))
T = TypeVar("T")
Runs = dict[str, list[Timing]]


class Benchmark:
    """What is compared takes turns, 20 photos at a time, so that a busy moment of the machine hits all alike."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        rows = read_manifest(folder / "manifest.csv")
        self.gallery, self.rows = ([row for row in rows if row.role == role] for role in ("gallery", "probe"))
        self.photos, self.scratch = [row.path.read_bytes() for row in self.rows], scratch
        self.cores = sorted(os.sched_getaffinity(0))[:2]
        self.one = self.cores[:1]
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._enroll, ("descriptor", "sface"), self.cores))

    def latency(self) -> None:
        phone = [material.resized(row, 3000, 4000) for row in self.rows[:: len(self.rows) // 6]]
        with serving(self.scratch / "sface", self.one) as sface, serving(self.scratch / "descriptor", self.one) as ours:
            first = ours.send(material.probe(self.photos[0])).ms
            runs = self._in_turns(
                {
                    "default": partial(_recognise, ours, ""),
                    "`paper`, 10 states": partial(_recognise, ours, "mode=paper&shortlist=10"),
                    "`sface`": partial(_recognise, sface, ""),
                    "OpenCV, in process": partial(self._peer, opencv_pipeline(load_settings().model_dir)),
                    "dlib, in process": partial(self._peer, dlib_pipeline()),
                },
                self.photos[::2],
            )
            large = f"default, 12 MP ({median(map(len, phone)) / 1e6:.1f} MB)"
            runs |= self._in_turns({large: partial(_recognise, ours, "")}, phone * 8)
            clip = ours.send(material.video(self.rows))
        print(f"| ms | Median | 99th percentile | {' | '.join(_STAGES)} |\n{'|---' * (3 + len(_STAGES))}|")
        for name, timings in runs.items():
            stages = (
                f"{median(t.stages.get(s, 0) for t in timings):.1f}" if timings[0].stages else "" for s in _STAGES
            )
            tail = np.percentile([timing.ms for timing in timings], 99)
            print(f"| {name} | {_median(timings):.1f} | {tail:.1f} | {' | '.join(stages)} |")
        default, opencv = _median(runs["default"]), _median(runs["OpenCV, in process"])
        after = median(t.ms - t.stages["decode"] - t.stages["detect"] for t in runs["`paper`, 10 states"])
        print("\n| Measure | Result |\n|---|---|")
        _line("Default, against dlib", f"{default / _median(runs['dlib, in process']):.2f}")
        _line("Default, against OpenCV", f"{default / opencv:.2f}")
        _line("`sface`, against OpenCV", f"{_median(runs['`sface`']) / opencv:.2f}")
        _line("All after detection in `paper` mode, HTTP included, against OpenCV", f"{after / opencv:.2f}")
        _line("12 MP, against 480×640", f"{_median(runs[large]) / default:.2f}")
        _line("First request after /readyz, against the median", f"{first / default:.2f}")
        _line(
            "Video, 720p with two faces, at 5 frames a second",
            f"{material.VIDEO_SECONDS * 1000 / clip.ms:.1f} times real time",
        )

    def throughput(self) -> None:
        """Six clients, which share the two cores, send for three seconds. The median of five such turns."""
        setups = {
            "one core": (self.one, None),
            "two cores": (self.cores, None),
            "two cores, with `--workers 1`": (self.cores, 1),
        }
        calls = [material.probe(photo) for photo in self.photos[::10]]

        def rate(service: Service) -> float:
            def answered(client: Service) -> int:
                sent = itertools.takewhile(lambda _: time.perf_counter() < started + 3, itertools.cycle(calls))
                return len([client.send(call) for call in sent])

            clients, started = [service.another_client() for _ in range(6)], time.perf_counter()
            with pinned(self.cores), ThreadPoolExecutor(len(clients)) as pool:
                return sum(pool.map(answered, clients)) / (time.perf_counter() - started)

        with ExitStack() as stack:
            services = [stack.enter_context(serving(self.scratch / "descriptor", *setup)) for setup in setups.values()]
            rates = np.median([[rate(service) for service in services] for _ in range(5)], axis=0)
        for name, found in zip(setups, rates, strict=True):
            _line(f"Throughput on {name}", f"{found:.0f} a second ({found / rates[0]:.2f})")

    def scale(self, sizes: Sequence[int]) -> None:
        newcomers = material.enrollments(self.gallery[:100], "new ")
        with ExitStack() as stack:
            services = {}
            for size in sizes:
                material.grow_gallery(shutil.copytree(self.scratch / "descriptor", self.scratch / str(size)), size)
                services[f"{size:,}"] = stack.enter_context(serving(self.scratch / str(size), self.one))
            searches = self._in_turns({n: partial(_recognise, s, "") for n, s in services.items()}, self.photos)
            memory = {name: service.resident_mb() for name, service in services.items()}
            writes = [[service.send(call) for service in services.values()] for call in newcomers]
        search = [_median(timings) for timings in searches.values()]
        write = [_median(timings) for timings in zip(*writes, strict=True)]
        print("\n| Persons, all but 52 synthetic | Latency, ms | Enrolling, ms | Resident, MB |\n|---|---|---|---|")
        for name, s, w in zip(services, search, write, strict=True):
            print(f"| {name} | {s:.1f} ({s / search[0]:.2f}) | {w:.0f} ({w / write[0]:.2f}) | {memory[name]:.0f} |")

    def samples(self) -> None:
        """Adding a photo to a person who has one, and to one who has nearly as many as there can be."""
        row, turns = self.gallery[0], 20
        with serving(shutil.copytree(self.scratch / "descriptor", self.scratch / "samples"), self.one) as service:
            for start in range(0, MAX_SAMPLES_PER_PERSON - turns, 98):
                service.send(material.more_photos(row, "many", range(start, start + 98)))
            few, many = [], []
            for turn in range(turns):
                service.send(material.more_photos(row, f"one {turn}", range(1)))
                few.append(service.send(material.more_photos(row, f"one {turn}", range(1, 2))))
                many.append(service.send(material.more_photos(row, "many", range(-turn - 1, -turn))))
        times = f"{_median(few):.0f} ms; {_median(many):.0f} ms ({_median(many) / _median(few):.2f})"
        _line("Adding a photo to a person with one sample; with 980 to 999", times)

    def interfaces(self) -> None:
        """The same photos through the library, here and against a server, and one through the command."""
        folder, photos = self.scratch / "descriptor", self.photos[::5]
        with (
            serving(folder, self.one) as service,
            MarkovFace(data_dir=folder) as here,
            MarkovFace(url=service.url) as there,
        ):
            runners = {
                "in process": partial(self._peer, here.recognize),
                "against a server": partial(_timed, there.recognize),
            }
            runs = self._in_turns(runners, photos)
            command = [sys.executable, "-m", "markovface", "recognize", self.rows[0].path, "--url", service.url]
            calls = [_timed(partial(subprocess.run, check=True, capture_output=True), command) for _ in range(7)]
        for name, timings in runs.items():
            _line(f"The library's `recognize`, {name}", f"{_median(timings):.1f} ms")
        _line("`markovface recognize --url`, one photo, from start to exit", f"{_median(calls) / 1000:.2f} s")

    def memory(self) -> None:
        rng, rows = np.random.default_rng(0), self.rows[::9]
        sizes = [
            np.rint(np.multiply(_MIXED_SIZES[i % 6], rng.uniform(0.8, 1.2, 2))).astype(int) for i in range(len(rows))
        ]
        photos = [*map(material.resized, rows, *zip(*sizes, strict=True)), material.resized(rows[0], 3000, 4000)]
        calls, readings = [material.probe(photo) for photo in photos], []
        with serving(self.scratch / "descriptor", self.one) as service:
            for _ in range(5):
                for index in rng.integers(len(calls), size=1000):
                    service.send(calls[index])
                readings.append(f"{service.resident_mb():.0f}")
        _line("Resident MB after each 1,000 of 5,000 requests of mixed sizes", ", ".join(readings))

    def _enroll(self, features: str, core: int) -> None:
        with serving(self.scratch / features, [core], features=features) as service:
            for call in material.enrollments(self.gallery):
                service.send(call)

    def _in_turns(self, runners: Mapping[str, Callable[[bytes], Timing]], photos: Sequence[bytes]) -> Runs:
        runs: Runs = {name: [] for name in runners}
        for start in range(0, len(photos), 20):
            for name, runner in runners.items():
                runs[name] += map(runner, photos[start : start + 20])
        return runs

    def _peer(self, pipeline: Callable[[bytes], object], photo: bytes) -> Timing:
        with pinned(self.one):
            return _timed(pipeline, photo)


def _timed(function: Callable[[T], object], argument: T) -> Timing:
    started = time.perf_counter()
    function(argument)
    return Timing(1000 * (time.perf_counter() - started), {}, None)


def _recognise(service: Service, query: str, photo: bytes) -> Timing:
    timing = service.send(material.probe(photo, query))
    if not timing.reply["faces"]:
        raise RuntimeError("No face was found, so this time would mean nothing.")
    return timing


def _median(timings: Sequence[Timing]) -> float:
    return median(timing.ms for timing in timings)


def _line(measure: str, result: str) -> None:
    print(f"| {measure} | {result} |", flush=True)


def main(muct: Path, only: str = "") -> None:
    """Prints Markdown tables. --only takes latency, throughput, interfaces, samples, memory or scale."""
    configure_libraries()
    with TemporaryDirectory() as scratch:
        benchmark = Benchmark(muct, Path(scratch))
        parts: dict[str, Callable[[], None]] = {
            "latency": benchmark.latency,
            "throughput": benchmark.throughput,
            "interfaces": benchmark.interfaces,
            "samples": benchmark.samples,
            "memory": benchmark.memory,
            "scale": partial(benchmark.scale, (100, 10_000, 100_000)),
        }
        with pinned(benchmark.cores[-1:]):
            for name in [only] if only else parts:
                parts[name]()


if __name__ == "__main__":
    typer.run(main)
