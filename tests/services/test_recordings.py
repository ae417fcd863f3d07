"""Videos as cameras and recorders write them."""

import io

import av
import numpy as np
import pytest

from tests.faces import problem
from tests.videos import encoded, summary, tracks, walk


def index(client, video):
    return client.post("/videos/index", files={"video": ("clip", video)})


@pytest.mark.parametrize(
    ("kind", "codec"),
    [
        ("avi", "mpeg4"),
        ("avi", "libx264"),
        ("mpeg", "mpeg2video"),
        ("mpegts", "libx264"),
        ("asf", "wmv2"),
        ("flv", "libx264"),
    ],
)
def test_older_containers(office, kind, codec):
    (track,) = tracks(office, encoded(walk(2, 50, step=1), kind, codec, rate=25))
    assert track["match"]["name"] == "s2"
    assert [frame["time"] for frame in track["frames"][:10]] == pytest.approx(np.arange(10) / 5, abs=0.13)


def test_a_damaged_frame_is_skipped_and_counted(office):
    data = bytearray(encoded(walk(2, 10), codec_options={"g": "1"}))
    assert index(office, bytes(data)).json()["skipped_frames"] == 0
    with av.open(io.BytesIO(data)) as container:
        packet = list(container.demux(video=0))[4]
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    found = index(office, bytes(data)).json()
    assert (summary(found["tracks"]), found["skipped_frames"]) == ([("s2", 0, 9)], 1)


@pytest.mark.parametrize("kind", ["matroska", "mpegts", "flv"])
def test_a_piece_of_a_long_recording_counts_from_its_own_start(office, kind):
    found = index(office, encoded(walk(2, 10), kind, times=[5 * 3600 + n / 5 for n in range(10)])).json()
    assert (summary(found["tracks"]), found["duration"]) == ([("s2", 0, 10)], pytest.approx(2, abs=0.5))


def test_two_streams_that_were_joined_are_both_read(office):
    first, second = (encoded(walk(person, 10, ground=70 * person), "mpegts") for person in (2, 3))
    assert [(name, round(start)) for name, start, _ in summary(tracks(office, first + second))] == [
        ("s2", 0),
        ("s3", 2),
    ]


def test_a_file_whose_every_frame_is_damaged(office):
    data = bytearray(encoded(walk(2, 3)))
    with av.open(io.BytesIO(data)) as container:
        for packet in [packet for packet in container.demux(video=0) if packet.size]:
            data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    problem(index(office, bytes(data)), 422, "unreadable_video")
