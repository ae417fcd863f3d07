"""Changes to a person's samples. Enrollment, correction, erasure, merging and import all go through here.

Nothing is computed under the write lock. The person is read and retrained first, and the result is written only if
they have not changed since. Otherwise that short step is repeated; no photo is looked at again.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from markovface.core.domain import Person, Quality, Sample
from markovface.core.errors import OutdatedError, TooLargeError, UnavailableError
from markovface.core.limits import LOCK_WAIT_SECONDS, MAX_SAMPLES_PER_PERSON
from markovface.core.timing import stage
from markovface.pipeline.engine import Engine
from markovface.pipeline.learning import Contribution, Totals, Trained
from markovface.services.gallery import Snapshot
from markovface.storage.database import Database
from markovface.storage.transaction import Transaction


@dataclass(frozen=True)
class NewPerson:
    """Somebody whom an edit creates."""

    name: str
    id: str | None = None
    created_at: datetime | None = None


@dataclass(frozen=True, eq=False)
class StudiedSample:
    """A sample with what the served models made of it."""

    sample: Sample
    contribution: Contribution

    @classmethod
    def of(cls, sample: Sample, engine: Engine) -> "StudiedSample":
        study = engine.study(sample.face)
        return cls(replace(sample, quality=study.quality), study.contribution)

    def store_contribution(self, transaction: Transaction, tag: str, sample_id: str | None = None) -> None:
        quality = self.sample.quality or Quality(0)
        transaction.features.put_contribution(sample_id or self.sample.id, tag, quality, self.contribution)


@dataclass(frozen=True, eq=False)
class Edit:
    """One change to one person, which is made whole or not at all."""

    person: Person | NewPerson
    added: Sequence[StudiedSample] = ()
    replaced: Sequence[StudiedSample] = ()  # new faces for samples that exist
    removed: Sequence[str] = ()  # sample ids
    absorbed: Person | None = None  # who is erased in the same step


def totals_of(transaction: Transaction, person: Person | NewPerson, now: Snapshot) -> Totals | None:
    """None for somebody without samples."""
    if isinstance(person, NewPerson):
        return None
    stored = transaction.features.totals(person, now.tag)
    return stored or now.engine.learner.total(one for _, one in transaction.features.contributions(person, now.tag))


def apply(database: Database, now: Snapshot, plan: Callable[[Transaction], Edit]) -> Person:
    """`plan` reads what it needs and says what to change. It is called again whenever another writer was quicker."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while time.monotonic() < deadline:
        with stage("train"):
            with database.read() as transaction:
                _check_tag(transaction, now)
                edit = plan(transaction)
                if isinstance(edit.person, Person) and not (
                    edit.added or edit.replaced or edit.removed or edit.absorbed
                ):
                    return edit.person
                totals = _totals_after(transaction, edit, now)
            trained = now.engine.learner.learn(totals) if totals else None
        with database.write() as transaction:
            _check_tag(transaction, now)
            if _still_applies(transaction, edit):
                return _write(transaction, edit, now.tag, trained)
    raise UnavailableError("gallery_changing", "Too many requests are changing this person at once.")


def _check_tag(transaction: Transaction, now: Snapshot) -> None:
    if transaction.state.get().tag != now.tag:
        raise OutdatedError


def _totals_after(transaction: Transaction, edit: Edit, now: Snapshot) -> Totals | None:
    """An addition builds on the totals. Anything else sums the rest anew, so that no trace of what went stays."""
    person, learner = edit.person, now.engine.learner
    if len(edit.added) + (person.samples if isinstance(person, Person) else 0) > MAX_SAMPLES_PER_PERSON:
        raise TooLargeError("too_many_samples", f"A person has at most {MAX_SAMPLES_PER_PERSON} samples.")
    if isinstance(person, Person) and (edit.replaced or edit.removed):
        anew = {one.sample.id: one.contribution for one in edit.replaced}
        stored = transaction.features.contributions(person, now.tag)
        before = learner.total(anew.get(key, one) for key, one in stored if key not in edit.removed)
    else:
        before = totals_of(transaction, person, now)
    return learner.total((one.contribution for one in edit.added), before)


def _still_applies(transaction: Transaction, edit: Edit) -> bool:
    persons, person = transaction.persons, edit.person
    if isinstance(person, NewPerson):
        return not (persons.named(person.name) or (person.id and persons.find(person.id)))
    return all(persons.is_unchanged(one) for one in (person, edit.absorbed) if one)


def _write(transaction: Transaction, edit: Edit, tag: str, trained: Trained | None) -> Person:
    person = edit.person
    if isinstance(person, NewPerson):
        person = transaction.persons.add(person.name, person.id, person.created_at)
    if edit.absorbed:
        transaction.persons.remove(edit.absorbed)  # first, so that their samples can keep their ids
    if edit.removed:
        transaction.samples.remove(person, edit.removed)
    for one in edit.replaced:
        transaction.samples.replace_face(person, one.sample)
        one.store_contribution(transaction, tag)
    for one in edit.added:
        one.store_contribution(transaction, tag, transaction.samples.add(person, one.sample).id)
    if trained:
        transaction.features.put_person(person, tag, trained)
    return transaction.persons.get(person.id)
