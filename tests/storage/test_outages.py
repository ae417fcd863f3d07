"""A database or a replica that freezes, and a database that cannot serve us."""

import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from benchmarks.cluster import free_port
from markovface import MarkovFace, SetupError
from markovface.core.resources import cpu_quotas
from tests import databases
from tests.conftest import eventually, lacking, serving
from tests.databases import sql, storage
from tests.faces import enroll, made, named, orl, problem, send_enroll
from tests.server import run, server
from tests.sightings import keep_person, settled
from tests.storage.test_replicas import start_python

pytestmark = pytest.mark.storage


def children(pid):
    return [
        int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]


def workers_of(client):
    return {pid for pid in children(client.process.pid) if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()}


@contextmanager
def frozen(*pids):
    try:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@pytest.mark.postgres
def test_a_frozen_server_gives_every_waiting_request_a_503(tmp_path):
    """The client gives up after 20 seconds. One deadline after another would take minutes."""
    with server(tmp_path, threads=1) as client, ThreadPoolExecutor(30) as pool:
        client.timeout = 20
        enroll(client, 2)
        calls = [
            *[lambda: client.post("/recognize", files={"image": orl(2, 6)})] * 16,
            *[lambda: client.post("/persons", json={"name": "a"})] * 12,
            *(lambda: client.get("/readyz"), lambda: client.get("/persons")),
        ]
        postmaster = databases.cluster.pid
        with frozen(postmaster), frozen(*children(postmaster)):
            for reply in pool.map(lambda call: call(), calls):
                problem(reply, 503, "database_unavailable")
            assert client.get("/healthz").status_code == 200
        eventually(lambda: client.get("/readyz").is_success)
        assert named(client, orl(2, 6)) == "s2"


@pytest.mark.postgres
def test_so_does_a_query_that_is_blocked(tmp_path):
    with serving(tmp_path, database_timeout=1) as client, psycopg.connect(storage(tmp_path)["database_url"]) as other:
        other.execute("LOCK TABLE state")
        problem(client.post("/recognize", files={"image": orl(2, 6)}), 503, "database_unavailable")


def test_a_paused_writer_holds_up_no_search_and_on_postgresql_loses_the_lock(client, tmp_path):
    code = """if True:
        from markovface.core.domain import Details
        from markovface.core.settings import Settings
        from markovface.storage.database import Database, Store
        with Store(Database(Settings()), "default").write() as contents:
            contents.persons.add(Details("half"))
            print(flush=True)
            input()
    """
    enroll(client, 2)
    with start_python(code, tmp_path) as writer, ThreadPoolExecutor(6) as pool:
        writer.stdout.readline()
        with frozen(writer.pid):
            waiting = [pool.submit(send_enroll, client, f"s{n}", [("a", orl(n, 1))]) for n in range(3, 9)]
            assert (named(client, orl(2, 6)), any(one.done() for one in waiting)) == ("s2", False)
            assert {one.result(20).status_code for one in waiting} == {201 if databases.cluster else 503}
        writer.communicate("\n")
    assert (
        (writer.returncode == 0) == (client.get("/persons?name=half").json()["total"] == 1) == (not databases.cluster)
    )


def test_a_worker_is_replaced_at_once_even_while_the_database_is_down(tmp_path):
    with server(tmp_path, workers=2) as client:
        client.headers["connection"] = "close"
        enroll(client, 2)
        if databases.cluster:
            databases.cluster.stop()
        try:
            for pid in (before := workers_of(client)):
                os.kill(pid, signal.SIGSTOP)  # so that a ping goes unanswered
            time.sleep(1)
            for pid in before:
                os.kill(pid, signal.SIGKILL)
            eventually(lambda: len(workers_of(client) - before) == 2, 20)
            assert client.get("/readyz").status_code == (503 if databases.cluster else 200)
        finally:
            if databases.cluster:
                databases.cluster.start()
        assert named(client, orl(2, 6)) == "s2"


@pytest.mark.sqlite
def test_no_folder_of_metrics_stays_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with server(tmp_path, workers=2) as killed:
        killed.process.kill()
    (left,) = tmp_path.glob("markovface-metrics-*")
    with server(tmp_path, workers=2), server(tmp_path, workers=2), server(tmp_path):
        assert (len([*tmp_path.glob("markovface-metrics-*")]), left.exists()) == (2, False)
    assert not [*tmp_path.glob("markovface-metrics-*")]


