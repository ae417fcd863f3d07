"""What the program finds around it: the folders that ship with the code, processor cores, and its parent."""

import math
import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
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
    """Those that this process may run on, but no more than its container's quota is worth."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *map(math.ceil, cpu_quotas())])


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """In cores: that of this process's control group and of each above it, in version 2 or 1."""
    with suppress(OSError):
        for _, controllers, path in (
            line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()
        ):
            if controllers and "cpu" not in controllers.split(","):
                continue
            names, own = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",), Path(path[1:])
            for folder in (root / "sys/fs/cgroup" / controllers / group for group in (own, *own.parents)):
                with suppress(OSError, ValueError):  # no such group is mounted, or its quota is "max"
                    quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                    yield from [quota / period] if quota > 0 else []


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
