"""Binding a database to models: a new one for the first time, and a used one to other features or newer models."""

import re

from markovface.core.domain import FeatureKind, Person, Progress
from markovface.core.errors import SetupError
from markovface.core.resources import release
from markovface.pipeline.engine import Engine
from markovface.services.editing import StudiedSample
from markovface.services.engines import Engines
from markovface.storage.database import Database
from markovface.storage.state import State
from markovface.storage.transaction import Transaction


def rebuild(database: Database, engines: Engines, kind: FeatureKind, progress: Progress) -> int:
    """Returns how many persons were derived. Services go on with the old features until the last step.

    An interrupted rebuild changes nothing that is served, and the next one goes on from where it stopped.
    """
    tag, engine = engines.store.tag(kind), engines.of_kind(kind)  # a missing file stops this before anything is done
    derived: set[str] = set()
    while True:
        with database.write() as transaction:
            _refuse_older_models(transaction.state.get(), engines, tag)
            if not (waiting := transaction.persons.untrained(tag)):
                _switch(transaction, engines, kind)
                return len(derived)
        # Later rounds are for those who were enrolled or changed during the one before.
        for person in waiting if derived else progress(waiting, f"Deriving {kind} features"):
            _derive(database, person, engine, tag)
            derived.add(person.id)


def stored_features(database: Database) -> FeatureKind | None:
    with database.read() as transaction:
        name = transaction.state.get().features
    try:
        return None if name is None else FeatureKind(name)
    except ValueError:
        raise SetupError("newer_database", f"The database uses {name} features. Upgrade markovface.") from None


def upgrade(database: Database, engines: Engines, wanted: FeatureKind | None, progress: Progress) -> Engine:
    """What `serve` does at start-up: it also rebuilds a database that other models made."""
    kind, state = _bound_features(database, engines, wanted)
    if state.tag != engines.store.tag(kind):
        rebuild(database, engines, kind, progress)
    return engines.of_kind(kind)


def require_current(database: Database, engines: Engines, wanted: FeatureKind | None) -> None:
    """What all else does. It never rebuilds, because a running service may be using the database."""
    kind, state = _bound_features(database, engines, wanted)
    if state.tag != (tag := engines.store.tag(kind)):
        _refuse_older_models(state, engines, tag)
        raise SetupError(
            "models_differ",
            "The database was built with other models. Check MARKOVFACE_TRAINED_MODELS or, after an upgrade, "
            "run `markovface rebuild` or start `markovface serve`.",
        )


def _bound_features(database: Database, engines: Engines, wanted: FeatureKind | None) -> tuple[FeatureKind, State]:
    """The database's features. A new database is bound to those that are wanted."""
    if stored_features(database) is None:
        first = wanted or FeatureKind.DESCRIPTOR
        engines.of_kind(first)
        with database.write() as transaction:
            if transaction.state.get().features is None:  # another replica may have been quicker
                _switch(transaction, engines, first)
    kind = stored_features(database) or FeatureKind.DESCRIPTOR
    if wanted and kind is not wanted:
        raise SetupError(
            "features_differ",
            f"MARKOVFACE_FEATURES is {wanted}, but the database uses {kind}. "
            f"Run `markovface rebuild --features {wanted}`, or unset the variable.",
        )
    with database.read() as transaction:
        return kind, transaction.state.get()


def _derive(database: Database, listed: Person, engine: Engine, tag: str) -> None:
    """If the person changes meanwhile, nothing is stored, and they are still untrained in the next round."""
    with database.read() as transaction:
        person = transaction.persons.find(listed.id)
        samples = transaction.samples.of(person) if person else []
    studied = [StudiedSample.of(sample, engine) for sample in samples]
    if person and (totals := engine.learner.total(one.contribution for one in studied)):
        trained = engine.learner.learn(totals)
        with database.write() as transaction:
            if transaction.persons.is_unchanged(person):
                for one in studied:
                    one.store_contribution(transaction, tag)
                transaction.features.put_person(person, tag, trained)


def _switch(transaction: Transaction, engines: Engines, kind: FeatureKind) -> None:
    transaction.state.switch(kind, engines.store.tag(kind), release(), engines.store.manifest.release)


def _refuse_older_models(state: State, engines: Engines, tag: str) -> None:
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
