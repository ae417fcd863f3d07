"""Synthetic persons, written straight into a PostgreSQL database that has some real ones."""

import io
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import psycopg

from benchmarks.bench import Bench, heading, row
from markovface import MarkovFace
from markovface.core.arrays import Array, unit_rows
from markovface.research.datasets import indices_by, read_manifest
from markovface.storage.columns import checksum

_CHUNK = 50_000
_DERIVED = "person, tag, samples, spread, dimensions, templates, traits, look, model"


@dataclass(frozen=True)
class Spread:
    """A Gaussian with the mean and covariance of real persons' vectors."""

    real: Array  # (n, d)

    def draw(self, count: int, seed: int = 0) -> Iterator[Array]:
        """In chunks, as they are stored."""
        rng, root = np.random.default_rng(seed), np.linalg.cholesky(np.cov(self.real.T)).astype(np.float32)
        for start in range(0, count, _CHUNK):
            noise = rng.standard_normal((min(_CHUNK, count - start), len(root)), np.float32)
            yield unit_rows(noise @ root.T + self.real.mean(axis=0)).astype("<f2")


@cache
def real_spread(bench: Bench) -> Spread:
    """That of LFW's training persons. It prints how like them the synthetic ones are."""
    training = [one for one in read_manifest(bench.lfw / "manifest.csv") if one.role == "train"]
    photos = [training[indices[0]].path for indices in indices_by(one.person for one in training).values()]
    with MarkovFace(data_dir=bench.database("sface")) as faces:
        largest = [face for photo in photos for face in faces.detect(photo, embedding=True).faces[:1]]
    spread = Spread(np.array([face.embedding for face in largest], np.float32))
    heading(f"Among {len(spread.real):,} vectors", "Cosine to the nearest other: median", "90th percentile")
    for title, vectors in (("Real", spread.real), ("Synthetic", next(spread.draw(len(spread.real))))):
        row(title, *(f"{value:.3f}" for value in np.percentile(_nearest_cosines(vectors), [50, 90])))
    return spread


def _nearest_cosines(vectors: Array) -> Array:
    """From each to the nearest other."""
    cosines = vectors.astype(np.float32) @ vectors.T
    np.fill_diagonal(cosines, -1)
    return np.asarray(cosines.max(axis=1))


class Filler:
    """A synthetic person has a real one's traits, no photo, and a D-ASM of a kilobyte, so that a million fit a disk."""

    def __init__(self, connection: psycopg.Connection) -> None:
        self._connection = connection
        query = f"SELECT name, {_DERIVED} FROM derived JOIN details USING (person) ORDER BY person"
        self.real = {name: row for name, *row in connection.execute(query.encode(), binary=True)}
        self._model = _shrunk(next(iter(self.real.values()))[-1])

    def add_collection(self, name: str) -> int:
        made = self._connection.execute("INSERT INTO collections VALUES (DEFAULT, 0, 0, 0) RETURNING key").fetchall()
        self._connection.execute(
            "INSERT INTO collection_names VALUES (DEFAULT, %s, %s, %s)", [made[0][0], checksum(name), name]
        )
        return int(made[0][0])

    def add(self, collection: int, vectors: Array, copied: Sequence[str] = ()) -> None:
        """With copies of the real persons of these names."""
        run, count, real = self._connection.execute, len(vectors) + len(copied), list(self.real.values())
        ((last,),) = run("SELECT setval('persons_key_seq', (SELECT max(key) FROM persons) + %s)", [count]).fetchall()
        keys = range(last - count + 1, last + 1)
        names = [*copied, *(f"synthetic {key}" for key in keys[len(copied) :])]
        rows = [self.real[name][1:] for name in copied]
        for number, vector in enumerate(vectors):
            _, tag, samples, spread, dimensions, _, traits, look, _ = real[number % len(real)]
            rows.append([tag, samples, spread, dimensions, vector.tobytes(), traits, look, self._model])
        self._copy("persons (key, collection, samples, revision)", ((key, collection, 1, 0) for key in keys))
        self._copy(
            "details (person, collection, id, id_checksum, name, name_checksum, folded, created_at, metadata)",
            (
                (
                    key,
                    collection,
                    own := uuid.uuid4().hex,
                    checksum(own),
                    name,
                    checksum(name),
                    name,
                    "2000-01-01",
                    "{}",
                )
                for key, name in zip(keys, names, strict=True)
            ),
        )
        self._copy(f"derived ({_DERIVED})", ((key, *row) for key, row in zip(keys, rows, strict=True)))
        run(
            "UPDATE collections SET persons = persons + %s, enrolled = enrolled + %s WHERE key = %s",
            [count, count, collection],
        )

    def _copy(self, target: str, rows: Iterable[Sequence[object]]) -> None:
        with self._connection.cursor().copy(f"COPY {target} FROM STDIN".encode()) as copy:
            for values in rows:
                copy.write_row(values)


def _shrunk(model: bytes) -> bytes:
    """Of the same shapes, so that a search with it takes as long, but of values that compress to nearly nothing."""
    arrays = dict(np.load(io.BytesIO(model)))
    arrays = {
        name: array.round(2).astype(np.float16)
        if array.ndim < 3 and name.endswith("mean")
        else np.full_like(array, 0.01)
        for name, array in arrays.items()
    }
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()
