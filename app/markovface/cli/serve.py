"""`markovface serve`."""

import logging.config
import math
import multiprocessing
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import uvicorn
from filelock import FileLock

from markovface.cli.console import progress
from markovface.cli.supervisor import Supervisor
from markovface.core.addresses import is_loopback
from markovface.core.errors import MarkovFaceError, SetupError
from markovface.core.logs import log_config
from markovface.core.settings import Settings

_SHUTDOWN_SECONDS = 25  # for requests in progress; under the 30 that Kubernetes and our compose file allow
_METRICS = "markovface-metrics-"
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

    config = uvicorn.Config(
        "markovface.api.application:create_worker_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        log_config=log_config(structured=True),
        access_log=False,  # it would log queries, and those hold names
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    if workers > 1:
        with _metrics_folder() as counts:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
            Supervisor(config, [config.bind_socket()]).run()
    else:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run()


@contextmanager
def _metrics_folder() -> Iterator[str]:
    """The workers add up their counts in it. Those that killed services left, and so no longer lock, are removed."""
    for lock in Path(gettempdir()).glob(f"{_METRICS}*/lock"):
        with suppress(OSError), FileLock(lock, blocking=False):
            shutil.rmtree(lock.parent)
    with TemporaryDirectory(prefix=_METRICS) as folder, FileLock(Path(folder, "lock")):
        yield folder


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
