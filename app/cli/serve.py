"""`markovface serve`."""

import os
from tempfile import TemporaryDirectory

import uvicorn

from app.api.access import is_loopback
from app.cli.console import progress
from app.errors import SetupError
from app.logs import log_config
from app.services.wiring import open_services
from app.settings import Settings

_SHUTDOWN_SECONDS = 25  # for requests in progress; under the 30 that Kubernetes and our compose file allow


def run(settings: Settings, host: str, port: int, workers: int) -> None:
    if not (settings.has_keys or is_loopback(host)):
        raise SetupError(
            "keys_needed", f"On {host} others could reach the stored faces. Set MARKOVFACE_API_KEYS first."
        )
    # Migrate, download and rebuild once, where progress and errors can be shown, before any worker starts.
    with open_services(settings, progress):
        pass

    with TemporaryDirectory(prefix="markovface-metrics-") as counts:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
        uvicorn.run(
            "app.api.application:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=log_config(structured=True),
            access_log=False,  # it would log queries, and those hold names
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=60,  # a first start compiles kernels
        )
