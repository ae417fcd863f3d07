"""Builds the Dockerfile with buildah, and runs the main job in the image. `.ci/run` calls this with an empty folder.

It needs root, but no container engine and no registry: a minimal Debian with Python stands in for the base image.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx

from benchmarks.cluster import Cluster, free_port
from tests.conftest import eventually
from tests.faces import enroll, named, opened, orl, saved
from tests.videos import encoded, summary, tracks, walk

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def stand_in_base(buildah):
    (base,) = set(re.findall(r"^FROM (\S+)", Path("Dockerfile").read_text(), re.MULTILINE))
    root = output(*buildah, "mount", container := output(*buildah, "from", "scratch"))
    packages = "--include=python3-venv,python-is-python3,ca-certificates"
    output("debootstrap", "--variant=minbase", packages, base.rpartition("-")[2], root)
    output(*buildah, "config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
    output(*buildah, "commit", "--rm", container, f"docker.io/library/{base}")


def built(buildah):
    """pip trusts what this machine trusts, but only during the build."""
    trust = f"--volume={CERTIFICATES}:{CERTIFICATES}:ro"
    output(*buildah, "build", "--pull-never", "--format=docker", trust, "--tag=markovface", ".")
    return json.loads(output(*buildah, "inspect", "--type=image", "markovface"))["Docker"]["config"]


def check_main_job(client):
    enroll(client, 1)
    assert [named(client, orl(person, 7)) for person in (1, 2)] == ["s1", None]
    assert named(client, saved(opened(orl(1, 7)).convert("RGB"), "HEIF", quality=95)) == "s1"
    assert summary(tracks(client, encoded(walk(1, 5, number=3)))) == [("s1", 0, 5)]
    assert client.get("/info").json()["features"] == "sface"
    assert client.get("/console/main.js").status_code == 200


def check_service(buildah, config, folder):
    """It shares this machine's network, so it gets a free port on loopback."""
    assert config["User"] == "10001"
    container, port, cluster = output(*buildah, "from", "--pull-never", "markovface"), str(free_port()), Cluster()
    models = shutil.copytree(os.environ["FACE_MODELS"], folder / "models")
    settings = {"API_KEYS": "secret", "DATABASE_URL": cluster.url(folder), "FEATURES": "sface", "MODEL_DIR": "/models"}
    run = [*buildah, "run", f"--volume={models}:/models:ro"]
    run += [*(f"--env=MARKOVFACE_{name}={value}" for name, value in settings.items()), container, "--"]
    serve = [*run, *config["Entrypoint"], *config["Cmd"], "--host", "127.0.0.1", "--port", port]
    health = [*run, *(part.replace("8000", port) for part in config["Healthcheck"]["Test"][1:])]

    def is_healthy():
        return subprocess.run(health, capture_output=True).returncode == 0

    assert not is_healthy()
    with subprocess.Popen(serve, stdin=subprocess.DEVNULL, start_new_session=True) as service:
        try:
            eventually(lambda: service.poll() is not None or is_healthy(), 300, pause=2)
            headers = {"x-api-key": "secret"}
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False, timeout=60
            ) as client:
                check_main_job(client)
        finally:
            os.killpg(service.pid, signal.SIGTERM)
            service.wait()
            cluster.remove()
    return output(*run, "du", "-sm", "/opt/markovface").split()[0]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    os.environ["BUILDAH_ISOLATION"] = "chroot"
    buildah = ["buildah", "--storage-driver=vfs", f"--root={folder}/storage", f"--runroot={folder}/run"]
    stand_in_base(buildah)
    size = check_service(buildah, built(buildah), folder)
    print(f"On a stand-in base, the image is healthy and recognises a person. It holds {size} MB of packages.")
