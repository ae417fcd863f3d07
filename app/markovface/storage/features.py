"""What the models derive from samples: each one's contribution, and each person's features and D-ASM."""

from collections.abc import Iterator

from sqlalchemy import Connection, delete, insert, select

from markovface.core.domain import Person, Quality
from markovface.pipeline.index import Entry
from markovface.pipeline.learning import Contribution, Totals, Trained
from markovface.storage import entries
from markovface.storage.samples import OLDEST_FIRST
from markovface.storage.tables import contributions, derived, persons, samples
from markovface.storage.vectors import VectorRepository

_FEW_SAMPLES = 5  # whose contributions are added about as quickly as their totals are read, which take 270 kB


class FeatureRepository:
    """Stores derived data under the tag of the models that made it, and never mixes two tags."""

    def __init__(self, connection: Connection, collection: int, vectors: VectorRepository) -> None:
        self._connection, self._collection, self._vectors = connection, collection, vectors

    def contributions(self, person: Person, tag: str) -> Iterator[tuple[str, Contribution]]:
        """With each one's sample id, oldest first."""
        query = select(samples.c.id, contributions.c.data).join_from(samples, contributions).order_by(*OLDEST_FIRST)
        for row in self._connection.execute(
            query.where(samples.c.person == person.key, contributions.c.tag == tag)
        ).all():
            yield row.id, Contribution.from_bytes(row.data)

    def totals(self, person: Person, tag: str) -> Totals | None:
        """None for a person with few samples."""
        data = self._connection.scalar(
            select(derived.c.totals).where(derived.c.person == person.key, derived.c.tag == tag)
        )
        return None if data is None else Totals.from_bytes(data)

    def entry(self, person: int, tag: str) -> Entry | None:
        query = entries.ENTRIES.where(persons.c.key == person)
        return entries.entry_of(self._connection.execute(query, {"tag": tag}).one())

    def changed_since(self, revision: int, tag: str) -> dict[int, Entry | None]:
        """See `entries.changes`."""
        return dict(entries.changes(self._connection, self._collection, tag, revision))

    def add_contribution(self, sample_key: int, tag: str, quality: Quality, contribution: Contribution) -> None:
        values = {"quality": quality.score, "problems": " ".join(quality.problems), "data": contribution.to_bytes()}
        self._connection.execute(insert(contributions), {"sample": sample_key, "tag": tag, **values})

    def drop_contributions(self, person: Person, tag: str) -> None:
        own = contributions.c.sample.in_(select(samples.c.key).where(samples.c.person == person.key))
        self._connection.execute(delete(contributions).where(own, contributions.c.tag == tag))

    def add_person(self, person: Person, tag: str, trained: Trained) -> None:
        """They must have nothing under this tag yet."""
        features = trained.features
        halves = {name: getattr(features, name).astype(entries.HALF) for name in ("templates", "traits", "look")}
        values = {
            "samples": features.samples,
            "spread": features.spread,
            "dimensions": features.templates.shape[1],
            "model": trained.model.to_bytes(),
            "totals": trained.totals.to_bytes() if features.samples > _FEW_SAMPLES else None,
        } | {name: array.tobytes() for name, array in halves.items()}
        self._connection.execute(insert(derived), {"person": person.key, "tag": tag, **values})
        self._vectors.add(self._collection, tag, person.key, features.templates)
