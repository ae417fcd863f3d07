import csv
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovface.api import runtime
from markovface.vision.video import decode, smoothing
from tests.faces import enroll, orl, problem
from tests.server import run
from tests.videos import encoded, scene, summary, tracks, walk

CLIP = encoded(walk(2, 10))


@pytest.mark.parametrize(
    ("kind", "codec"),
    [("mp4", "libx264"), ("mov", "mpeg4"), ("matroska", "libx264"), ("webm", "libvpx"), ("gif", "gif")],
)
def test_every_format_gives_one_named_track(office, kind, codec):
    (track,) = tracks(office, encoded(walk(2, 10), kind, codec))
    assert track["match"]["name"] == "s2"
    assert [frame["time"] for frame in track["frames"]] == pytest.approx(np.arange(10) / 5)
    assert np.diff([frame["box"]["x"] for frame in track["frames"]]) == pytest.approx(6, abs=3)
    assert (track["segments"][0]["start"], track["segments"][-1]["end"]) == (track["start"], track["end"])


@pytest.mark.parametrize(("rotation", "mirrored"), [(90, False), (180, False), (270, False), (0, True), (90, True)])
def test_boxes_are_those_of_the_picture_that_a_player_shows(office, rotation, mirrored):
    stored = [np.rot90(frame[:, ::-1] if mirrored else frame, -rotation // 90) for frame in walk(2, 3)]
    (track,) = tracks(office, encoded(stored, rotation=rotation, mirrored=mirrored))
    assert track["frames"][0]["box"] == pytest.approx(tracks(office, CLIP)[0]["frames"][0]["box"], abs=4)


def test_sampling_follows_real_timestamps(office):
    video = encoded(walk(2, 7, step=1), "matroska", times=[0, 0.04, 0.08, 0.53, 0.6, 2.7, 2.74])
    assert [frame["time"] for frame in tracks(office, video, fps=2)[0]["frames"]] == [0, 0.53, 2.7]


def test_a_track_crosses_a_short_gap_but_not_a_long_one(office):
    frames = walk(2, 4) + [scene()] * 2 + walk(2, 4, 50) + [scene()] * 8 + walk(2, 3, 70)
    assert summary(tracks(office, encoded(frames))) == [("s2", 0, 8), ("s2", 3.6, 3)]


def test_a_cut_ends_a_track_even_between_two_sampled_frames(office):
    frames = walk(2, 12, step=0) + walk(2, 1, ground=200) + walk(2, 12, step=0)
    assert summary(tracks(office, encoded(frames, rate=25))) == [("s2", 0, 3), ("s2", 0.6, 2)]


@pytest.mark.parametrize(("second", "name"), [(3, "s3"), (20, None)])
def test_somebody_else_on_the_same_spot_does_not_inherit_the_name(office, second, name):
    found = tracks(office, encoded(walk(2, 8, step=1) + walk(second, 4, 28, step=1)))
    assert summary(found) == [("s2", 0, 8), (name, 1.6, 4)]
    assert found[0]["end"] == 1.6


def test_each_face_has_its_track_and_a_person_is_on_screen_once(office):
    frames = [scene((2, 1, 10), (20, 1, 170 + i), *[(2, 6, 330)] * (i < 3)) for i in range(6)]
    assert summary(tracks(office, encoded(frames))) == [("s2", 0, 6), (None, 0, 6), (None, 0, 3)]


def test_the_stream_has_progress_the_same_tracks_and_an_end(office):
    reply = office.post("/videos/index", files={"video": CLIP}, headers={"accept": "application/x-ndjson"})
    events = [json.loads(line) for line in reply.text.splitlines()]
    assert (events[0]["type"], events[-1]["type"]) == ("progress", "done")
    assert [event["track"] for event in events if event["type"] == "track"] == tracks(office, CLIP)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "empty_file"),
        (b"text" * 99, "unreadable_video"),
        (CLIP[:-600], "unreadable_video"),
        (orl(2, 1), "unreadable_video"),
    ],
    ids=["empty", "text", "no index", "photo"],
)
def test_a_file_that_is_no_video(office, data, code):
    assert "é.mp4" in problem(office.post("/videos/index", files={"video": ("é.mp4", data)}), 422, code)["detail"]


