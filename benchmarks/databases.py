"""Databases that are kept on a PostgreSQL server for the next run, since the largest take long to fill and index."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial

import psycopg

from benchmarks.bench import Bench, timed
from benchmarks.service import environment, pinned


def kept_database(bench: Bench, suffix: str, fill: Callable[[str], None], template: str | None = None) -> str:
    """Returns its URL. `fill` is given that of an empty one, or of a copy. It gets its name once it is complete."""
    name, home = f"markovface_bench_{suffix}", str(bench.postgres).rpartition("/")[0]
    with psycopg.connect(str(bench.postgres), autocommit=True) as server:
        if not server.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
            server.execute(f"DROP DATABASE IF EXISTS {name}_part".encode())
            source = f"markovface_bench_{template}" if template else "template0"
            server.execute(f"CREATE DATABASE {name}_part TEMPLATE {source}".encode())
            fill(url := f"{home}/{name}_part")
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("VACUUM ANALYZE")
            env = environment(bench.scratch, database_url=url)
            with pinned(bench.cores):
                launch = partial(subprocess.run, env=env, check=True, capture_output=True)
                seconds = timed(launch, [sys.executable, "-m", "markovface", "rebuild"]).ms / 1000
            print(f"\n`markovface rebuild` on {name}, with any index: {seconds:.0f} s", flush=True)
            server.execute(f"ALTER DATABASE {name}_part RENAME TO {name}".encode())
    return f"{home}/{name}"
