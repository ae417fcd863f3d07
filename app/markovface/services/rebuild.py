"""Deriving every person and sighting again, for other features or newer models."""

import re
from contextlib import suppress
from functools import partial

from markovface.core.domain import FeatureKind, Progress, quietly
from markovface.core.errors import NotFoundError, SetupError
from markovface.core.parallel import in_order
from markovface.core.resources import release
from markovface.pipeline.engine import Engine
from markovface.services.editing import StudiedSample
from markovface.services.engines import Engines
from markovface.services.large_collections import index_large
from markovface.storage.database import Database, Store
from markovface.storage.patience import UPGRADE_SECONDS, patiently
from markovface.storage.state import State
from markovface.storage.transaction import Contents, Transaction

_FEW_SIGHTINGS = 50  # that are measured while writers wait, or a busy camera would put the switch off for ever


@patiently(UPGRADE_SECONDS)
def rebuild(
    database: Database, engines: Engines, kind: FeatureKind, progress: Progress, *, chosen: bool = False
) -> int:
    """Returns how many persons were derived. Services go on with the old features until the last step.

    An interrupted rebuild changes nothing that is served, and the next one goes on from where it stopped.
    Features that a user has `chosen` stay even while the database holds nobody.
    """
    tag, engine = engines.store.tag(kind), engines.of_kind(kind)  # a missing file stops this before anything is done
    derived: set[tuple[int, int]] = set()
    with database.read() as transaction:
        refuse_older_models(transaction.state.get(), engines, tag)
        waiting, kept = transaction.collections.untrained(tag), transaction.archives.unmeasured(tag)
    while True:  # later rounds are for what was added or changed during the one before
        for work, keys, what in ((_derive, waiting, f"{kind} features"), (_measure, kept, "sightings")):
            done = in_order(partial(work, database, engine, tag), keys, engines.store.threads)
            for _ in zip((progress if keys else quietly)(keys, f"Deriving {what}"), done, strict=True):
                pass
        derived.update(waiting)
        progress = quietly
        index_large(database, engines, kind, wait=True)  # or every worker would read them whole after the switch
        with database.write() as transaction:
            refuse_older_models(transaction.state.get(), engines, tag)
            waiting, kept = transaction.collections.untrained(tag), transaction.archives.unmeasured(tag)
            if len(kept) <= _FEW_SIGHTINGS and not waiting:
                for collection, key in kept:
                    _store_measures(transaction.within(collection), engine, tag, key)
                switch(transaction, engines, kind)
                if chosen:
                    transaction.state.mark_chosen()
                return len(derived)


def _derive(database: Database, engine: Engine, tag: str, keys: tuple[int, int]) -> None:
    """If the person changes meanwhile, nothing is stored, and they are still untrained in the next round."""
    store = Store(database, keys[0])
    with suppress(NotFoundError):  # the collection has been erased
        with store.read() as contents:
            person = contents.persons.with_key(keys[1])
            samples = contents.samples.of(person) if person else []
        studied = [StudiedSample.of(sample, engine) for sample in samples]
        if person and (totals := engine.learner.total(one.contribution for one in studied)):
            trained = engine.learner.learn(totals)
            with store.write() as contents:
                if contents.persons.is_unchanged(person) and not contents.features.entry(person.key, tag):
                    contents.features.drop_contributions(person, tag)  # of an earlier round
                    sample_keys = contents.samples.keys(person)
                    for one in studied:
                        one.store_contribution(contents, tag, sample_keys[one.sample.id])
                    contents.features.add_person(person, tag, trained)


def _measure(database: Database, engine: Engine, tag: str, keys: tuple[int, int]) -> None:
    store, key = Store(database, keys[0]), keys[1]
    with suppress(NotFoundError):  # the collection has been erased
        with store.read() as contents:
            faces = [contents.sightings.face(one) for one in contents.sightings.with_keys([key])]
        for observation in map(engine.observe_stored, faces):
            with store.write() as contents:
                if contents.measures.lacks(key, tag):
                    contents.measures.add(key, tag, observation)


def _store_measures(contents: Contents, engine: Engine, tag: str, key: int) -> None:
    (sighting,) = contents.sightings.with_keys([key])
    contents.measures.add(key, tag, engine.observe_stored(contents.sightings.face(sighting)))


def switch(transaction: Transaction, engines: Engines, kind: FeatureKind) -> None:
    tag = engines.store.tag(kind)
    transaction.drop_vectors(other_than=tag)
    transaction.archives.switch(tag)
    transaction.state.switch(kind, tag, release(), engines.store.manifest.release)


def refuse_older_models(state: State, engines: Engines, tag: str) -> None:
    """Or a replica that has not been upgraded yet would undo the upgrade whenever it restarts."""

    def is_newer(theirs: str | None, ours: str) -> bool:
        first, second = ([int(part) for part in re.findall(r"\d+", text)[:3]] for text in (theirs or "", ours))
        return first > second

    if state.tag != tag and is_newer(state.release, release()):
        raise SetupError("newer_database", f"markovface {state.release} built this database. Upgrade to open it.")
    if state.tag != tag and is_newer(state.models_release, engines.store.manifest.release):
        raise SetupError(
            "older_models",
            f"The database has the models of markovface {state.models_release}, and those in {engines.store.folder} "
            "are older. Unset MARKOVFACE_TRAINED_MODELS, or bring them up to date with `markovface train --resume`.",
        )
