"""Settings, read from MARKOVFACE_* environment variables."""

from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from markovface.core.domain import DetectorKind, FeatureKind, PoseKind
from markovface.core.errors import SetupError
from markovface.core.limits import MAX_FALSE_MATCH_RATE
from markovface.core.resources import available_cores

_PREFIX = "MARKOVFACE_"


def _comma_separated(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Keys = Annotated[list[SecretStr], NoDecode, BeforeValidator(_comma_separated)]


class Settings(BaseSettings):
    """docs/deployment.md says what each one means."""

    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("markovface", appauthor=False))
    database_url: SecretStr | None = None
    database_timeout: float = Field(5, ge=1, le=3600)
    features: FeatureKind | None = None
    detector: DetectorKind | None = None
    pose_model: PoseKind = PoseKind.RICH
    model_dir: Path | None = None
    trained_models: Path | None = None
    false_match_rate: float | None = Field(None, gt=0, le=MAX_FALSE_MATCH_RATE)
    min_face_size: float | None = Field(None, ge=0.01, le=0.5)
    large_collection: int = Field(50_000, ge=0)
    api_keys: Keys = []
    recognize_keys: Keys = []
    threads: int = Field(default_factory=available_cores, ge=1)

    @property
    def lock_timeout(self) -> float:
        """How long a writer waits for its turn: long enough for the database to end a paused one's."""
        return 1.6 * self.database_timeout

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.recognize_keys)


def load_settings(**overrides: Any) -> Settings:
    """A fault is named as its variable, unless it is among the `overrides`."""
    try:
        return Settings(**overrides)
    except ValidationError as error:
        faults = ((str(problem["loc"][0]), problem["msg"]) for problem in error.errors())
        lines = (f"{name if name in overrides else _PREFIX + name.upper()}: {cause}." for name, cause in faults)
        raise SetupError("bad_setting", " ".join(lines)) from None
