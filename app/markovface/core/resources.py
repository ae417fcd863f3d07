"""What the program finds around it: the folders that ship with the code, processor cores, and its parent."""

import multiprocessing
import os
import threading
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def _shipped(name: str) -> Path:
    """A wheel carries the folder inside the package; a checkout has it at the top, beside `app`."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parents[1] / name


def release() -> str:
    return version("markovface")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def follow_parent() -> None:
    """If the process that started this one is killed, this one ends too, and holds no port or database."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def models_folder() -> Path:
    return _shipped("models_store")


def migrations_folder() -> Path:
    return _shipped("migrations")