@contextmanager
def pgbouncer(folder):
    """In transaction mode, with fewer connections than its clients have."""
    if not (program := Path("/usr/sbin/pgbouncer")).exists():
        lacking("pgbouncer")
    cluster, port = databases.cluster, free_port()
    (config := cluster.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={cluster.port} user=faces\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 5\n"
    )
    with (
        subprocess.Popen([program, "--quiet", config], user=cluster.user, cwd="/") as process,
        socket.socket() as probe,
    ):
        try:
            eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
            yield cluster.url(folder).replace(str(cluster.port), str(port))
        finally:
            process.terminate()


@pytest.mark.postgres
def test_behind_pgbouncer(tmp_path):
    with pgbouncer(tmp_path) as url, serving(tmp_path, database_url=url) as client, ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda person: enroll(client, person, [1, 2, 3]), (2, 3, 5)))
        keep_person(client, 7, [1, 1])
        assert set(pool.map(lambda _: client.get("/persons").json().get("total"), range(200))) == {3}
        assert (set(pool.map(lambda _: named(client, orl(2, 1)), range(40))), len(settled(client))) == ({"s2"}, 1)


@pytest.mark.postgres
def test_a_worker_opens_a_bounded_number_of_connections(client, tmp_path):
    with psycopg.connect(storage(tmp_path)["database_url"]) as other, ThreadPoolExecutor(40) as pool:
        other.execute("LOCK TABLE persons")
        replies = pool.map(lambda _: client.get("/persons").status_code, range(40))
        time.sleep(1)
        ((count,),) = sql(tmp_path, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")
        other.rollback()
        assert (count - 2, set(replies)) == (8, {200})


@pytest.mark.postgres
def test_a_read_only_database_is_named_at_the_start_and_by_every_write(tmp_path, caplog):
    def make_read_only(folder):
        sql(
            folder,
            f"ALTER DATABASE {databases.cluster.url(folder).rpartition('/')[2]} SET default_transaction_read_only = on",
        )

    make_read_only(tmp_path / "new")
    assert "read-only" in run("serve", data_dir=tmp_path / "new").stderr
    with serving(tmp_path) as client:
        person = enroll(client, 2)["person"]["id"]
    make_read_only(tmp_path)
    with serving(tmp_path) as client:
        assert ("is read-only" in caplog.text, named(client, orl(2, 6))) == (True, "s2")
        for reply in (send_enroll(client, "a", [("a", orl(3, 1))]), client.delete(f"/persons/{person}")):
            problem(reply, 503, "database_read_only")


@pytest.mark.postgres
@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_another_encoding_is_refused_unless_an_earlier_release_has_used_it(tmp_path, encoding, monkeypatch, caplog):
    url = databases.cluster.url(tmp_path) + "_other"
    with psycopg.connect(databases.cluster.url(tmp_path), autocommit=True) as connection:
        connection.execute(
            f"CREATE DATABASE {url.rpartition('/')[2]} ENCODING {encoding} LOCALE 'C' TEMPLATE template0"
        )
    with pytest.raises(SetupError, match=f"{encoding}.*UTF8"):
        MarkovFace(database_url=url)
    with monkeypatch.context() as patch:
        patch.setattr("markovface.storage.postgresql.PostgreSQL.encoding", lambda *_: "UTF8")
        MarkovFace(database_url=url).close()
    with serving(tmp_path, database_url=url) as client:
        assert (made(client, "/persons", name="Zoë")["name"], encoding in caplog.text) == ("Zoë", True)
        reply = client.post("/persons", json={"name": "李"})
        assert reply.json().get("code") == ("bad_encoding" if encoding == "LATIN1" else None)


@pytest.mark.parametrize("revision", ["'ae1027a6acf'", "'0002'", "NULL"])
def test_another_applications_database_is_left_alone(tmp_path, revision):
    sql(tmp_path, f"CREATE TABLE alembic_version AS SELECT {revision} AS version_num")
    with pytest.raises(SetupError, match="Another application"):
        MarkovFace(**storage(tmp_path))


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, [1.5]),
        ("0::/pod/box", {"pod/box/cpu.max": "max 100000", "pod/cpu.max": "200000 100000"}, [2]),
        (
            "4:cpu,cpuacct:/docker/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            [0.5],
        ),
        ("3:cpuset:/\n1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_a_containers_quota_is_found(tmp_path, groups, files, quotas):
    for name, text in (
        {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(cpu_quotas(tmp_path)) == quotas