@pytest.mark.parametrize(("kind", "codec"), [("matroska", "mpeg4"), ("webm", "libvpx")])
def test_half_a_file_is_an_error_and_not_half_an_index(office, kind, codec):
    whole = encoded([scene((2, 1 + i % 10, 20)) for i in range(30)], kind, codec)
    files = {"video": whole[: len(whole) // 2]}
    assert "cut short" in problem(office.post("/videos/index", files=files), 422, "unreadable_video")["detail"]
    streamed = office.post("/videos/index", files=files, headers={"accept": "application/x-ndjson"})
    assert json.loads(streamed.text.splitlines()[-1])["error"]["code"] == "unreadable_video"


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(-1000, 200), st.integers(0, 255)), min_size=1, max_size=8))
def test_a_damaged_index_is_never_a_500(office, damage):
    data = bytearray(CLIP)
    for place, value in damage:
        data[place] = value
    assert office.post("/videos/index", files={"video": bytes(data)}, params={"fps": 0.1}).status_code in (
        200,
        413,
        422,
    )


def test_a_file_that_points_elsewhere_is_not_followed(office, tmp_path, monkeypatch):
    asked = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.mp4").write_bytes(CLIP)
    concat = b"ffconcat version 1.0\nfile own.mp4\n"
    (tmp_path / "list").write_bytes(concat)
    with av.open("list") as followed:
        assert next(followed.decode(video=0)), "FFmpeg on its own does follow it"
    with HTTPServer(("127.0.0.1", 0), Recorder) as listener:
        threading.Thread(target=listener.serve_forever).start()
        hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nhttp://127.0.0.1:{listener.server_port}/a.ts\n#EXT-X-ENDLIST\n"
        replies = [office.post("/videos/index", files={"video": file}) for file in (("a.mp4", concat), ("a.m3u8", hls))]
        listener.shutdown()
    assert [reply.json()["code"] for reply in replies] == ["unreadable_video"] * 2
    assert asked == []


def test_limits(office, monkeypatch):
    long = encoded(walk(2, 2), "matroska", times=[0, 5 * 3600])
    problem(office.post("/videos/index", files={"video": long}), 413, "video_too_long")
    problem(office.post("/videos/index", files={"video": CLIP}, params={"fps": 0}), 422, "invalid_request")
    monkeypatch.setattr(decode, "MAX_VIDEO_FRAMES", 5)
    undeclared = encoded(walk(2, 8), "webm", "libvpx", options={"live": "1"})
    problem(office.post("/videos/index", files={"video": undeclared}), 413, "video_too_long")
    monkeypatch.setattr(runtime, "MAX_VIDEOS_AT_ONCE", 0)
    problem(office.post("/videos/index", files={"video": CLIP}), 503, "overloaded")


def test_smoothing_removes_noise_and_outliers_but_keeps_a_shake_of_the_head(monkeypatch):
    rng = np.random.default_rng(0)
    sweep = 80 * np.sin(np.arange(200) / 15)
    noisy = sweep + rng.normal(0, 6, 200)
    noisy[70] += 70
    whole = smoothing.smoothed(noisy)
    assert np.abs(whole - sweep).mean() < 0.7 * np.abs(noisy - sweep).mean()
    assert abs(whole[70] - sweep[70]) < 10
    shake = 25 * np.sin(np.arange(60))
    assert np.abs(smoothing.smoothed(shake) - shake).mean() < 4
    monkeypatch.setattr(smoothing, "_CHUNK", 60)
    assert np.abs(smoothing.smoothed(noisy) - whole).mean() < 1


def test_a_head_on_the_edge_of_two_orientations_is_one_segment():
    orientations = [round(yaw / 22.5) for yaw in smoothing.steadied(np.array([10, 12, 10, 12.5, 20, 10.5, 3]))]
    assert [vars(s) for s in smoothing.segments(range(7), orientations, 7)] == [
        {"start": 0, "end": 4, "orientation": 0},
        {"start": 4, "end": 6, "orientation": 1},
        {"start": 6, "end": 7, "orientation": 0},
    ]


def test_the_command_writes_json_csv_and_webvtt_in_which_a_name_stays_text(client, tmp_path):
    enroll(client, 2, name="=1+1 <b> --> é")
    (tmp_path / "clip.mp4").write_bytes(CLIP)

    def index(*options):
        done = run("index", tmp_path / "clip.mp4", *options, data_dir=tmp_path)
        assert (done.returncode, "Indexing" in done.stderr) == (0, True), done.stderr
        return done.stdout

    assert json.loads(index())["tracks"] == tracks(client, CLIP)
    assert {row["name"] for row in csv.DictReader(io.StringIO(index("--format", "csv")))} == {"'=1+1 <b> --> é"}
    index("--output", tmp_path / "out.vtt")
    text = (tmp_path / "out.vtt").read_text()
    assert text.startswith("WEBVTT\n\n00:00:00.000 --> 00:00:0")
    assert "\n=1+1 &lt;b&gt; --&gt; é: " in text
