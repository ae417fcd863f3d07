"""How many cameras two cores can follow."""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import material
from benchmarks.bench import Bench, heading, row
from benchmarks.service import environment, pinned, serving

_COUNTS = (4, 8, 12)


def cameras(bench: Bench) -> None:
    """Each is a `markovface watch --keep` of a file, which is decoded as a stream is. It asks for 5 frames a second."""
    (clip := bench.scratch / "camera.mp4").write_bytes(material.camera(bench.probes, bench.objects))
    heading("Frames a second of the slowest camera", *(f"{count} cameras" for count in _COUNTS))
    for features in ("sface", "descriptor"):
        row(f"{features}, in process", *(_follow(bench, clip, bench.database(features), count) for count in _COUNTS))
    with serving(bench.database("sface"), bench.cores) as service:
        row("sface, with `--url`", *(_follow(bench, clip, bench.scratch, n, ("--url", service.url)) for n in _COUNTS))


def _follow(bench: Bench, clip: Path, data_dir: Path, count: int, options: Sequence[str] = ()) -> str:
    line = [sys.executable, "-m", "markovface", "watch", str(clip), "--keep", *options, "--source"]
    with pinned(bench.cores):
        watches = [
            subprocess.Popen(
                [*line, str(n)], env=environment(data_dir), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            for n in range(count)
        ]
    counts = [int(re.findall(rb"Frames looked at: (\d+)", watch.communicate()[1])[0]) for watch in watches]
    return f"{min(counts) / material.CAMERA_SECONDS:.1f}"
