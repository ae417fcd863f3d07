"""What the models derive from samples: each one's contribution, and each person's features and D-ASM."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import Connection, and_, delete, insert, select

from markovface.core.domain import Person, Quality
from markovface.pipeline.index import Entry
from markovface.pipeline.learning import Contribution, PersonModel, Totals, Trained
from markovface.storage.tables import contributions, derived, persons, samples
from markovface.vision.matching.records import PersonFeatures

_FEW_SAMPLES = 5  # whose contributions are added about as quickly as their totals are read, which take 270 kB
_HALF = np.dtype("<f2")


class FeatureRepository:
    """Stores derived data under the tag of the models that made it, and never mixes two tags."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def contributions(self, person: Person, tag: str) -> Iterator[tuple[str, Contribution]]:
        """With each one's sample id, oldest first."""
        query = select(samples.c.id, contributions.c.data).join_from(samples, contributions).order_by(samples.c.key)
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

    def model(self, person_id: str, tag: str) -> PersonModel | None:
        query = select(derived.c.model).join(persons).where(persons.c.id == person_id, derived.c.tag == tag)
        return None if (data := self._connection.scalar(query)) is None else PersonModel.from_bytes(data)

    def changed_since(self, revision: int, tag: str) -> Iterator[tuple[int, Entry | None]]:
        """The key of each person written after that revision, and their entry unless they have no samples."""
        columns = (derived.c[name] for name in ("templates", "dimensions", "traits", "look", "spread", "samples"))
        joined = persons.outerjoin(derived, and_(derived.c.person == persons.c.key, derived.c.tag == tag))
        query = select(persons.c.key, persons.c.id, persons.c.name, *columns).select_from(joined)
        for row in self._connection.execute(query.where(persons.c.revision > revision)):
            if row.templates is None:
                yield row.key, None
                continue
            templates = np.ndarray((len(row.templates) // (2 * row.dimensions), row.dimensions), _HALF, row.templates)
            traits, look = np.frombuffer(row.traits, _HALF), np.frombuffer(row.look, _HALF)
            yield row.key, Entry(row.id, row.name, PersonFeatures(templates, traits, look, row.spread, row.samples))

    def put_contribution(self, sample_id: str, tag: str, quality: Quality, contribution: Contribution) -> None:
        key = self._connection.scalar(select(samples.c.key).where(samples.c.id == sample_id))
        self._connection.execute(delete(contributions).where(contributions.c.sample == key, contributions.c.tag == tag))
        values = {"quality": quality.score, "problems": " ".join(quality.problems), "data": contribution.to_bytes()}
        self._connection.execute(insert(contributions).values(sample=key, tag=tag, **values))

    def put_person(self, person: Person, tag: str, trained: Trained) -> None:
        features = trained.features
        self._connection.execute(delete(derived).where(derived.c.person == person.key, derived.c.tag == tag))
        self._connection.execute(
            insert(derived).values(
                person=person.key,
                tag=tag,
                samples=features.samples,
                spread=features.spread,
                dimensions=features.templates.shape[1],
                **{name: getattr(features, name).astype(_HALF).tobytes() for name in ("templates", "traits", "look")},
                model=trained.model.to_bytes(),
                totals=trained.totals.to_bytes() if features.samples > _FEW_SAMPLES else None,
            )
        )
