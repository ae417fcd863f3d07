"""`scan`, `find`, `groups` and `sightings`."""

import csv
import io
import json
import os
from datetime import UTC, datetime, timedelta, timezone

import pytest
from PIL import Image

from markovface.vision.imaging.decode import taken_at
from tests.faces import no_face, opened, orl, saved
from tests.server import run, server
from tests.videos import encoded, walk

TOKYO = {"TZ": "JST-9"}


def dated(photo, kind="JPEG", time="2019:05:04 10:00:00", offset=None):
    exif = Image.Exif()
    exif[0x0132] = "2024:01:01 00:00:00"  # when it was last edited
    exif.get_ifd(0x8769).update({0x9003: time} | ({0x9011: offset} if offset else {}))
    return saved(opened(photo).convert("RGB"), kind, exif=exif.tobytes(), quality=95)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF"])
def test_the_time_of_a_photo(kind):
    zone = timezone(-timedelta(hours=3, minutes=30))
    assert taken_at(dated(orl(2, 1), kind, offset="-03:30")) == datetime(2019, 5, 4, 10, tzinfo=zone)
    assert taken_at(dated(orl(2, 1), kind, offset="   :  ")).isoformat() == "2019-05-04T10:00:00"
    assert taken_at(dated(orl(2, 1), kind, "0000:00:00 00:00:00")).year == 2024
    assert (taken_at(saved(opened(orl(2, 1)), kind)), taken_at(b"")) == (None, None)


@pytest.fixture(params=["local", "server"])
def command(request, tmp_path, model_dir):
    settings = {"data_dir": tmp_path / "data", "features": "sface", "model_dir": model_dir}
    if request.param == "local":
        yield lambda *arguments: run(*arguments, env=TOKYO, **settings)
        return
    with server(**settings) as client:
        yield lambda *arguments: run(*arguments, "--url", client.base_url, env=TOKYO, data_dir=tmp_path / "unused")


def test_an_archive_from_the_first_scan_to_its_erasure(command, tmp_path):
    files = {
        "2019/a.JPG": dated(orl(2, 1)),
        "2019/b.heic": dated(orl(2, 2), "HEIF", offset="+02:00"),
        os.fsdecode(b"odd \xff\x1b[2J.pgm"): orl(2, 3),
        "clip.mp4": encoded(walk(3, 3) + walk(2, 3, ground=200), metadata={"creation_time": "2021-03-04T05:06:07Z"}),
        "wall.png": no_face(),
        "torn.jpg": dated(orl(4, 1))[:900],
        "notes.txt": b"x",
        "@eaDir/a.jpg": orl(5, 1),
    }
    for name, data in files.items():
        (path := tmp_path / "album" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        os.utime(path, (0, datetime(2022, 1, 1, tzinfo=UTC).timestamp()))
    (album := tmp_path / "album").joinpath("loop").symlink_to(album)

    first = command("scan", album, album / "2019")
    assert (first.returncode, first.stdout) == (1, "Files: 5 scanned, 0 unchanged, 1 unreadable. Faces: 5.\n")
    assert f"Unreadable: {album}/torn.jpg: The image is damaged" in first.stderr
    assert "Scanning: 6/6" in first.stderr
    (album / "torn.jpg").write_bytes(orl(4, 1))
    (album / "2019" / "a.JPG").write_bytes(dated(orl(2, 4)))
    second = command("scan", album)
    assert (second.returncode, second.stdout) == (0, "Files: 2 scanned, 4 unchanged, 0 unreadable. Faces: 2.\n")

    (group,) = json.loads(command("groups", "list", "--json", "--covers", tmp_path / "covers").stdout)
    assert (group["size"], opened((tmp_path / "covers" / f"{group['id']}.jpg").read_bytes()).format) == (4, "JPEG")
    assert command("groups", "enroll", group["id"], "=Zoë").returncode == 0
    rows = list(csv.DictReader(io.StringIO(command("find", "=zoe", "--format", "csv").stdout)))
    assert [(row["seen_at"], row["source"].removeprefix(f"{album}/"), row["start"], row["name"]) for row in rows] == [
        ("2019-05-04T01:00:00Z", "2019/a.JPG", "", "'=Zoë"),
        ("2019-05-04T08:00:00Z", "2019/b.heic", "", "'=Zoë"),
        ("2021-03-04T05:06:07.600000Z", "clip.mp4", "0.6", "'=Zoë"),
        ("2022-01-01T00:00:00Z", r"odd \xff\x1b[2J.pgm", "", "'=Zoë"),
    ]
    (probe := tmp_path / "probe.pgm").write_bytes(orl(3, 7))
    table = command("find", probe, "--until", "2021-03-04").stdout
    assert [text in table for text in ("2021-03-04 14:06:07", f"{album}/clip.mp4", "0.0–0.6", "Zoë")] == [True] * 3 + [
        False
    ]
    nobody = command("find", "absent.jpg")
    assert (nobody.returncode, "no person, and no photo" in nobody.stderr) == (1, True)

    assert "Similar names: =Zoë." in command("sightings", "correct", rows[0]["id"], "Zo").stderr
    assert command("sightings", "correct", rows[0]["id"]).returncode == 0
    assert command("sightings", "erase").returncode == 2
    assert command("sightings", "erase", "--since", "2021-01-01").stdout == "Sightings erased: 4.\n"
    assert [one["id"] for one in json.loads(command("sightings", "list", "--named", "--json").stdout)] == [
        rows[1]["id"]
    ]
    asked = command("collections", "update", "default", "--keep-days", "30")
    assert (asked.returncode, "2 sightings" in asked.stderr) == (1, True)
    (album / "2019").rename(album / "moved")
    assert command("sightings", "erase", "--source", os.path.relpath(album / "2019")).stdout == "Sightings erased: 2.\n"
    assert command("collections", "update", "default", "--keep-days", "30").returncode == 0
    assert "keep_days, and not kept: 2." in command("scan", album).stderr


def test_index_takes_several_videos(tmp_path):
    clips = [tmp_path / name for name in ("a.mp4", "torn.mp4", "b.mp4")]
    for clip, data in zip(clips, (encoded(walk(2, 3)), b"x", encoded(walk(3, 3))), strict=True):
        clip.write_bytes(data)
    done = run("index", *clips, data_dir=tmp_path)
    assert [(one["file"], len(one.get("tracks", ()))) for one in json.loads(done.stdout)] == [
        *zip(map(str, clips), (1, 0, 1), strict=True)
    ]
    assert (done.returncode, "torn.mp4" in done.stderr) == (1, True)
    rows = csv.DictReader(io.StringIO(run("index", *clips[::2], "--format", "csv", data_dir=tmp_path).stdout))
    assert {row["file"] for row in rows} == set(map(str, clips[::2]))
    assert run("index", *clips, "--format", "vtt", data_dir=tmp_path).returncode == 2
