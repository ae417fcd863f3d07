"""The real command, in a process of its own."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx

from benchmarks.cluster import free_port
from tests.databases import storage

COMMAND = (sys.executable, "-m", "markovface")


def after(code):
    """The command, with this run first."""
    return sys.executable, "-c", f"{code}; from markovface.cli.main import main; main()"


def environment(data_dir, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MARKOVFACE_", "PYTHONPATH"))}
    return inherited | {f"MARKOVFACE_{k.upper()}": str(v) for k, v in (storage(data_dir) | settings).items()}


def run(*arguments, data_dir, command=COMMAND, env=None, **settings):
    line, variables = [*command, *map(str, arguments)], environment(data_dir, **settings) | (env or {})
    return subprocess.run(line, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1800)


@contextmanager
def server(
    data_dir, *, workers=1, host="127.0.0.1", port=None, command=COMMAND, log=subprocess.DEVNULL, wait=True, **settings
):
    """A client, with the server's process as its `process`."""
    port = port or free_port()
    line = [*command, "serve", "--host", host, "--port", str(port), *(["--workers", str(workers)] if workers else [])]
    with (
        subprocess.Popen(line, env=environment(data_dir, **settings), stdout=log, stderr=log) as process,
        httpx.Client(base_url=f"http://{host}:{port}", timeout=60, trust_env=False) as client,
    ):
        client.process = process
        try:
            yield ready(client) if wait else client
        finally:
            process.terminate()


def ready(client):
    for _ in range(1800):
        assert client.process.poll() is None, "the server stopped"
        try:
            client.get("/readyz").raise_for_status()
        except httpx.TransportError:
            time.sleep(0.1)
        else:
            return client
    raise TimeoutError("the server did not get ready")
