"""python -m benchmarks MUCT_FOLDER. Needs Linux, two cores, the `bench` extra and 7 GB of temporary space."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks import archive, cameras, capacity, latency, peaks, scale, soak, ways_in
from benchmarks.bench import Bench
from benchmarks.service import pinned
from markovface.services.wiring import configure_libraries

_PARTS = {
    "latency": latency.recognize,
    "ways-in": ways_in.requests,
    "commands": ways_in.commands,
    "throughput": capacity.throughput,
    "memory": capacity.memory,
    "peaks": peaks.peaks,
    "samples": capacity.samples,
    "scale": scale.scale,
    "sightings": archive.sightings,
    "cameras": cameras.cameras,
    "soak": soak.soak,
}


def main(
    muct: Path,
    caltech: Path | None = None,
    lfw: Path | None = None,
    postgres: str | None = None,
    only: list[str] | None = None,
) -> None:
    """Prints Markdown tables. Caltech-101 gives the backgrounds and LFW the persons of `scale` and `sightings`.
    By default they lie beside MUCT.

    `scale` needs --postgres, as in postgresql://user@host/postgres: a server with pgvector, on which it makes and keeps
    databases named markovface_bench_*. `sightings` uses it too, if it is given.

    --only takes latency, ways-in, commands, throughput, memory, peaks, samples, scale, sightings, cameras or soak,
    and may be repeated.
    """
    configure_libraries()
    parts = [_PARTS[name] for name in only or _PARTS]
    with TemporaryDirectory() as scratch:
        beside = muct.resolve().parent
        bench = Bench(muct, caltech or beside / "caltech", lfw or beside / "lfw", postgres, Path(scratch))
        with pinned(bench.cores[-1:]):
            for part in parts:
                part(bench)


if __name__ == "__main__":
    typer.run(main)
