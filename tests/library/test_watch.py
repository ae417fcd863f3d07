"""Cameras, their addresses and the webhook."""

import hashlib
import hmac
import json
import queue
import re
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest

from markovface import InputError, MarkovFace
from markovface.library import webhook
from markovface.library.events import VisitEvent
from markovface.library.webhook import Webhook
from markovface.vision.video import camera
from markovface.vision.video.address import Address
from markovface.vision.video.camera import Camera
from tests.cameras import PASSWORD, Rtsp, mjpeg, receiver
from tests.conftest import eventually, needed
from tests.faces import enroll, made
from tests.server import COMMAND, environment, run, server
from tests.sightings import settled
from tests.videos import encoded, scene, walk


@pytest.mark.parametrize(
    ("text", "label", "target"),
    [
        ("rtsp://cam/a/b.sdp", "rtsp://cam/a/b.sdp", None),
        ("RTSP://u:s3cret@[::1]:554/a", "rtsp://[::1]:554/a", "rtsp://u:s3cret@[::1]:554/a"),
        ("rtsp://u:p@s3cret/#?%@cam/a", "rtsp://cam/a", "rtsp://u:p%40s3cret%2F%23%3F%25@cam/a"),
        ("rtsp://u:s3cret%40@cam/a", "rtsp://cam/a", None),
        ("http://cam/v.cgi?user=u&pwd=s3cret", "http://cam/v.cgi", None),
        ("rtsp://cam/user=u_password=s3cret_channel=1.sdp", "rtsp://cam?channel=1", None),
        ("http://cam/v?pwd=a@s3cret", "camera~", None),
        ("http://u:p@cam/v?pwd=a@s3cret", "camera~", None),
        ("rtsp://cam/a?channel=12&pwd=s3cret&subtype=0", "rtsp://cam/a?channel=12&subtype=0", None),
        ("rtsps://cam:7441/s3cretAbCdEf1234?enableSrtp", "rtsps://cam:7441/~", None),
    ],
)
def test_no_label_holds_a_password(text, label, target):
    address = Address.parse(text)
    assert (re.sub("~[0-9a-f]{4}$", "~", address.label), address.target, "s3cret" in repr(address)) == (
        label,
        target or text,
        False,
    )


@pytest.mark.parametrize(
    "text",
    [
        "rtsp:/u:s3cret@cam",
        "u:s3cret@cam",
        "file:///s3cret",
        "ftp://u:s3cret@cam",
        "rtsp://u:12/s3cret@cam/a",
        "http://",
    ],
)
def test_nor_does_a_refusal(text):
    with pytest.raises(InputError) as refusal:
        Address.parse(text)
    assert "s3cret" not in str(refusal.value)


@contextmanager
def watching(folder, *arguments, **settings):
    """The command. `next_event` waits for its next line, and `log` is there at the end."""
    line, lines = [*COMMAND, "watch", "--patience", "1", *map(str, arguments)], queue.SimpleQueue()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=environment(folder, **settings), **pipes) as process:
        (reader := threading.Thread(target=lambda: [*map(lines.put, process.stdout)])).start()

        def next_event():
            process.lines.append(lines.get(timeout=90))
            event = json.loads(process.lines[-1])
            return event["type"], (event["match"] or {}).get("name")

        process.next_event, process.lines = next_event, []
        try:
            yield process
        finally:
            process.terminate()
            process.log = process.stderr.read()
            reader.join()
    assert lines.empty()


def test_rtsp_through_a_server_with_an_outage_and_a_webhook(tmp_path):
    door = Rtsp(needed("MEDIAMTX", "the program of that RTSP server"), tmp_path)
    door.start()
    try:
        sockets = {path.resolve().name for path in Path(f"/proc/{door.process.pid}/fd").iterdir()}
        files = Path("/proc/net").glob("[tu][cd]p*")
        tables = (line.split() for file in files for line in file.read_text().splitlines())
        assert {row[1].partition(":")[0] for row in tables if f"socket:[{row[9]}]" in sockets} == {"0100007F"}
        refused = run("watch", door.url.replace(PASSWORD, "s3cret"), data_dir=tmp_path)
        assert (refused.returncode, "password" in refused.stderr, "s3cret" in refused.stderr) == (1, True, False)

        with server(tmp_path, api_keys="root") as client, receiver(503) as hook:
            client.headers["x-api-key"] = "root"
            enroll(client, 2)
            options = "--keep", "--url", client.base_url, "--webhook", hook.url
            key, door.picture = made(client, "/keys", role="record")["key"], scene((2, 6, 20))
            with watching(tmp_path / "client", door.url, *options, key=key) as watch:
                assert watch.next_event() == ("arrived", "s2")
                door.stop()
                assert watch.next_event() == ("left", "s2")
                door.picture = scene((30, 1, 200))
                door.start()
                assert watch.next_event() == ("arrived", None)
                watch.send_signal(signal.SIGINT)
                assert (watch.next_event(), watch.wait(60)) == (("left", None), 0)
            events, kept = [*map(json.loads, watch.lines)], settled(client)
    finally:
        door.stop()
    assert [(one["id"], (one["match"] or {}).get("name")) for one in kept] == [
        (events[1]["sighting_id"], "s2"),
        (events[3]["sighting_id"], None),
    ]
    assert {one["source"] for one in events + kept} == {f"rtsp://127.0.0.1:{door.port}/door"}
    assert (hook.events(), "Trying again" in watch.log) == (events[:1] + events, True)
    assert not re.search("s3cret|t0ken", watch.log + "".join(watch.lines))
    secret = (tmp_path / "client" / "webhook-secret").read_bytes()
    for headers, body in hook.posts:
        stamp, signature = re.fullmatch(r"t=(\d+),v1=(\w+)", headers["X-Markovface-Signature"]).groups()
        assert signature == hmac.new(secret, f"{stamp}.".encode() + body, hashlib.sha256).hexdigest()
    assert len({headers["X-Markovface-Delivery"] for headers, _ in hook.posts}) == 4


