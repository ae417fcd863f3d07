"""The other routes, other sizes and formats, the library and the commands. The peer embeds the same faces."""

import itertools
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeVar

from benchmarks import material
from benchmarks.bench import FEATURES, Bench, beside_peer, heading, in_turns, median_ms, row, timed
from benchmarks.latency import check_faces, searched
from benchmarks.service import Call, Service, Timing, environment, pinned, serving
from markovface import MarkovFace

T = TypeVar("T")


def requests(bench: Bench) -> None:
    heading("ms", "OpenCV", *FEATURES)
    with bench.services() as services:

        def compare(title: str, peer: Callable[[T], object], call: Callable[[T], Call], inputs: Sequence[T]) -> None:
            def send(service: Service, one: T) -> Timing:
                return service.send(call(one))

            ours = {name: partial(send, service) for name, service in services.items()}
            row(title, *beside_peer(in_turns({"peer": bench.in_process(peer), **ours}, inputs)))

        def embed_all(photos: Sequence[bytes]) -> object:
            return [*map(bench.opencv.embed, photos)]

        for title, (photos, faces) in _other_photos(bench).items():
            ours = {name: partial(searched, service) for name, service in services.items()}
            runs = in_turns({"peer": bench.in_process(bench.opencv.embed), **ours}, photos)
            for name in FEATURES:
                check_faces(runs[name], faces)
            row(f"/recognize, {title}", *beside_peer(runs))
        compare("/detect", bench.opencv.embed, partial(material.probe, route="detect"), bench.photos[::13])
        fives = [bench.photos[start : start + 5] for start in range(0, 400, 10)]
        compare("/verify, two photos", embed_all, material.verification, [five[:2] for five in fives])
        names = map(str, itertools.count())
        compare("/enroll, five photos", embed_all, lambda five: material.enrollment(next(names), five), fives)
        for height in (360, 1080):
            title = f"/videos/index, {material.VIDEO_SECONDS} s of {height}p with two faces"
            compare(title, bench.opencv.embed_video, material.indexing, [material.video(bench.probes, height)] * 2)

        with ExitStack() as stack:
            here = {name: stack.enter_context(MarkovFace(data_dir=bench.database(name))) for name in FEATURES}
            there = {name: stack.enter_context(MarkovFace(url=service.url)) for name, service in services.items()}
            for title, libraries in (("in process", here), ("against a server", there)):
                timer = bench.in_process if libraries is here else partial(partial, timed)
                runners = {name: timer(faces.recognize) for name, faces in libraries.items()}
                runs = in_turns({"peer": bench.in_process(bench.opencv.embed), **runners}, bench.photos[::5])
                row(f"The library's `recognize`, {title}", *beside_peer(runs))


def commands(bench: Bench) -> None:
    """From start to exit. The peer's figure is its time on one core, without its start."""
    heading("Seconds on one core; on two", "OpenCV, one core", *FEATURES)
    folders = {count: material.person_folders(bench.probes, count, bench.scratch) for count in (100, 1000)}
    (clip := bench.scratch / "clip.mp4").write_bytes(video := material.video(bench.probes, 1080))
    per_photo = median_ms(map(bench.in_process(bench.opencv.embed), bench.photos[:200]))

    def run(cores: Sequence[int], data_dir: Path, *arguments: object) -> float:
        line = [sys.executable, "-m", "markovface", *map(str, arguments)]
        with pinned(cores):
            launch = partial(subprocess.run, env=environment(data_dir), check=True, capture_output=True)
            return timed(launch, line).ms / 1000

    def compare(
        title: str, peer_ms: float | None, *arguments: object, base: Callable[[str], Path] = bench.database
    ) -> None:
        times = ([run(cores, base(name), *arguments) for cores in (bench.one, bench.cores)] for name in FEATURES)
        row(title, f"{peer_ms / 1000:.1f}" if peer_ms else "", *(f"{one:.1f}; {two:.1f}" for one, two in times))

    def empty(features: str) -> Path:
        run(bench.one, folder := bench.database(features) / "empty", "rebuild", "--features", features)
        return folder

    compare("`recognize`, one photo", None, "recognize", bench.probes[0].path)
    for count, folder in folders.items():
        compare(f"`recognize`, {count:,} photos", count * per_photo, "recognize", folder, "--json")
        compare(f"`enroll`, {count:,} photos", count * per_photo, "enroll", folder, "--force", base=empty)
    peer = bench.in_process(bench.opencv.embed_video)(video).ms
    compare(f"`index`, {material.VIDEO_SECONDS} s of 1080p", peer, "index", clip)
    compare("`rebuild` to `lda`, 260 samples", None, "rebuild", "--features", "lda")
    run(bench.one, bench.database("sface"), "export", export := bench.scratch / "export.jsonl")
    compare("`import`, 260 samples", None, "import", export, base=empty)
    with serving(bench.database("sface"), bench.one) as service:
        seconds = min(
            run(bench.cores, bench.scratch, "recognize", bench.probes[0].path, "--url", service.url) for _ in range(3)
        )
        row("`recognize --url`, one photo", "", f"{seconds:.1f}", "")


def _other_photos(bench: Bench) -> dict[str, tuple[list[bytes], int]]:
    """By title, with the number of faces in each."""
    rows = bench.probes[:: len(bench.probes) // 5][:5]
    return {
        "120×160": ([material.resized(one, 120, 160) for one in bench.probes[::13]], 1),
        "12 MP JPEG, one face": ([material.resized(one, 3000, 4000) for one in rows] * 2, 1),
        "12 MP JPEG, ten faces": (material.frames(bench.probes, bench.objects, 4000, 3000, 5, 10) * 2, 10),
        "12 MP HEIC, one face": ([material.resized(rows[0], 3000, 4000, heic=True)] * 5, 1),
        "1080p, 100 faces": (material.frames(bench.probes, bench.objects, 1920, 1080, 3, 100), 100),
    }
