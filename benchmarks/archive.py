"""Keeping, grouping and searching sightings, with `sface`. All but LFW's are synthetic."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import material
from benchmarks.bench import Bench, heading, in_turns, median_ms, row
from benchmarks.databases import kept_database
from benchmarks.service import Call, Service, Timing, serving
from benchmarks.synthetic import real_spread
from benchmarks.synthetic_sightings import add_sightings
from markovface import MarkovFace
from markovface.core.settings import load_settings
from markovface.research.datasets import Row, read_manifest

_SIZES = (1_000, 100_000)
_LARGEST = 1_000_000
_BURST = 50  # photos
_STRANGERS = 200


def sightings(bench: Bench) -> None:
    rows = read_manifest(bench.lfw / "manifest.csv")
    gallery, probes, strangers = ([r for r in rows if r.role == role] for role in ("gallery", "probe", "stranger"))
    fill = partial(_fill, bench, strangers[-1].path)
    setups: dict[str, tuple[Path, dict[str, str]]] = {}
    for size in _SIZES:
        fill(size, data_dir=(folder := bench.scratch / f"{size} sightings"))
        setups[f"SQLite, {size:,}"] = folder, {}
    for size in (*_SIZES, _LARGEST) if bench.postgres else ():
        url = kept_database(bench, f"sightings_{size}", partial(_fill_server, fill, size))
        setups[f"PostgreSQL, {size:,}"] = bench.scratch, {"database_url": url}
    with ExitStack() as stack:
        services = {n: stack.enter_context(serving(folder, bench.one, **more)) for n, (folder, more) in setups.items()}
        clients = {name: stack.enter_context(MarkovFace(url=service.url)) for name, service in services.items()}
        searches = {name: partial(_search, service) for name, service in services.items()}
        in_turns(searches, strangers[:1])  # reads the vectors into memory
        keeping: dict[str, list[float]] = {name: [] for name in services}
        for start in range(0, len(gallery), _BURST):
            for name, service in services.items():
                keeping[name].append(_keep(service, clients[name], gallery[start : start + _BURST]))
        known, unknown = in_turns(searches, probes), in_turns(searches, strangers[:_STRANGERS])
        calls = [material.probe(probe.path.read_bytes()) for probe in probes]
        plain = in_turns({name: service.send for name, service in services.items()}, calls)

        heading("Sightings", "Keep and group a photo, ms", "/recognize", "Search", "A stranger", "Resident, MB")
        for name, service in services.items():
            ms, least = np.median(keeping[name]), np.median(keeping[f"{name.partition(',')[0]}, {_SIZES[0]:,}"])
            base = median_ms(plain[name])
            found = (f"{median_ms(runs[name]):.1f} ({median_ms(runs[name]) / base:.2f})" for runs in (known, unknown))
            row(name, f"{ms:.1f} ({ms / least:.2f})", f"{base:.1f}", *found, f"{service.resident_mb():.0f}")
        heading("Sightings", "Searches that find their person", "Of their sightings, %", "Strangers who find any")
        for name, faces in clients.items():
            own = [_own(timing, probe) for timing, probe in zip(known[name], probes, strict=True)]
            wrong = sum(bool(timing.reply["items"]) for timing in unknown[name])
            share = 100 * sum(own) / sum(one.person == probe.person for probe in probes for one in gallery)
            row(name, f"{sum(map(bool, own))} of {len(own)}", f"{share:.1f}", f"{wrong} of {_STRANGERS}")
            for photo in gallery:
                faces.sightings.erase_all(source=_source(photo))


def _fill(bench: Bench, photo: Path, size: int, **where: Any) -> None:
    with MarkovFace(features="sface", **where) as faces:
        faces.recognize(photo, box=faces.detect(photo).faces[0].box, keep=True, source="the first")
        faces.sightings.wait()
    add_sightings(load_settings(**{"database_url": None} | where), real_spread(bench), size)


def _fill_server(fill: Callable[..., None], size: int, url: str) -> None:
    fill(size, database_url=url)


def _keep(service: Service, faces: MarkovFace, photos: Sequence[Row]) -> float:
    """Milliseconds a photo, from the first request until none is pending. The service groups on the same core."""
    calls = [material.probe(photo.path.read_bytes(), f"keep=true&source={_source(photo)}") for photo in photos]
    started = time.perf_counter()
    for call in calls:
        service.send(call)
    faces.sightings.wait()
    return 1000 * (time.perf_counter() - started) / len(calls)


def _search(service: Service, photo: Row) -> Timing:
    return service.send(Call.of("/sightings/search", [("image", ("probe", photo.path.read_bytes()))], select="central"))


def _source(photo: Row) -> str:
    return f"{photo.person}/{photo.path.name}"


def _own(timing: Timing, probe: Row) -> int:
    return len({item["source"] for item in timing.reply["items"] if item["source"].startswith(f"{probe.person}/")})
