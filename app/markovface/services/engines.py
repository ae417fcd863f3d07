"""The trained models of this process, and which of them a database needs."""

from functools import cache, partial

from markovface.core.domain import FeatureKind
from markovface.core.errors import UnavailableError
from markovface.core.settings import Settings
from markovface.pipeline.engine import Engine, build_engine, model_store


class Engines:
    """Builds the engine for each kind of features once, when it is first needed. Threads may share one."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, model_store(settings)
        self.of_kind = cache(partial(build_engine, self.store, settings))
        self._kinds = {self.store.tag(kind): kind for kind in FeatureKind}

    def serving(self, tag: str | None) -> Engine:
        """The one whose models have the tag that the database serves."""
        return self.of_kind(self.kind_of(tag))

    def kind_of(self, tag: str | None) -> FeatureKind:
        if tag not in self._kinds:
            raise UnavailableError(
                "models_changed", "The database was rebuilt with other models. Restart this service."
            )
        return self._kinds[tag]
