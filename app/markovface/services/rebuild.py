"""Deriving every person again, for other features or newer models."""

import re
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from markovface.core.domain import FeatureKind, Person, Progress
from markovface.core.errors import SetupError
from markovface.core.resources import release
from markovface.pipeline.engine import Engine
from markovface.services.editing import StudiedSample
from markovface.services.engines import Engines
from markovface.storage.database import Database
from markovface.storage.state import State
from markovface.storage.transaction import Transaction


def rebuild(
    database: Database, engines: Engines, kind: FeatureKind, progress: Progress, *, chosen: bool = False
) -> int:
    """Returns how many persons were derived. Services go on with the old features until the last step.

    An interrupted rebuild changes nothing that is served, and the next one goes on from where it stopped.
    Features that a user has `chosen` stay even while the database holds nobody.
    """
    tag, engine = engines.store.tag(kind), engines.of_kind(kind)  # a missing file stops this before anything is done
    derived: set[str] = set()
    while True:
        with database.write() as transaction:
            refuse_older_models(transaction.state.get(), engines, tag)
            if not (waiting := transaction.persons.untrained(tag)):
                switch(transaction, engines, kind)
                if chosen:
                    transaction.state.mark_chosen()
                return len(derived)
        # Later rounds are for those who were enrolled or changed during the one before.
        with ThreadPoolExecutor(engines.store.threads) as pool:
            running: deque[Future[None]] = deque()
            for person in waiting if derived else progress(waiting, f"Deriving {kind} features"):
                running.append(pool.submit(_derive, database, person, engine, tag))
                if len(running) == engines.store.threads:
                    running.popleft().result()
            for future in running:
                future.result()
        derived.update(person.id for person in waiting)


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


def switch(transaction: Transaction, engines: Engines, kind: FeatureKind) -> None:
    transaction.state.switch(kind, engines.store.tag(kind), release(), engines.store.manifest.release)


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
