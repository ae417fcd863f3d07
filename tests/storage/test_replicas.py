"""Several processes on one database, and what happens when one of them, or the database, fails."""

import json
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.cluster import free_port
from markovface.core.settings import Settings
from markovface.storage.database import Database
from tests import databases
from tests.databases import sql, storage
from tests.faces import enroll, face, named, orl, problem, send_enroll
from tests.server import environment, ready, run, server
from tests.videos import encoded, walk

pytestmark = pytest.mark.storage


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    """Two that were started together on an empty database."""
    folder = tmp_path_factory.mktemp("replicas")
    with ExitStack() as stack:
        starting = [stack.enter_context(server(folder, wait=False)) for _ in range(2)]
        yield folder, *map(ready, starting)


def test_many_that_open_a_new_database_together_migrate_it_once(tmp_path):
    imports = "from markovface.core.settings import Settings; from markovface.storage.database import Database"
    code = f"{imports}; print(flush=True); input(); Database(Settings())"
    with ExitStack() as stack:
        openers = [stack.enter_context(start_python(code, tmp_path)) for _ in range(4)]
        for opener in openers:
            opener.stdout.readline()
        for opener in openers:
            print(file=opener.stdin, flush=True)
    assert [opener.returncode for opener in openers] == [0] * 4
    assert sql(tmp_path, "SELECT count(*) FROM state") == [(1,)]


def test_concurrent_enrollments_through_both_lose_no_photo(replicas):
    _, *clients = replicas
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: enroll(clients[n % 2], 4, [n], force="true"), range(1, 9)))
    for client in clients:
        assert [p["samples"] for p in client.get("/persons", params={"name": "s4"}).json()["items"]] == [8]


def test_a_rebuild_under_running_replicas_never_mixes_features(replicas):
    folder, one, other = replicas
    enroll(one, 2)

    def distance(client):
        return next(c for c in face(client, orl(2, 6), mode="bottom_up", top_k=99)["candidates"] if c["name"] == "s2")[
            "distance"
        ]

    before, seen, added = distance(other), [], 0
    with ThreadPoolExecutor(1) as pool:
        rebuilding = pool.submit(run, "rebuild", "--features", "lda", data_dir=folder)
        while not rebuilding.done():
            seen += [distance(one), distance(other)]
            enroll(other, 3, [1], name=f"during {(added := added + 1)}")
            time.sleep(0.1)
    after = distance(one)
    assert rebuilding.result().returncode == 0
    assert before != after == distance(other)
    assert seen == [before] * seen.count(before) + [after] * seen.count(after)
    assert sql(folder, "SELECT count(tag), count(DISTINCT tag) FROM derived") == [
        (one.get("/persons").json()["total"], 1)
    ]


def test_kill_9_loses_nothing_acknowledged_and_leaves_no_half_person(tmp_path):
    acknowledged = []

    def keep_enrolling(client, thread):
        with suppress(httpx.TransportError):
            for number in range(1000):
                acknowledged.append(enroll(client, 2, [1, 2, 3], name=f"{thread}-{number}")["person"]["name"])

    port = free_port()
    for turn, workers in enumerate((2, 1)):
        with server(tmp_path, workers=workers, port=port) as client, ThreadPoolExecutor(3) as pool:
            wanted = len(acknowledged) + 4
            running = [pool.submit(keep_enrolling, client, (turn, thread)) for thread in range(3)]
            while len(acknowledged) < wanted and not any(job.done() for job in running):
                time.sleep(0.037)
            client.process.kill()
    Database(Settings(**storage(tmp_path))).close()
    rows = sql(
        tmp_path,
        "SELECT name, (SELECT count(*) FROM samples WHERE person = persons.key), derived.samples "
        "FROM persons JOIN details ON details.person = persons.key LEFT JOIN derived ON derived.person = persons.key",
    )
    assert len(acknowledged) >= 8
    assert set(acknowledged) <= {name for name, *_ in rows}
    assert {row[1:] for row in rows} == {(3, 3)}


