"""Short videos, made of real faces."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from tests.faces import opened, orl


def scene(*actors, ground=70):
    """Each actor is an ORL person, a photo's number, and how far from the left they stand."""
    frame = Image.new("L", (480, 272), ground)
    for person, number, x in actors:
        frame.paste(opened(orl(person, number)).resize((138, 168), Image.Resampling.BICUBIC), (x, 50))
    return np.asarray(frame.convert("RGB"))


def walk(person, frames, start=20, step=6, number=6, ground=70):
    return [scene((person, number, start + step * i), ground=ground) for i in range(frames)]


def encoded(
    frames,
    kind="mp4",
    codec="libx264",
    rate=5,
    times=None,
    rotation=None,
    mirrored=False,
    options=None,
    codec_options=None,
    metadata=None,
):
    file = io.BytesIO()
    with av.open(file, "w", format=kind, options=options) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, rate=rate, options=codec_options)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt, stream.bit_rate = "gray" if codec == "gif" else "yuv420p", 1_500_000
        stream.codec_context.time_base = Fraction(1, rate if codec == "mpeg2video" else 1000)
        if rotation is not None:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = round(1000 * (times[index] if times else index / rate)), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def tracks(client, video, **params):
    reply = client.post("/videos/index", files={"video": ("clip", video)}, params=params)
    assert reply.status_code == 200, reply.text
    return reply.json()["tracks"]


def summary(found):
    return [((track["match"] or {}).get("name"), track["start"], len(track["frames"])) for track in found]
