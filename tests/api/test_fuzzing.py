"""Schemathesis, against the OpenAPI document of a live server."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.faces import enroll
from tests.server import server


@pytest.mark.storage
def test_no_request_gets_a_500_or_an_undocumented_reply(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with server(tmp_path) as client:
        for person in (2, 3):
            enroll(client, person, [1, 2])
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{client.base_url}/openapi.json"]
        options = ["--checks", checks, "--phases", "coverage,fuzzing", "--max-examples", "25", "--seed", "0"]
        done = subprocess.run(
            [*command, *options, "--generation-database", "none"], cwd=tmp_path, env={}, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout[-6000:]
