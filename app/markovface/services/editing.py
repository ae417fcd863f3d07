"""Changes to a person's samples. Enrollment, correction, erasure, merging and import all go through here.

Nothing is computed under the write lock. The person is read and retrained first, and the result is written only if
they have not changed since. Otherwise that short step is repeated; no photo is looked at again.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from markovface.core.domain import Details, Person, Quality, Sample
from markovface.core.errors import TooLargeError, UnavailableError
from markovface.core.limits import MAX_SAMPLES_PER_PERSON
from markovface.core.timing import stage
from markovface.pipeline.engine import Engine
from markovface.pipeline.learning import Contribution, Totals, Trained
from markovface.services import identities
from markovface.services.gallery import Snapshot
from markovface.storage.database import Store
from markovface.storage.transaction import Contents

_RETRY_SECONDS = 60


@dataclass(frozen=True)
class NewPerson:
    """Somebody whom an edit creates."""

    details: Details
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

    def store_contribution(self, contents: Contents, tag: str, sample_key: int) -> None:
        contents.features.add_contribution(sample_key, tag, self.sample.quality or Quality(0), self.contribution)


@dataclass(frozen=True, eq=False)
class Edit:
    """One change to one person, which is made whole or not at all."""

    person: Person | NewPerson
    added: Sequence[StudiedSample] = ()
    replaced: Sequence[StudiedSample] = ()  # new faces for samples that exist
    removed: Sequence[str] = ()  # sample ids
    absorbed: Person | None = None  # who is erased in the same step
    details: Details | None = None  # new ones for a person who exists

    @property
    def changes_samples(self) -> bool:
        return bool(self.added or self.replaced or self.removed)


def totals_of(contents: Contents, person: Person | NewPerson, now: Snapshot) -> Totals | None:
    """None for somebody without samples."""
    if isinstance(person, NewPerson):
        return None
    stored = contents.features.totals(person, now.tag)
    return stored or now.engine.learner.total(one for _, one in contents.features.contributions(person, now.tag))


def apply(store: Store, now: Snapshot, plan: Callable[[Contents], Edit]) -> Person:
    """`plan` reads what it needs and says what to change. It is called again whenever another writer was quicker."""
    deadline = time.monotonic() + _RETRY_SECONDS
    while time.monotonic() < deadline:
        with stage("train"):
            with store.read() as contents:
                now.require_served(contents)
                edit = plan(contents)
                if isinstance(edit.person, Person) and not (edit.changes_samples or edit.absorbed or edit.details):
                    return edit.person
                totals = _totals_after(contents, edit, now) if edit.changes_samples else None
            trained = now.engine.learner.learn(totals) if totals else None
        with store.write() as contents:
            now.require_served(contents)
            if _still_applies(contents, edit):
                return _write(contents, edit, now.tag, trained)
    raise UnavailableError("gallery_changing", "Too many requests are changing this person at once.")


def _totals_after(contents: Contents, edit: Edit, now: Snapshot) -> Totals | None:
    """An addition builds on the totals. Anything else sums the rest anew, so that no trace of what went stays."""
    person, learner = edit.person, now.engine.learner
    if len(edit.added) + (person.samples if isinstance(person, Person) else 0) > MAX_SAMPLES_PER_PERSON:
        raise TooLargeError("too_many_samples", f"A person has at most {MAX_SAMPLES_PER_PERSON} samples.")
    if isinstance(person, Person) and (edit.replaced or edit.removed):
        anew = {one.sample.id: one.contribution for one in edit.replaced}
        stored = contents.features.contributions(person, now.tag)
        before = learner.total(anew.get(key, one) for key, one in stored if key not in edit.removed)
    else:
        before = totals_of(contents, person, now)
    return learner.total((one.contribution for one in edit.added), before)


def _still_applies(contents: Contents, edit: Edit) -> bool:
    persons, person = contents.persons, edit.person
    if isinstance(person, NewPerson):
        return not (identities.holder(contents, person.details) or (person.id and persons.find(person.id)))
    return all(persons.is_unchanged(one) for one in (person, edit.absorbed) if one)


def _write(contents: Contents, edit: Edit, tag: str, trained: Trained | None) -> Person:
    person = edit.person
    if isinstance(person, NewPerson):
        person = contents.persons.add(person.details, person.id, person.created_at)
    if edit.absorbed:
        contents.names.hand_over(edit.absorbed.key, person.key)
        contents.persons.remove([edit.absorbed.key])  # first, so that their ids are free to be kept
    if edit.details:
        identities.require_free(contents, edit.details, person)
        contents.persons.describe(person, edit.details)
    if edit.changes_samples:
        outgoing = [*edit.removed, *(one.sample.id for one in edit.replaced)]
        incoming = [one.sample for one in edit.replaced]
        incoming += [replace(one.sample, id=contents.samples.free_id(one.sample.id)) for one in edit.added]
        keys = contents.samples.change(person, outgoing, incoming)
        for one, key in zip((*edit.replaced, *edit.added), keys, strict=True):
            one.store_contribution(contents, tag, key)
    if trained:
        contents.features.add_person(person, tag, trained)
    return contents.persons.get(person.id)
