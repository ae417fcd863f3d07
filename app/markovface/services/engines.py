"""The trained models of this process, and which of them a database needs."""

from functools import cache, partial

from markovface.core.domain import FeatureKind
from markovface.core.errors import UnavailableError
from markovface.core.settings import Settings
from markovface.pipeline.engine import Engine, build_engine, model_store
from markovface.storage.state import State


class Engines:
    """Builds the engine for each kind of features once, when it is first needed. Threads may share one."""

    def __init__(self, settings: Settings) -> None:
        self.store = model_store(settings)
        self.of_kind = cache(partial(build_engine, self.store, settings))
        self._kinds = {self.store.tag(kind): kind for kind in FeatureKind}

    def serving(self, state: State) -> Engine:
        """The one whose models derived what the database serves."""
        if state.tag not in self._kinds:
            raise UnavailableError(
                "models_changed", "The database was rebuilt with other models. Restart this service."
            )
        return self.of_kind(self._kinds[state.tag])
