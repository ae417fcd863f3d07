"""A PostgreSQL server of our own, which the soak and the tests may freeze and crash."""

import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg


def free_port() -> int:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return int(free.getsockname()[1])


class Cluster:
    """Starts one on loopback. `folder` holds the programs of one with pgvector, in which all is then searched."""

    def __init__(self, folder: Path | None = None) -> None:
        self.settings = {"large_collection": 0} if folder else {}
        installed = max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None) or shutil.which("pg_ctl")
        if not (program := folder.resolve() / "pg_ctl" if folder else installed):
            raise RuntimeError("This needs PostgreSQL's server programs.")
        self.program = program
        self.user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        self.folder, self.port = Path(tempfile.mkdtemp(dir="/tmp")), free_port()
        if self.user:
            shutil.chown(self.folder, self.user)
        self.control("init", "-o", "--username=faces --auth=trust --encoding=UTF8 --locale=C.UTF-8 --no-sync")
        self.start()

    @property
    def pid(self) -> int:
        return int((self.folder / "data" / "postmaster.pid").read_text().split()[0])

    def control(self, *arguments: str | Path) -> None:
        command = [self.program, "-D", self.folder / "data", "--wait", *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        self.control("start", "-l", self.folder / "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder}")

    def stop(self) -> None:
        """As in a crash."""
        self.control("stop", "--mode=immediate")

    def remove(self) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, folder: Path) -> str:
        """Of a database that goes with this folder."""
        name, server = f"d{hashlib.sha256(bytes(folder)).hexdigest()[:16]}", f"postgresql://faces@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                connection.execute(f"CREATE DATABASE {name}".encode())
        return f"{server}/{name}"
