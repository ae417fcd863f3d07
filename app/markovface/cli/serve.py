"""`markovface serve`."""

import logging.config
import math
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from tempfile import TemporaryDirectory

import uvicorn

from markovface.cli.console import progress
from markovface.core.addresses import is_loopback
from markovface.core.errors import MarkovFaceError, SetupError
from markovface.core.logs import log_config
from markovface.core.settings import Settings

_SHUTDOWN_SECONDS = 25  # for requests in progress; under the 30 that Kubernetes and our compose file allow
_MOST_WORKERS = 4  # unless more are asked for: each holds the models and the gallery


def run(settings: Settings, host: str, port: int, workers: int | None) -> None:
    # About half of a request holds Python's global lock, so it takes processes to use more cores fully.
    if "threads" not in settings.model_fields_set:
        cores = settings.threads
        workers = workers or min(cores, _MOST_WORKERS)
        os.environ["MARKOVFACE_THREADS"] = str(max(math.ceil(cores / workers), min(cores, 2)))
    workers = workers or 1

    # In a process of its own, which takes the compiler's memory with it.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        if fault := apart.submit(_prepare, settings, host).result():
            raise SetupError("cannot_start", fault)

    with TemporaryDirectory(prefix="markovface-metrics-") as counts:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
        uvicorn.run(
            "markovface.api.application:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=log_config(structured=True),
            access_log=False,  # it would log queries, and those hold names
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=60,  # a large gallery takes a while to load
        )


def _prepare(settings: Settings, host: str) -> str | None:
    """Migrates, downloads, rebuilds and compiles once, before any worker starts. Returns what failed."""
    from markovface.services.binding import upgrade
    from markovface.services.wiring import open_storage

    logging.config.dictConfig(log_config(structured=True))
    try:
        if not (settings.has_keys or is_loopback(host) or _has_stored_keys(settings)):
            advice = "Set MARKOVFACE_API_KEYS first, or run `markovface keys create --role manage`."
            return f"On {host} others could reach the stored faces. {advice}"
        with open_storage(settings) as (database, engines):
            upgrade(database, engines, settings.features, progress).exercise()
    except MarkovFaceError as error:
        return error.detail
    return None


def _has_stored_keys(settings: Settings) -> bool:
    from markovface.services.wiring import open_storage

    with open_storage(settings, "read") as (database, _):
        return database.is_current and database.state().keyed
