"""The production set-up's files: nginx.conf before two real replicas, and what Compose passes on."""

import re
import shutil
import socket
import socketserver
import struct
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from benchmarks.cluster import free_port
from markovface.core.settings import Settings
from tests.conftest import eventually, lacking
from tests.faces import enroll, named, orl, problem
from tests.server import server

PROJECT = Path(__file__).parents[2]
REPLICAS = ("127.0.0.2", "127.0.0.3")


class Names(socketserver.BaseRequestHandler):
    """Answers as Compose's name server does: with every replica's address."""

    def handle(self):
        query, channel = self.request
        addresses = REPLICAS if query.endswith(b"\0\1\0\1") else ()  # a question for IPv4
        records = b"".join(struct.pack(">HHHIH", 0xC00C, 1, 1, 5, 4) + socket.inet_aton(one) for one in addresses)
        header = query[:2] + struct.pack(">5H", 0x8180, 1, len(addresses), 0, 0)
        channel.sendto(header + query[12:] + records, self.client_address)


@contextmanager
def nginx(folder, replicas_port):
    """Only the addresses in the file are changed."""
    program, port = shutil.which("nginx", path="/usr/sbin:/usr/bin") or lacking("nginx"), free_port()
    with socketserver.UDPServer(("127.0.0.1", 0), Names) as names, socket.socket() as probe:
        site = (PROJECT / "nginx.conf").read_text().replace(":8000;", f":{replicas_port};")
        site = site.replace(" 8080;", f" 127.0.0.1:{port};").replace(
            "127.0.0.11", f"127.0.0.1:{names.server_address[1]}"
        )
        paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(f"daemon off; pid {folder}/pid; events {{}} http {{ {paths}\n{site} }}")
        threading.Thread(target=names.serve_forever).start()
        with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
            try:
                eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0, 10)
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()
                names.shutdown()


@pytest.mark.storage
def test_nginx_before_two_replicas(tmp_path):
    port = free_port()
    (folder := tmp_path / "nginx").mkdir()
    with ExitStack() as stack:
        url = stack.enter_context(nginx(folder, port))
        replicas = [stack.enter_context(server(tmp_path, host=host, port=port, api_keys="secret")) for host in REPLICAS]
        client = stack.enter_context(
            httpx.Client(base_url=url, headers={"x-api-key": "secret"}, trust_env=False, timeout=60)
        )
        enroll(client, 2)
        assert {named(client, orl(2, 6)) for _ in range(20)} == {"s2"}
        assert all('route="/recognize"' in one.get("/metrics", headers=client.headers).text for one in replicas)
        for _ in range(10):  # each is answered long before its body has been sent
            large = bytes(20 << 20)
            problem(client.post("/recognize", files={"image": large}, headers={"x-api-key": "no"}), 401, "unauthorized")
            problem(client.post("/persons", content=large), 413, "request_too_large")
        replicas[0].process.kill()
        replicas[0].process.wait()
        assert {named(client, orl(2, 6)) for _ in range(10)} == {"s2"}


def test_compose_passes_on_every_setting_and_every_image_is_pinned():
    compose, dockerfile = ((PROJECT / name).read_text() for name in ("docker-compose.yml", "Dockerfile"))
    passed = set(re.findall(r"^ +MARKOVFACE_(\w+):", compose, re.MULTILINE))
    assert passed == {name.upper() for name in Settings.model_fields} - {"DATA_DIR"}, "that one is the volume"
    images = re.findall(r"(?:image:|^FROM) (\S+)", compose + dockerfile, re.MULTILINE)
    assert [bool(re.search(r":\d+\.\d+\.\d+", image)) for image in images] == [True] * 4
