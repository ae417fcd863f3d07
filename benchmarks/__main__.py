"""python -m benchmarks MUCT_FOLDER. Needs Linux, two cores, the `bench` extra and 7 GB of temporary space."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks import capacity, latency, ways_in
from benchmarks.bench import Bench
from benchmarks.service import pinned
from markovface.services.wiring import configure_libraries

_PARTS = {
    "latency": latency.recognize,
    "ways-in": ways_in.requests,
    "commands": ways_in.commands,
    "throughput": capacity.throughput,
    "memory": capacity.memory,
    "samples": capacity.samples,
    "scale": capacity.scale,
}


def main(muct: Path, caltech: Path | None = None, only: list[str] | None = None) -> None:
    """Prints Markdown tables. Caltech-101 gives the backgrounds, and by default lies beside MUCT.

    --only takes latency, ways-in, commands, throughput, memory, samples or scale, and may be repeated.
    """
    configure_libraries()
    parts = [_PARTS[name] for name in only or _PARTS]
    with TemporaryDirectory() as scratch:
        bench = Bench(muct, caltech or muct.resolve().parent / "caltech", Path(scratch))
        with pinned(bench.cores[-1:]):
            for part in parts:
                part(bench)


if __name__ == "__main__":
    typer.run(main)
