"""Kills, freezes and restarts at random under a mixed load, and then checks every write that was acknowledged."""

import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import httpx

from benchmarks.bench import Bench, heading, row
from benchmarks.cluster import Cluster
from benchmarks.faults import Replica, faults
from benchmarks.service import environment, pinned

_FAULTS = 100  # on each database
_CLIENTS = 4
_DOOR = {"collection": "door"}  # it has no persons, so no erasure takes a sighting with it


class _Client:
    """Writes and reads through any replica, and notes what must hold in the end."""

    def __init__(self, replicas: Sequence[Replica], photos: Sequence[bytes], seed: int) -> None:
        self._urls, self._photos, self._rng = [replica.url for replica in replicas], photos, random.Random(seed)
        self._http = httpx.Client(trust_env=False, timeout=60)
        self.statuses, self.writes = Counter[int](), 0  # 0 stands for no answer
        self.revisions = dict[str, int]()  # by person, the last that was acknowledged
        self.erased, self.sightings = set[str](), set[str]()

    def run(self, done: threading.Event) -> None:
        steps = [self._enroll, self._enroll, self._edit, self._erase, self._keep, self._recognize, self._list]
        with self._http:
            while not done.wait(0.15):
                self._rng.choice(steps if self.revisions else steps[:1])()

    def _send(self, method: str, route: str, *, writes: bool = True, **request: Any) -> httpx.Response | None:
        try:
            reply = self._http.request(method, self._rng.choice(self._urls) + route, **request)
        except httpx.TransportError:
            self.statuses[0] += 1
            return None
        self.statuses[reply.status_code] += 1
        self.writes += writes and reply.is_success
        return reply if reply.is_success else None

    def _enroll(self) -> None:
        files = [("images", photo) for photo in self._rng.sample(self._photos, 2)]
        if reply := self._send("POST", "/enroll", files=files, data={"name": uuid.uuid4().hex, "force": True}):
            self.revisions[reply.json()["person"]["id"]] = 0

    def _edit(self) -> None:
        person, revision = self._rng.choice(list(self.revisions)), self.statuses.total()
        if self._send("PATCH", f"/persons/{person}", json={"metadata": {"revision": revision}}):
            self.revisions[person] = revision

    def _erase(self) -> None:
        """Without an answer the person may or may not be there."""
        del self.revisions[person := self._rng.choice(list(self.revisions))]
        if self._send("DELETE", f"/persons/{person}"):
            self.erased.add(person)

    def _keep(self) -> None:
        query = _DOOR | {"keep": "true", "source": uuid.uuid4().hex}
        if reply := self._send("POST", "/recognize", params=query, files={"image": self._rng.choice(self._photos)}):
            self.sightings |= {face["sighting_id"] for face in reply.json()["faces"]}

    def _recognize(self) -> None:
        self._send("POST", "/recognize", writes=False, files={"image": self._rng.choice(self._photos)})

    def _list(self) -> None:
        self._send("GET", "/persons", writes=False)


def soak(bench: Bench) -> None:
    """It starts a PostgreSQL server of its own."""
    heading("", "Faults", "Requests", "No answer", "503", "500", "4xx", "Writes acknowledged", "Lost", "Half persons")
    with pinned(bench.cores):
        row("SQLite", *_soak(bench, "sqlite", None))
        cluster = Cluster()
        try:
            row("PostgreSQL", *_soak(bench, "postgresql", cluster))
        finally:
            cluster.remove()


def _soak(bench: Bench, name: str, cluster: Cluster | None) -> list[str]:
    folder, rng, done = bench.scratch / f"soak-{name}", random.Random(0), threading.Event()
    env = environment(folder, features="descriptor", database_url=cluster.url(folder) if cluster else "")
    with ExitStack() as stack:
        replicas = [Replica(workers, env, folder.with_suffix(".log")) for workers in (2, 1)]
        for replica in replicas:
            stack.callback(replica.stop)
        for replica in replicas:
            replica.wait_until_ready()
        http = stack.enter_context(httpx.Client(base_url=replicas[0].url, trust_env=False, timeout=60))
        http.post("/collections", json={"name": _DOOR["collection"]}).raise_for_status()
        clients = [_Client(replicas, [one.path.read_bytes() for one in bench.gallery], n) for n in range(_CLIENTS)]
        with ThreadPoolExecutor(_CLIENTS) as pool:
            running = [pool.submit(client.run, done) for client in clients]
            try:
                for fault in rng.choices(list(faults(replicas, cluster, rng).values()), k=_FAULTS):
                    time.sleep(rng.uniform(0.2, 0.8))
                    fault()
                    for replica in replicas:
                        replica.wait_until_ready()
            finally:
                done.set()
            for one in running:
                one.result()
        statuses = sum((client.statuses for client in clients), Counter[int]())
        refused = sum(count for status, count in statuses.items() if status // 100 == 4)
        counts = _FAULTS, statuses.total(), statuses[0], statuses[503], statuses[500], refused
        return [f"{n:,}" for n in (*counts, sum(client.writes for client in clients), *_damage(http, clients))]


def _damage(http: httpx.Client, clients: Sequence[_Client]) -> tuple[int, int]:
    """How many acknowledged writes do not hold, and how many persons lack one of their two photos."""
    persons = {item["id"]: item for item in _items(http, "/persons")}
    revisions = {person: item["metadata"].get("revision", 0) for person, item in persons.items()}
    kept, lost = {item["id"] for item in _items(http, "/sightings", **_DOOR)}, 0
    for client in clients:
        lost += sum(revisions.get(person, -1) < revision for person, revision in client.revisions.items())
        lost += len(client.erased & persons.keys()) + len(client.sightings - kept)
    return lost, sum(item["samples"] != 2 for item in persons.values())


def _items(http: httpx.Client, route: str, **query: str) -> Iterator[Any]:
    while True:
        page = http.get(route, params={"limit": "1000", **query}).raise_for_status().json()
        yield from page["items"]
        if not page["next_cursor"]:
            return
        query["cursor"] = page["next_cursor"]
