"""The database under test: SQLite, or with `pytest --postgres` a real server that the tests start for themselves."""

import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
from sqlalchemy import URL, create_engine, text

from markovface.storage.sqlite import FILE_NAME
from markovface.storage.tables import metadata

cluster = None


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


class Cluster:
    def __init__(self, folder=None):
        """`folder` holds the programs of a server with pgvector, in which every collection is then searched."""
        self.settings = {"large_collection": 0} if folder else {}
        installed = max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=shutil.which("pg_ctl"))
        self.programs = folder.resolve() / "pg_ctl" if folder else installed
        assert self.programs, "--postgres needs PostgreSQL's server programs"
        self.user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        self.folder, self.port = Path(tempfile.mkdtemp(dir="/tmp")), free_port()
        if self.user:
            shutil.chown(self.folder, self.user)
        self.control("init", "-o", "--username=faces --auth=trust --encoding=UTF8 --locale=C.UTF-8 --no-sync")
        self.start()

    def control(self, *arguments):
        command = [self.programs, "-D", self.folder / "data", "--wait", *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self.control("start", "-l", self.folder / "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder}")

    def stop(self):
        self.control("stop", "--mode=immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, folder):
        name, server = f"d{hashlib.sha256(bytes(folder)).hexdigest()[:16]}", f"postgresql://faces@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


def storage(folder):
    """The settings for a database that goes with this folder."""
    return {"data_dir": folder} | ({"database_url": cluster.url(folder), **cluster.settings} if cluster else {})


def engine(folder):
    if cluster:
        return create_engine(cluster.url(folder).replace("postgresql:", "postgresql+psycopg:"))
    return create_engine(URL.create("sqlite", database=str(folder / FILE_NAME)))


def sql(folder, statement):
    with (database := engine(folder)).begin() as connection:
        result = connection.execute(text(statement))
        rows = [tuple(row) for row in result] if result.returns_rows else None
    database.dispose()
    return rows


def count(folder, table):
    """Without the blank rows that SQLite keeps of a write-once table."""
    column = next(column.name for column in metadata.tables[table].c if column.name != "key")
    return sql(folder, f"SELECT count({column}) FROM {table}")[0][0]
