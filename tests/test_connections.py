"""The product sends no telemetry. strace sees every connection, also those of native code and of child processes."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from tests import databases
from tests.conftest import lacking
from tests.faces import enroll, named, orl
from tests.hub import hub_at, stand_in
from tests.server import COMMAND, run, server
from tests.videos import encoded, tracks, walk

pytestmark = pytest.mark.storage
# Libraries keep quiet under these, and a user has none of them set.
OPT_OUTS = ("CI", "TF_BUILD", "JENKINS_URL", "DO_NOT_TRACK", "DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")


def test_it_connects_only_to_its_database_to_the_hub_for_a_missing_file_and_to_a_given_server(
    tmp_path, model_dir, monkeypatch
):
    if not shutil.which("strace"):
        lacking("strace on the PATH")

    def traced(name):
        calls = "trace=connect,sendto,sendmsg,sendmmsg,openat"
        return ("strace", "--follow-forks", "--seccomp-bpf", "-e", calls, "-o", str(tmp_path / name), *COMMAND)

    def contacted(name):
        """The ports of all internet addresses, name servers included, but for that of the database."""
        trace = (tmp_path / name).read_text()
        assert not re.search(r"openvino_telemetry/\S+\.py", trace)
        ports = {int(port) for port in re.findall(r"sin6?_port=htons\((\d+)\)", trace)}
        return ports - {databases.cluster and databases.cluster.port}

    (photo := tmp_path / "2.pgm").write_bytes(orl(2, 6))
    with stand_in(model_dir) as hub:
        for name in OPT_OUTS:
            monkeypatch.delenv(name, raising=False)
        for name, value in (hub_at(hub.server_port, tmp_path) | {"HOME": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        with server(tmp_path, command=traced("serve")) as client:
            enroll(client, 2)
            assert (client.get("/info").json()["features"], named(client, orl(2, 6))) == ("sface", "s2")
            assert len(tracks(client, encoded(walk(2, 1)))) == 1
            remote = run("recognize", photo, "--url", client.base_url, data_dir=tmp_path, command=traced("remote"))
            pid = client.process.pid
            os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGTERM)
            client.process.wait()
        local = run("recognize", photo, data_dir=tmp_path, command=traced("local"))
    assert ("s2" in remote.stdout, "s2" in local.stdout) == (True, True)
    assert [*map(contacted, ("serve", "remote", "local"))] == [{hub.server_port}, {client.base_url.port}, set()]
    assert hub.missing == [], "nothing but the two files was asked for"
