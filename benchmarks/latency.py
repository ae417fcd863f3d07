"""One /recognize request over HTTP, against the peers in process."""

from functools import partial
from statistics import median

import numpy as np

from benchmarks import material
from benchmarks.bench import FEATURES, Bench, beside_peer, heading, in_turns, median_ms, row
from benchmarks.peers import dlib_pipeline
from benchmarks.service import Service, Timing

_STAGES = ("decode", "detect", "align", "pose", "quality", "features", "search", "chain", "gallery")


def recognize(bench: Bench) -> None:
    frames = partial(material.frames, bench.probes, bench.objects, 1920, 1080, 60)
    inputs = {
        "480×640, one face": (bench.photos[::2], 1),
        "480×640, one shaken face": ([material.shaken(row) for row in bench.probes[::6]], 1),
        "1080p, empty": (frames(0), 0),
        "1080p, one face": (frames(1), 1),
        "1080p, ten faces": (frames(10), 10),
    }
    stages = {}
    heading("ms", "OpenCV", *FEATURES)
    with bench.services() as services:
        first = services["sface"].send(material.probe(bench.photos[1])).ms
        for title, (photos, faces) in inputs.items():
            ours = {name: partial(searched, service) for name, service in services.items()}
            runs = in_turns({"peer": bench.in_process(bench.opencv.embed), **ours}, photos)
            for name in FEATURES:
                check_faces(runs[name], faces)
                stages[f"{name}, {title}"] = runs[name]
            row(title, *beside_peer(runs))
        paper = partial(searched, services["descriptor"], query="mode=paper&shortlist=10")
        others = in_turns({"paper": paper, "dlib": bench.in_process(dlib_pipeline())}, bench.photos[::13])

    heading("ms", "99th percentile", *_STAGES, "the rest")
    for title, timings in sorted(stages.items(), key=lambda item: item[0].startswith("descriptor")):
        parts = [median(timing.stages.get(stage, 0) for timing in timings) for stage in _STAGES]
        rest = median(timing.ms - sum(timing.stages.values()) for timing in timings)
        row(title, *(f"{ms:.1f}" for ms in (np.percentile([timing.ms for timing in timings], 99), *parts, rest)))
    heading("480×640, one face", "ms")
    row("The first request after /readyz, with `sface`", f"{first:.1f}")
    row("`descriptor` in `paper` mode, with 10 states", f"{median_ms(others['paper']):.1f}")
    row("dlib", f"{median_ms(others['dlib']):.1f}")


def searched(service: Service, photo: bytes, query: str = "") -> Timing:
    return service.send(material.probe(photo, query))


def check_faces(timings: list[Timing], faces: int) -> None:
    if (found := median(len(timing.reply["faces"]) for timing in timings)) != faces:
        raise RuntimeError(f"{found} faces were found instead of {faces}, so this time would mean nothing.")
