"""The real command, in a process of its own."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx

COMMAND = (sys.executable, "-m", "app")


def environment(data_dir, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MARKOVFACE_", "PYTHONPATH"))}
    return inherited | {f"MARKOVFACE_{k.upper()}": str(v) for k, v in {"data_dir": data_dir, **settings}.items()}


def run(*arguments, data_dir, **settings):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=environment(data_dir, **settings), capture_output=True, text=True, timeout=900)


@contextmanager
def server(data_dir, *arguments, command=COMMAND, log=None):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    line = [*command, "serve", "--port", str(port), *arguments]
    with (
        subprocess.Popen(line, env=environment(data_dir), stdout=log, stderr=log) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        try:
            _wait_until_ready(process, client)
            yield client
        finally:
            process.terminate()


def _wait_until_ready(process, client):
    for _ in range(1200):
        assert process.poll() is None, "the server stopped"
        try:
            client.get("/readyz").raise_for_status()
        except httpx.TransportError:
            time.sleep(0.1)
        else:
            return
    raise TimeoutError("the server did not get ready")
