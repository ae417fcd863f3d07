"""Switching a database to other features or newer models, from its stored samples."""

from markovface.core.domain import FeatureKind, Progress
from markovface.core.errors import SetupError
from markovface.pipeline.engine import Engine
from markovface.services.registry import Registry
from markovface.storage.database import Database


def rebuild(database: Database, registry: Registry, kind: FeatureKind, progress: Progress) -> int:
    """Returns how many persons were derived. Services go on with the old features until the last step.

    An interrupted rebuild changes nothing that is served, and the next one goes on from where it stopped.
    """
    tag = registry.store.tag(kind)
    registry.engine(kind)  # a missing file must stop this before anything is switched
    with database.read() as repository:
        waiting = repository.lacking(tag)
    for person in progress(waiting, f"Deriving {kind} features") if waiting else ():
        with database.read() as repository:
            revision, found = repository.revision_of(person), registry.derive(repository, person, kind)
        with database.write() as repository:
            if found and repository.revision_of(person) == revision:
                repository.put_derived(person, tag, *found)
    with database.write() as repository:
        for person in repository.lacking(tag):  # enrolled or changed in the meantime
            if found := registry.derive(repository, person, kind):
                repository.put_derived(person, tag, *found)
        repository.switch(kind, tag)
    return len(waiting)


def stored_features(database: Database) -> FeatureKind | None:
    with database.read() as repository:
        name = repository.state().features
    try:
        return None if name is None else FeatureKind(name)
    except ValueError:
        raise SetupError("newer_database", f"The database uses {name} features. Upgrade markovface.") from None


def prepare(database: Database, registry: Registry, wanted: FeatureKind | None, progress: Progress) -> Engine:
    """At start-up: set up a new database, and bring one that older models made up to date."""
    if stored_features(database) is None:
        first = wanted or FeatureKind.DESCRIPTOR
        registry.engine(first)
        with database.write() as repository:
            if repository.state().features is None:  # another replica may have been quicker
                repository.switch(first, registry.store.tag(first))
    kind = stored_features(database) or FeatureKind.DESCRIPTOR
    if wanted and kind is not wanted:
        raise SetupError(
            "features_differ",
            f"MARKOVFACE_FEATURES is {wanted}, but the database uses {kind}. "
            f"Run `markovface rebuild --features {wanted}`, or unset the variable.",
        )
    with database.read() as repository:
        current = repository.state().tag == registry.store.tag(kind)
    if not current:
        rebuild(database, registry, kind, progress)
    return registry.engine(kind)