def test_mjpeg_in_process_and_a_camera_that_falls_silent(local, monkeypatch, caplog):
    monkeypatch.setattr(camera, "_SILENCE_SECONDS", 2)
    with mjpeg() as door:
        door.picture = scene((2, 6, 20))
        events = iter(watch := local.watch(door.url, patience=1))
        first = next(events)
        assert (first.type, first.match.name, first.source) == (
            "arrived",
            "Bob",
            f"http://127.0.0.1:{door.server_port}/video",
        )
        door.is_frozen = True
        assert (next(events).visit_id, first.position) == (first.visit_id, None)
        eventually(lambda: "no answer" in caplog.text)
        door.is_frozen = False
        assert next(events).visit_id != first.visit_id
        watch.stop()
        assert [event.type for event in events] == ["left"]
    assert ("s3cret" in caplog.text, local.sightings.list()) == (False, [])


def test_a_file_is_played_in_real_time_and_a_visit_is_one_sighting(faces, tmp_path):
    (clip := tmp_path / "door.mp4").write_bytes(encoded([scene()] * 10 + walk(2, 20, step=3), rate=10))
    started, events = time.monotonic(), list(faces.watch(clip, keep=True, source="door"))
    assert time.monotonic() - started > 2.8
    assert [(event.type, event.match.name) for event in events] == [("arrived", "Bob"), ("left", "Bob")]
    assert 0.9 < events[0].position <= events[1].position < 3.5
    (kept,) = faces.sightings.list(source="door")
    assert (kept.id, kept.match.name, kept.end) == (events[1].sighting_id, "Bob", events[1].seconds)
    assert abs(kept.seen_at - events[0].time).total_seconds() < 0.01
    assert faces.sightings.erase(kept.id)


def test_a_reader_who_falls_behind_skips_to_the_present(tmp_path):
    frames = [scene(ground=2 * number) for number in range(120)]
    (clip := tmp_path / "clip.mp4").write_bytes(encoded(frames, rate=60, codec_options={"g": "10", "bf": "0"}))
    with Camera(Address.parse(str(clip))) as source:
        eventually(lambda: source._has_ended)
        assert len(source._packets) <= 11
        assert source.newest(0).pixels.mean() == pytest.approx(238, abs=2)
        with pytest.raises(EOFError):
            source.newest(0)


def test_a_playlist_is_not_followed(tmp_path):
    (playlist := tmp_path / "list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nclip.mp4\n")
    (tmp_path / "clip.mp4").write_bytes(encoded(walk(2, 3)))
    with Camera(Address.parse(str(playlist))) as source, pytest.raises(InputError, match="Playlists"):
        source.newest(30)


def test_a_stuck_webhook_holds_nothing_up_and_loses_the_oldest(monkeypatch, caplog):
    monkeypatch.setattr(webhook, "_CAPACITY", 3)
    monkeypatch.setattr(webhook, "_PAUSES", (0.01, 0.02))
    rest = dict.fromkeys(("position", "match", "sighting_id")) | {
        "box": dict.fromkeys(("x", "y", "width", "height"), 1)
    }
    events = [
        VisitEvent(type="left", visit_id=str(n), source="a", time=datetime.now(UTC), seconds=1, **rest)
        for n in range(9)
    ]
    with receiver(500, 429, 500, 400) as hook, Webhook(hook.url, "secret") as sender:
        hook.is_free.clear()
        sender.send(events[0])
        eventually(lambda: hook.posts)
        for event in events[1:]:
            sender.send(event)
        hook.is_free.set()
        eventually(lambda: len(hook.posts) == 6)
    assert "".join(event["visit_id"] for event in hook.events()) == "000678"
    assert [caplog.text.count(words) for words in ("dropped", "lost", "refused", "t0ken")] == [1, 1, 1, 0]


def test_a_rebuild_during_a_visit_ends_it(tmp_path, model_dir):
    with MarkovFace(data_dir=tmp_path, features="sface", model_dir=model_dir) as faces, mjpeg() as door:
        door.picture = scene((2, 6, 20))
        events = iter(watch := faces.watch(door.url, patience=600))
        assert next(events).type == "arrived"
        assert run("rebuild", "--features", "descriptor", data_dir=tmp_path).returncode == 0
        assert [next(events).type for _ in range(2)] == ["left", "arrived"]
        watch.stop()
        assert [event.type for event in events] == ["left"]
