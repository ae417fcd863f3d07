"""Replays the Dockerfile without Docker, as its own user. `.ci/run` calls this as root, with an empty folder.

Its paths move into that folder, and its port to a free one on loopback. Once installed, only the volume is writable.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx

from tests.databases import Cluster, free_port
from tests.faces import enroll, named, orl

if __name__ == "__main__":
    root, port = Path(sys.argv[1]), free_port()
    text = re.sub(r"(?=/opt/|/data\b|/source\b)", str(root), Path("Dockerfile").read_text().replace("\\\n", " "))
    steps = [line.split(maxsplit=1) for line in text.replace("8000", str(port)).splitlines() if line[:1].isupper()]
    first, last = dict(reversed(steps)), dict(steps)
    user, source = int(last["USER"]), Path(first["WORKDIR"])
    as_user = {"user": user, "group": user, "extra_groups": []}
    assert user != 0

    for folder in (source, root / "opt", root / "data", root / "bin"):
        folder.mkdir()
        os.chown(folder, user, user)
    (root / "bin" / "python").symlink_to("/usr/bin/python3")
    for *names, target in (value.split() for key, value in steps if key == "COPY" and "--from" not in value):
        for name in map(Path, names):
            (shutil.copytree if name.is_dir() else shutil.copy)(name, source / target)
    path = f"{root}/bin:/usr/bin:/bin"
    subprocess.run(
        first["RUN"],
        shell=True,
        check=True,
        cwd=source,
        env=os.environ | {"PATH": path},
        stdout=subprocess.DEVNULL,
        **as_user,
    )
    shutil.rmtree(source)
    subprocess.run(["chown", "-hR", "0:0", root / "opt"], check=True)

    cluster = Cluster()
    env = dict(pair.split("=", 1) for pair in last["ENV"].replace("$PATH", path).split())
    env |= {
        "MARKOVFACE_API_KEYS": "secret",
        "MARKOVFACE_DATABASE_URL": cluster.url(root),
        "MARKOVFACE_FEATURES": "sface",
    }
    env["MARKOVFACE_MODEL_DIR"] = str(shutil.copytree(os.environ["FACE_MODELS"], root / "models"))
    command = [*json.loads(last["ENTRYPOINT"]), *json.loads(last["CMD"]), "--host", "127.0.0.1", "--port", str(port)]
    health = json.loads(last["HEALTHCHECK"].partition("CMD")[2])
    with subprocess.Popen(command, env=env, cwd="/", **as_user) as service:
        try:
            for _ in range(300):
                assert service.poll() is None, "the service stopped"
                if subprocess.run(health, env=env, cwd="/", capture_output=True, **as_user).returncode == 0:
                    break
                time.sleep(1)
            else:
                raise TimeoutError("the health check never passed")
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", headers={"x-api-key": "secret"}, trust_env=False
            ) as client:
                enroll(client, 1)
                assert [named(client, orl(person, 7)) for person in (1, 2)] == ["s1", None]
                assert client.get("/console/main.js").status_code == 200
        finally:
            service.terminate()
            service.wait()
            cluster.remove()
    print("The image's steps give a healthy service on PostgreSQL, which recognises a person with SFace.")
