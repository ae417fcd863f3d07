"""What the benchmark sends and stores."""

import io
import json
import sqlite3
import uuid
from collections.abc import Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.service import Call
from markovface.core.arrays import Array, unit_rows
from markovface.research.datasets import Row, indices_by
from markovface.storage.sqlite import FILE_NAME

VIDEO_SECONDS = 20


def probe(data: bytes, query: str = "") -> Call:
    return Call.of(f"/recognize?{query}", [("image", ("probe.jpg", data))])


def enrollments(rows: Sequence[Row], prefix: str = "") -> list[Call]:
    """One for each person, with the set's landmarks."""
    calls = []
    for person, indices in indices_by(row.person for row in rows).items():
        files = [("images", (rows[i].path.name, rows[i].path.read_bytes())) for i in indices]
        for row in (rows[i] for i in indices):
            if row.labels is not None:
                points = [point if np.isfinite(point[0]) else None for point in row.labels.tolist()]
                files.append(("landmarks", (f"{row.path.stem}.json", json.dumps({"points": points}).encode())))
        calls.append(Call.of("/enroll", files, name=prefix + person, force="true"))
    return calls


def more_photos(row: Row, name: str, numbers: range) -> Call:
    """Copies of one photo that differ after their last pixel, so that each is another sample."""
    files = [("images", (f"{number}.jpg", row.path.read_bytes() + b"%d" % number)) for number in numbers]
    return Call.of("/enroll", files, name=name)


def resized(row: Row, width: int, height: int) -> bytes:
    """A JPEG at quality 92. Grain is added, since an enlarged photo is far quicker to decode than a camera's."""
    pixels = cv2.resize(row.load().pixels, (width, height), interpolation=cv2.INTER_CUBIC)
    grain = 3.5 * np.random.default_rng(0).standard_normal((height, width, 1), np.float32)
    grainy = (pixels[..., ::-1] + grain).clip(0, 255).astype(np.uint8)
    return cv2.imencode(".jpg", grainy, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def video(rows: Sequence[Row]) -> Call:
    """720p H.264 at 30 frames a second: two drifting portraits, with a cut to two others every four seconds."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=30, options={"preset": "veryfast"})
        stream.width, stream.height = 1280, 720
        for shot in range(VIDEO_SECONDS // 4):
            pair: Array = np.hstack([rows[(2 * shot + side) * len(rows) // 10].load().pixels for side in (0, 1)])
            wide: Array = cv2.resize(pair, (1400, 933))
            for step in range(120):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(wide[130:850, step : step + 1280]), "rgb24")
                frame.pts, frame.time_base = 120 * shot + step, Fraction(1, 30)
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Call.of("/videos/index?fps=5", [("video", ("clip.mp4", file.getvalue()))])


def grow_gallery(data_dir: Path, persons: int) -> None:
    """Fills a stopped service's database with synthetic persons: random features, and a copy of a real D-ASM."""
    rng = np.random.default_rng(persons)
    with closing(sqlite3.connect(data_dir / FILE_NAME)) as database, database:
        count, last = database.execute("SELECT count(*), max(key) FROM persons").fetchone()
        (size,) = database.execute("SELECT dimensions FROM derived").fetchone()
        for key in range(last + 1, last + 1 + persons - count):
            row = (key, uuid.uuid4().hex, f"synthetic {key}")
            database.execute("INSERT INTO persons VALUES (?, ?, ?, '2000-01-01 00:00:00', 0)", row)
            database.execute(
                "INSERT INTO derived (person, tag, samples, spread, dimensions, templates, traits, look, model) "
                "SELECT ?, tag, samples, spread, dimensions, ?, traits, look, model FROM derived WHERE person = 1",
                (key, unit_rows(rng.standard_normal(size)).astype("<f2").tobytes()),
            )
