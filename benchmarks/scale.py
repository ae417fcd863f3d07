"""A million persons, and a thousand collections, on PostgreSQL with pgvector. All but LFW's 100 are synthetic."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import psycopg

from benchmarks import material
from benchmarks.bench import Bench, heading, in_turns, median_ms, row
from benchmarks.databases import kept_database
from benchmarks.latency import searched
from benchmarks.service import Service, Timing, serving
from benchmarks.synthetic import Filler, real_spread
from markovface import MarkovFace, RefusedError
from markovface.core.arrays import Array
from markovface.research.datasets import Row, read_manifest

_SIZES = (100, 40_000, 1_000_000)
_COLLECTIONS = 1000
_STRANGERS = 200


def scale(bench: Bench) -> None:
    if not bench.postgres:
        print("\nThe part `scale` needs --postgres.")
        return
    databases = _Databases(bench)
    urls = {f"{size:,}": databases.with_persons(size) for size in _SIZES}
    probes, strangers = databases.rows("probe"), databases.rows("stranger")
    with ExitStack() as stack:
        services = {
            name: stack.enter_context(serving(bench.scratch, bench.one, database_url=url)) for name, url in urls.items()
        }
        searches = {name: partial(_searched, service) for name, service in services.items()}
        in_turns(searches, probes[::3])  # loads every real person's D-ASM
        known, unknown = in_turns(searches, probes), in_turns(searches, strangers[:_STRANGERS])
        resident = {name: service.resident_mb() for name, service in services.items()}
        newcomers = material.enrollments(bench.gallery[:100], "new ")
        writes = in_turns({name: service.send for name, service in services.items()}, newcomers)
        for name, service in services.items():
            with MarkovFace(url=service.url) as faces:
                for timing in writes[name]:
                    faces.erase(timing.reply["person"]["id"])

        heading(
            "Persons", "/recognize, ms", "90th percentile", "A stranger, ms", "/enroll, ms", "Resident, MB", "Ready, s"
        )
        figures = [
            [
                median_ms(known[name]),
                np.percentile([timing.ms for timing in known[name]], 90),
                *map(median_ms, (unknown[name], writes[name])),
                resident[name],
                service.seconds_to_ready,
            ]
            for name, service in services.items()
        ]
        for name, values in zip(services, figures, strict=True):
            row(name, *(f"{value:.1f} ({value / first:.2f})" for value, first in zip(values, figures[0], strict=True)))
        heading("Persons", "Named rightly", "Strangers named", "First, where exact search has them first")
        for size, name in zip(_SIZES, services, strict=True):
            right = sum(_name(timing) == probe.person for timing, probe in zip(known[name], probes, strict=True))
            named = sum(_name(timing) is not None for timing in unknown[name])
            row(
                name,
                f"{right} of {len(probes)}",
                f"{named} of {_STRANGERS}",
                databases.recall(size, probes, known[name]),
            )
    _collections(bench, databases, probes)


def _collections(bench: Bench, databases: "_Databases", probes: Sequence[Row]) -> None:
    """Each request goes to another collection, so its person's D-ASM is never at hand."""
    one, many = databases.with_persons(_SIZES[0]), databases.with_collections()
    names = list(databases.templates())
    with (
        serving(bench.scratch, bench.one, database_url=one) as alone,
        serving(bench.scratch, bench.one, database_url=many) as shared,
    ):
        with MarkovFace(url=shared.url) as faces:
            for number in range(1, _COLLECTIONS):
                faces.within(str(number)).info()
        holders = {name: iter(range(len(names) + place, _COLLECTIONS, len(names))) for place, name in enumerate(names)}
        runners: dict[str, Callable[[Row], Timing]] = {
            "One": partial(_searched, alone),
            f"{_COLLECTIONS:,}": lambda probe: _searched(shared, probe, f"&collection={next(holders[probe.person])}"),
        }
        in_turns({"One": runners["One"]}, probes[::3])
        runs = in_turns(runners, probes)
        heading("Collections of 100", "/recognize, ms", "Resident, MB")
        for (name, timings), service in zip(runs.items(), (alone, shared), strict=True):
            ms = median_ms(timings)
            row(name, f"{ms:.1f} ({ms / median_ms(runs['One']):.2f})", f"{service.resident_mb():.0f}")


class _Databases:
    """Those of this part."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._lfw = bench, read_manifest(bench.lfw / "manifest.csv")
        self.spread, self.templates = partial(real_spread, bench), cache(self._templates)

    def rows(self, role: str) -> list[Row]:
        return [one for one in self._lfw if one.role == role]

    def with_persons(self, size: int) -> str:
        def fill(filler: Filler) -> None:
            for vectors in self.spread().draw(size - len(filler.real)):
                filler.add(1, vectors)

        return self._made(str(size), fill if size > _SIZES[0] else None)

    def with_collections(self) -> str:
        """Beside the default, each has one real person."""

        def fill(filler: Filler) -> None:
            names = list(filler.real)
            for number in range(1, _COLLECTIONS):
                (vectors,) = self.spread().draw(len(names) - 1, number)
                filler.add(filler.add_collection(str(number)), vectors, [names[number % len(names)]])

        return self._made("collections", fill)

    def recall(self, size: int, probes: Sequence[Row], timings: Sequence[Timing]) -> str:
        found = [(probe.person, face) for probe, timing in zip(probes, timings, strict=True) if (face := _face(timing))]
        vectors, real = np.array([face["embedding"] for _, face in found], np.float32), self.templates()
        chunks = chain([np.array(list(real.values()))], self.spread().draw(size - len(real)))
        best = np.max([(vectors @ chunk.T.astype(np.float32)).max(axis=1) for chunk in chunks], axis=0)
        first = [
            min(face["candidates"], key=lambda candidate: candidate["distance"])["name"] == person
            for (person, face), vector, cosine in zip(found, vectors, best, strict=True)
            if vector @ real[person] > cosine - 1e-5
        ]
        return f"{sum(first)} of {len(first)}"

    def _templates(self) -> dict[str, Array]:
        with psycopg.connect(self.with_persons(_SIZES[0])) as connection:
            return {name: np.frombuffer(values[5], "<f2") for name, values in Filler(connection).real.items()}

    def _made(self, suffix: str, add: Callable[[Filler], None] | None) -> str:
        """Without `add`, LFW's gallery. With it, a copy of that."""

        def fill(url: str) -> None:
            if add:
                with psycopg.connect(url, autocommit=True) as connection:
                    add(Filler(connection))
                return
            with MarkovFace(database_url=url, features="sface") as faces:
                for photo in self.rows("gallery"):
                    with suppress(RefusedError):
                        faces.enroll(photo.person, photo.path, select="central", force=True)

        return kept_database(self._bench, suffix, fill, str(_SIZES[0]) if add else None)


def _searched(service: Service, photo: Row, query: str = "") -> Timing:
    return searched(service, photo.path.read_bytes(), f"embedding=true{query}")


def _face(timing: Timing) -> dict[str, Any] | None:
    """LFW's person is the one in the middle."""
    middle = complex(timing.reply["image"]["width"], timing.reply["image"]["height"]) / 2
    boxes = [(face, face["box"]) for face in timing.reply["faces"]]
    offsets = [(abs(complex(b["x"] + b["width"] / 2, b["y"] + b["height"] / 2) - middle), face) for face, b in boxes]
    return min(offsets, key=lambda pair: pair[0])[1] if offsets else None


def _name(timing: Timing) -> str | None:
    match = (_face(timing) or {}).get("match")
    return str(match["name"]) if match else None
