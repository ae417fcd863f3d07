"""`markovface enroll` and `recognize`, on the local database and on a server."""

import itertools
import json
import os
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.cluster import free_port
from markovface import MarkovFace
from markovface.cli.parallel import Lanes
from tests.databases import sql
from tests.faces import detected_points, group_photo, no_face, orl, points_file
from tests.server import COMMAND, environment, run, server
from tests.videos import encoded, summary, walk


@pytest.fixture(params=["local", "server"])
def command(request, tmp_path):
    if request.param == "local":
        yield lambda *arguments: run(*arguments, data_dir=tmp_path)
        return
    with server(tmp_path, api_keys="secret") as client:
        yield lambda *arguments: run(*arguments, "--url", client.base_url, data_dir=tmp_path / "unused", key="secret")
        refused = run("recognize", __file__, "--url", client.base_url, data_dir=tmp_path)
    assert (refused.returncode, "MARKOVFACE_KEY" in refused.stderr) == (1, True)
    assert not (tmp_path / "unused").exists()


def test_a_folder_as_people_keep_it(command, office, tmp_path):
    eyes = [detected_points(office, orl(person, 1))[[31, 36]] for person in (2, 3)]
    files = {
        ".DS_Store": b"x",
        "Ada [b]/._1.pgm": b"x",
        "Ada [b]/Thumbs.db": b"x",
        "Ada [b]/@eaDir/1.jpg": b"x",
        "Ada [b]/1.PGM": orl(2, 1),
        "Ada [b]/1.JSON": points_file(eyes[0].tolist()),
        "Ada [b]/2.pgm": orl(2, 2),
        "Ada [b]/holiday/2.pgm": orl(2, 3),
        "Ada [b]/wall.png": no_face(),
        "Zoë/1.pgm": orl(3, 1),
        "Zoë/2.pgm": orl(3, 2),
        "Zoë/landmarks.csv": ",".join(["1.pgm", *map(str, eyes[1].ravel())]).encode(),
        "probe.png": group_photo(orl(2, 6), orl(20, 1), zooms=[2, 1.5]),
        "clip.mp4": encoded(walk(2, 3)),
    }
    folder = tmp_path / "photos"
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)

    first = command("enroll", folder)
    assert (first.returncode, first.stdout) == (1, "Persons: 2. Photos: 5 added, 0 already there, 1 refused.\n")
    assert "Enrolling: 3/3\nRefused: Ada [b]/wall.png: No face of 26 pixels or more was found." in first.stderr
    (folder / "Ada [b]" / "wall.png").unlink()
    second = command("enroll", folder)
    assert (second.returncode, second.stdout) == (0, "Persons: 2. Photos: 0 added, 5 already there, 0 refused.\n")
    stored = sql(tmp_path, "SELECT name, filename, labelled FROM samples JOIN details USING (person)")
    labelled = sorted((name, filename, sum(flags)) for name, filename, flags in stored if any(flags))
    assert (len(stored), labelled) == (5, [("Ada [b]", "1.PGM", 2), ("Zoë", "1.pgm", 2)])

    table = command("recognize", folder / "probe.png", "--annotate", tmp_path / "drawn")
    assert (table.returncode, "Ada [b]" in table.stdout, "unknown" in table.stdout) == (0, True, True)
    assert np.ptp(np.asarray(Image.open(tmp_path / "drawn" / "probe.jpg"), int), axis=2).max() > 100, "drawn in colour"
    listed = command("recognize", folder / "absent.jpg", folder / "probe.png", "--json")
    found, absent = json.loads(listed.stdout)
    assert (listed.returncode, found["faces"][0]["match"]["name"], absent["error"]["code"]) == (
        1,
        "Ada [b]",
        "unreadable_file",
    )
    assert summary(json.loads(command("index", folder / "clip.mp4").stdout)["tracks"]) == [("Ada [b]", 0, 3)]


def test_min_face_and_folders(command, tmp_path):
    (folder := tmp_path / "photos" / "Ada").mkdir(parents=True)
    (folder / "1.png").write_bytes(group_photo(orl(2, 1)))
    (clip := tmp_path / "clip.mp4").write_bytes(encoded(walk(2, 1)))
    assert "No face of 900 pixels" in command("enroll", folder.parent, "--min-face", 900).stderr
    (found,) = json.loads(command("recognize", folder.parent, "--json", "--min-face", 900).stdout)
    assert (found["file"], found["image"]["min_face"], found["faces"]) == (str(folder / "1.png"), 900, [])
    assert json.loads(command("index", clip, "--min-face", 900).stdout) == {
        "duration": 0.2,
        "min_face": 900,
        "skipped_frames": 0,
        "tracks": [],
    }
    (empty := tmp_path / "empty").mkdir()
    assert "holds no photos" in command("recognize", empty).stderr


def test_a_large_folder_is_shared_with_helper_processes_and_keeps_its_order(tmp_path):
    for person, number in itertools.product(range(1, 41), range(1, 11)):
        (folder := tmp_path / "photos" / f"s{person:02}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number:02}.pgm").write_bytes(orl(person, number))
    assert run("enroll", folder.parent, "--force", data_dir=tmp_path).stdout.startswith("Persons: 40.")
    found = json.loads(run("recognize", folder.parent, "--json", data_dir=tmp_path).stdout)
    assert [one["file"] for one in found] == sorted(map(str, folder.parent.glob("*/*")))
    names = [(Path(one["file"]).parent.name, face["candidates"][:1]) for one in found for face in one["faces"]]
    assert sum(first["name"] == name for name, firsts in names for first in firsts) > 390


def process_of(_faces):
    time.sleep(0.05)
    return os.getpid()


def test_a_helper_process_takes_jobs_once_it_is_ready(tmp_path, monkeypatch):
    monkeypatch.setenv("MARKOVFACE_DATA_DIR", str(tmp_path))
    with MarkovFace(threads=2) as faces, Lanes(faces, 1000) as lanes:
        assert any(future.result() != os.getpid() for future in [lanes.submit(process_of) for _ in range(2000)])


def test_an_interrupted_enrollment_stops_and_counts_what_it_stored(tmp_path):
    (folder := tmp_path / "photos" / "Ada").mkdir(parents=True)
    for number in range(140):
        (folder / f"{number}.pgm").write_bytes(orl(2, 1) + b"%d" % number)
    line, pipes = [*COMMAND, "enroll", folder.parent], {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(line, env=environment(tmp_path), text=True, preexec_fn=heed, **pipes) as process:
        next(line for line in process.stderr if line.startswith("Enrolling"))
        process.send_signal(signal.SIGINT)
        report = process.communicate()[0]
    ((stored,),) = sql(tmp_path, "SELECT count(*) FROM samples")
    assert (stored < 140, report) == (True, f"Persons: 1. Photos: {stored} added, 0 already there, 0 refused.\n")


def test_a_wrong_call_or_a_missing_server_says_so(tmp_path):
    assert run("enroll", tmp_path / "absent", data_dir=tmp_path).returncode == 2
    assert "one subfolder" in run("enroll", tmp_path, data_dir=tmp_path).stderr
    done = run("recognize", __file__, "--url", f"http://127.0.0.1:{free_port()}", data_dir=tmp_path)
    assert (done.returncode, done.stderr.startswith("Error: Cannot use the server")) == (1, True)
