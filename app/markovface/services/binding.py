"""Which features a database uses when it is opened."""

import logging

from markovface.core.domain import FeatureKind, Progress
from markovface.core.errors import SetupError, UnavailableError
from markovface.pipeline.engine import Engine
from markovface.services.engines import Engines
from markovface.services.large_collections import index_large
from markovface.services.rebuild import rebuild, refuse_older_models, switch
from markovface.storage.database import Database
from markovface.storage.state import State
from markovface.storage.transaction import Transaction

_SWITCH = "markovface rebuild --features sface"
_BETTER_FEATURES = (
    "The built-in `descriptor` features are in use. `sface` names far more people, above all in poor photos. "
    f"To switch, run `{_SWITCH}`. It downloads 11 MB from huggingface.co, or reads "
    "MARKOVFACE_MODEL_DIR. Nobody enrolls again."
)

_log = logging.getLogger("markovface.models")


def upgrade(database: Database, engines: Engines, wanted: FeatureKind | None, progress: Progress) -> Engine:
    """What `serve` does at start-up: it also rebuilds a database that other models made."""
    state = _bound(database, engines, wanted, reconsider=True)
    try:
        with database.write() as transaction:
            transaction.state.touch()
    except UnavailableError as error:  # a standby can still recognise
        _log.warning(error.detail)
    if state.tag != engines.store.tag(kind := _features(state)):
        rebuild(database, engines, kind, progress)
    index_large(database, engines, kind, wait=True)
    for detail in notices(state, wanted).values():
        _log.warning(detail)
    return engines.of_kind(kind)


def require_current(database: Database, engines: Engines, wanted: FeatureKind | None) -> None:
    """What all else does. It only binds a new database, because a running service may be using any other."""
    state = _bound(database, engines, wanted, reconsider=False)
    if state.tag != (tag := engines.store.tag(_features(state))):
        refuse_older_models(state, engines, tag)
        raise SetupError(
            "models_differ",
            "The database was built with other models. Check MARKOVFACE_TRAINED_MODELS or, after an upgrade, "
            "run `markovface rebuild` or start `markovface serve`.",
        )


def own_features(database: Database, engines: Engines) -> FeatureKind:
    """Those that the database has, or takes, when none are asked for."""
    return _features(_bound(database, engines, None, reconsider=True))


def notices(state: State, wanted: FeatureKind | None) -> dict[str, str]:
    """By code. `wanted` is the setting."""
    by_default = state.features == FeatureKind.DESCRIPTOR and not (wanted or state.chosen)
    return {"better_features": _BETTER_FEATURES} if by_default else {}


def _bound(database: Database, engines: Engines, wanted: FeatureKind | None, *, reconsider: bool) -> State:
    """A new database takes the features that are wanted, or else the best at hand.

    With `reconsider`, so does one that holds neither persons nor sightings, unless its features were chosen.
    """

    def is_open(transaction: Transaction) -> bool:
        state = transaction.state.get()
        if state.features is None:
            return True
        refuse_older_models(state, engines, engines.store.tag(_features(state)))
        return reconsider and not (
            state.chosen or transaction.collections.hold_anybody() or transaction.archives.hold_any()
        )

    with database.read() as transaction:
        state, undecided = transaction.state.get(), is_open(transaction)
    if undecided:
        kind = wanted or _best_at_hand(engines)
        engines.of_kind(kind)  # a missing file stops this before anything is recorded
        with database.write() as transaction:
            # Another replica may have been quicker, or somebody may have enrolled.
            if is_open(transaction) and transaction.state.get().features != kind:
                switch(transaction, engines, kind)
            if wanted not in (None, FeatureKind.DESCRIPTOR) and is_open(transaction):
                transaction.state.mark_chosen()  # or a process without the setting or the files would fall back for all
            state = transaction.state.get()
    if wanted and state.features != wanted:
        raise SetupError(
            "features_differ",
            f"MARKOVFACE_FEATURES is {wanted}, but the database uses {_features(state)}. "
            f"Run `markovface rebuild --features {wanted}`, or unset the variable.",
        )
    return state


def _best_at_hand(engines: Engines) -> FeatureKind:
    try:
        engines.of_kind(FeatureKind.SFACE)
    except SetupError as error:
        if error.code == "forked":  # the files are there, and the program must be mended
            raise
        _log.warning(
            "Taking `descriptor`, since `sface` is not at hand. %s To switch later: `%s`.", error.detail, _SWITCH
        )
        return FeatureKind.DESCRIPTOR
    return FeatureKind.SFACE


def _features(state: State) -> FeatureKind:
    try:
        return FeatureKind(str(state.features))
    except ValueError:
        detail = f"The database uses {state.features} features. Upgrade markovface."
        raise SetupError("newer_database", detail) from None
