"""`markovface serve`."""

import copy

import uvicorn
from uvicorn.config import LOGGING_CONFIG

from app.api.access import is_loopback
from app.cli.console import progress
from app.errors import SetupError
from app.services.wiring import open_services
from app.settings import Settings


def run(settings: Settings, host: str, port: int, workers: int) -> None:
    if not (settings.has_keys or is_loopback(host)):
        raise SetupError(
            "keys_needed", f"On {host} others could reach the stored faces. Set MARKOVFACE_API_KEYS first."
        )
    # Migrate, rebuild and compile once, where progress and errors can be shown, before any worker starts.
    with open_services(settings, progress) as services:
        services.warm_up()

    logs = copy.deepcopy(LOGGING_CONFIG)
    logs["loggers"]["markovface"] = {"handlers": ["default"], "level": "INFO", "propagate": False}
    uvicorn.run(
        "app.api.application:create_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        log_config=logs,
        access_log=False,  # it would log queries, and those hold names
    )