@pytest.mark.postgres
def test_with_the_database_down_requests_get_a_503_until_it_is_back(client):
    enroll(client, 2)
    databases.cluster.stop()
    try:
        for reply in (client.get("/readyz"), client.get("/persons"), send_enroll(client, "a", [("a", orl(3, 1))])):
            assert "127.0.0.1" not in problem(reply, 503, "database_unavailable")["detail"]
        problem(client.post("/recognize", files={"image": orl(2, 6)}), 503, "database_unavailable")
        assert [client.get(route).status_code for route in ("/healthz", "/metrics")] == [200, 200]
    finally:
        databases.cluster.start()
    enroll(client, 3)
    assert [named(client, orl(person, 6)) for person in (2, 3)] == ["s2", "s3"]


@pytest.mark.postgres
def test_a_full_disk_under_postgresql_is_a_503(client, tmp_path):
    body = "BEGIN RAISE disk_full USING DETAIL = NEW.filename; END"
    sql(tmp_path, f"CREATE FUNCTION no_room() RETURNS trigger AS '{body}' LANGUAGE plpgsql")
    sql(tmp_path, "CREATE TRIGGER no_room BEFORE INSERT ON samples FOR EACH ROW EXECUTE FUNCTION no_room()")
    problem(send_enroll(client, "a", [("a", orl(3, 1))]), 503, "database_unavailable")
    sql(tmp_path, "DROP TRIGGER no_room ON samples")
    enroll(client, 3, [1])
    assert client.get("/persons").json()["total"] == 1


@pytest.mark.sqlite
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_when_files_cannot_grow_writes_get_a_503_until_they_can(tmp_path):
    with server(tmp_path) as client:
        enroll(client, 2)
        usual = resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
        problem(send_enroll(client, "s3", [("a", orl(3, 1))]), 503, "database_unavailable")
        problem(client.post("/recognize", files={"image": orl(2, 6) + bytes(2**21)}), 503, "no_space")
        assert named(client, orl(2, 6)) == "s2"
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, usual)
        assert enroll(client, 3, [2])["person"]["samples"] == 1


def test_one_thread_answers_photos_during_a_video_and_a_shutdown_lets_the_video_finish(tmp_path):
    video, started, events = encoded(walk(2, 250, step=1)), threading.Event(), []

    def index(client):
        with client.stream(
            "POST", "/videos/index", files={"video": video}, headers={"accept": "application/x-ndjson"}
        ) as reply:
            for line in reply.iter_lines():
                events.append(json.loads(line)["type"])
                started.set()

    with server(tmp_path, threads=1) as client, ThreadPoolExecutor(1) as pool:
        indexing = pool.submit(index, client)
        assert started.wait(60)
        assert face(client, orl(2, 1))["landmarks"]
        client.process.send_signal(signal.SIGTERM)
        assert "done" not in events
        indexing.result()
    assert events[-2:] in (["track", "done"], ["progress", "done"])


def test_workers_share_the_gallery_and_their_metrics_and_log_no_names(tmp_path):
    with (tmp_path / "log").open("w") as log, server(tmp_path, workers=2, log=log) as client:
        client.headers["connection"] = "close"
        enroll(client, 2, name="Lovelace")
        assert {named(client, orl(2, 6)) for _ in range(8)} == {"Lovelace"}
        assert (
            client.get("/persons", params={"name": "Lovelace"}, headers={"x-request-id": "trace-1"}).json()["total"]
            == 1
        )
        client.get("/persons/Lovelace")
        client.delete("/api/v1/recognition/subjects/Lovelace")
        metrics = client.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(metrics) for sample in family.samples]
    counts = {
        s.labels["stage"]: s.value
        for s in samples
        if s.name == "markovface_stage_seconds_count" and s.labels["route"] == "/recognize"
    }
    assert {counts[stage] for stage in ("decode", "detect", "align", "pose", "features", "search", "chain")} == {8}

    text = (tmp_path / "log").read_text()
    (line,) = (line for line in map(json.loads, text.splitlines()) if line.get("request_id") == "trace-1")
    assert (line["method"], line["route"], line["status"]) == ("GET", "/persons", 200)
    assert "Lovelace" not in text + metrics


def start_python(code, folder):
    return subprocess.Popen(
        [sys.executable, "-c", code], env=environment(folder), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
