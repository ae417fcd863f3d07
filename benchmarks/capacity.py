"""Throughput, memory, and the cost of many samples."""

import itertools
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from benchmarks import material
from benchmarks.bench import FEATURES, Bench, heading, median_ms, row
from benchmarks.peers import resident_mb_after
from benchmarks.service import Service, pinned, serving
from markovface.core.limits import MAX_SAMPLES_PER_PERSON
from markovface.core.settings import load_settings

_MIXED_SIZES = ((120, 160), (240, 320), (480, 640), (700, 900), (960, 1280), (1500, 2000))


def throughput(bench: Bench) -> None:
    """Six clients, which share the two cores, send for three seconds. The median of three such turns."""
    setups = {
        "One core": (bench.one, None),
        "Two cores": (bench.cores, None),
        "Two cores, one worker": (bench.cores, 1),
    }
    calls = [material.probe(photo) for photo in bench.photos[::10]]

    def rate(service: Service) -> float:
        def answered(client: Service) -> int:
            sent = itertools.takewhile(lambda _: time.perf_counter() < started + 3, itertools.cycle(calls))
            return len([client.send(call) for call in sent])

        clients, started = [service.another_client() for _ in range(6)], time.perf_counter()
        with pinned(bench.cores), ThreadPoolExecutor(len(clients)) as pool:
            return sum(pool.map(answered, clients)) / (time.perf_counter() - started)

    heading("Requests a second", *setups)
    for features in FEATURES:
        with ExitStack() as stack:
            services = [stack.enter_context(serving(bench.database(features), *setup)) for setup in setups.values()]
            row(features, *(f"{r:.0f}" for r in np.median([[*map(rate, services)] for _ in range(3)], axis=0)))


def memory(bench: Bench) -> None:
    rng, rows = np.random.default_rng(0), bench.probes[::9]
    sizes = [np.rint(np.multiply(_MIXED_SIZES[i % 6], rng.uniform(0.8, 1.2, 2))).astype(int) for i in range(len(rows))]
    photos = [*map(material.resized, rows, *zip(*sizes, strict=True)), material.resized(rows[0], 3000, 4000)]
    calls = [*map(material.probe, photos)]
    heading("Resident MB", "After each 500 requests of mixed sizes")
    with bench.services() as services:
        for name, service in services.items():
            readings = []
            for _ in range(3):
                for index in rng.integers(len(calls), size=500):
                    service.send(calls[index])
                readings.append(f"{service.resident_mb():.0f}")
            row(name, ", ".join(readings))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        resident = apart.submit(resident_mb_after, photos, load_settings().model_dir).result()
        row("OpenCV, after each photo once", f"{resident:.0f}")


def samples(bench: Bench) -> None:
    """Adding a photo to a person who has one, and to one who has nearly as many as there can be."""
    photo, turns = bench.gallery[0], 20
    with serving(bench.database("sface"), bench.one) as service:
        for start in range(0, MAX_SAMPLES_PER_PERSON - turns, 98):
            service.send(material.more_photos(photo, "many", range(start, start + 98)))
        few, many = [], []
        for turn in range(turns):
            service.send(material.more_photos(photo, f"one {turn}", range(1)))
            few.append(service.send(material.more_photos(photo, f"one {turn}", range(1, 2))))
            many.append(service.send(material.more_photos(photo, "many", range(-turn - 1, -turn))))
    heading("Adding a photo to a person with", "ms")
    row("One sample", f"{median_ms(few):.0f}")
    row("980 to 999 samples", f"{median_ms(many):.0f}")
