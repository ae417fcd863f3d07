"""What keeps a worker's memory bounded. The benchmark measures the whole process."""

import io
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from PIL import Image

from markovface.core import memory
from markovface.core.errors import UnavailableError
from markovface.services import recognition
from markovface.vision.imaging.decode import decode
from markovface.vision.video.decode import open_video
from tests.conftest import eventually
from tests.faces import faces, group_photo, named, orl, problem, saved
from tests.server import after, server
from tests.videos import encoded, walk

BLANK = saved(Image.new("L", (6000, 7000)))  # 42 megapixels in 41 kB


def test_large_photos_take_turns_and_small_ones_pass_them():
    budget, holding, leave = memory.Budget(), threading.Event(), threading.Event()

    def work(photo, then=lambda: None):
        with budget.job():
            width = decode(photo).width
            then()
            return width

    with ThreadPoolExecutor(3) as pool:
        first = pool.submit(work, BLANK, lambda: holding.set() or leave.wait(60))
        assert holding.wait(60)
        second = pool.submit(work, BLANK)
        assert pool.submit(work, orl(2, 1)).result(60) == 92
        with pytest.raises(TimeoutError):
            second.result(1)
        leave.set()
        assert first.result() == second.result(60) == 6000


def test_nothing_waits_for_a_video_and_a_failure_frees_its_share():
    budget = memory.Budget()
    with budget.job(), memory.held(800 * 10**6), pytest.raises(UnavailableError), budget.job():
        decode(BLANK)
    with budget.job():
        assert decode(BLANK).width == 6000


def test_a_large_job_is_not_overtaken():
    budget, order = memory.Budget(), []
    budget.take(1)
    with ThreadPoolExecutor(2) as pool:
        large = pool.submit(
            lambda: budget.take(memory.BUDGET) or order.append("large") or budget.give_back(memory.BUDGET)
        )
        eventually(lambda: budget._waiting)
        small = pool.submit(lambda: budget.take(1) or order.append("small"))
        wait([large, small], timeout=0.5)
        budget.give_back(1)
    assert order == ["large", "small"]


def test_a_video_whose_pictures_grow_takes_more_room():
    small, large = (encoded([np.zeros((side, side, 3), np.uint8)] * 9, "mpegts") for side in (64, 1024))
    with (budget := memory.Budget()).job():
        with open_video(io.BytesIO(small + large), "joined") as video:
            assert len(list(video.frames(5))) == 18
            assert budget._lasting == 24 * 1024**2
        assert budget._lasting == 0


def test_a_client_that_hangs_up_on_a_video_frees_its_room(tmp_path):
    """The budget here holds one such video, and nothing collects garbage."""
    tight = "import gc; gc.disable(); from markovface.core import memory; memory.BUDGET = 4_000_000"
    request = {"files": {"video": encoded(walk(2, 200, step=1))}, "headers": {"accept": "application/x-ndjson"}}

    def begins():
        with client.stream("POST", "/videos/index", **request) as reply:
            return reply.is_success and next(reply.iter_lines())

    with server(tmp_path, command=after(tight)) as client:
        for _ in range(3):
            eventually(begins, 20)


def test_a_format_whose_decoder_needs_more_has_a_lower_limit(office):
    frames = [Image.new("RGB", (7000, 6000), shade) for shade in ("black", "white")]
    animation = saved(frames[0], "WEBP", save_all=True, append_images=frames[1:], lossless=True, method=0, quality=0)
    reply = office.post("/detect", files={"image": animation})
    assert "40,000,000" in problem(reply, 413, "too_many_pixels")["detail"]


@pytest.mark.parametrize(
    ("limit", "value", "query"),
    [
        ("MAX_STATES", 12, {"shortlist": "all"}),
        ("MAX_CANDIDATES_IN_ALL", 12, {"top_k": 99}),
        ("MAX_EXPLAINED", 12 * (12 + 76), {"shortlist": "all", "explain": True}),
    ],
)
def test_a_replys_limits_hold_for_all_its_faces_together(office, monkeypatch, limit, value, query):
    monkeypatch.setattr(recognition, limit, value)
    assert len(faces(office, orl(2, 6), **query)) == 1
    reply = office.post("/recognize", files={"image": group_photo(orl(2, 6), orl(3, 6))}, params=query)
    problem(reply, 413, "reply_too_large")


def test_uploads_beyond_the_share_of_memory_give_the_same_answer(office, monkeypatch):
    monkeypatch.setattr("markovface.api.bodies._MOST_IN_MEMORY", 0)
    assert named(office, orl(2, 6), data={"box": "0,0,92,112"}) == "s2"


def test_an_upload_that_stalls_is_dropped(tmp_path):
    impatient = "from markovface.core import limits; limits.UPLOAD_SILENCE_SECONDS = 1"
    with (
        server(tmp_path, command=after(impatient)) as client,
        socket.create_connection(("127.0.0.1", client.base_url.port), timeout=25) as sender,
    ):
        sender.sendall(
            b"POST /recognize HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n"
        )
        answer = sender.makefile("rb").read()  # until the server closes the connection
    assert (answer.startswith(b"HTTP/1.1 408"), b"upload_stalled" in answer) == (True, True)
