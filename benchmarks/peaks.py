"""A worker's memory under the largest photos that it takes."""

import io
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks import material
from benchmarks.bench import FEATURES, Bench, heading, row
from benchmarks.service import Service, serving

_AT_ONCE = 4
_LARGEST = 10_300, 7_760
_FILES: tuple[tuple[tuple[int, int], str, dict[str, Any]], ...] = (
    (_LARGEST, "WEBP", {"method": 0}),
    (_LARGEST, "PNG", {"compress_level": 1}),
    (_LARGEST, "JPEG", {"progressive": True}),
    ((16_320, 12_240), "JPEG", {}),
    ((65_000, 100), "PNG", {}),
)


def peaks(bench: Bench) -> None:
    """Each is sent four times at once, to a worker with four threads, and searched for the smallest faces."""
    calls = []
    with Image.open(bench.probes[0].path) as portrait:
        for size, kind, options in _FILES:
            (wall := Image.new("RGB", size, "grey")).paste(portrait)
            wall.save(file := io.BytesIO(), kind, **options)
            calls.append(material.probe(file.getvalue(), "min_face=12"))
    heading("MB of a worker", "Idle", "At most", "Afterwards")
    for features in FEATURES:
        with (
            serving(bench.database(features), bench.cores, threads=str(_AT_ONCE)) as service,
            ThreadPoolExecutor(_AT_ONCE) as pool,
        ):
            idle = service.resident_mb()
            for call in calls:
                list(pool.map(Service.send, [service.another_client() for _ in range(_AT_ONCE)], [call] * _AT_ONCE))
            time.sleep(5)
            (peak,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{service.pid}/status").read_text())
            row(features, *(f"{mb:,.0f}" for mb in (idle, int(peak) * 1024 / 1e6, service.resident_mb())))
