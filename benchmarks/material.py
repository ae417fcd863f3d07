"""What the benchmark sends and stores."""

import io
import json
import math
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pillow_heif

from benchmarks.service import Call
from markovface.core.arrays import Array
from markovface.research.datasets import Row, indices_by

VIDEO_SECONDS = 12
CAMERA_SECONDS = 30


def probe(data: bytes, query: str = "", route: str = "recognize") -> Call:
    return Call.of(f"/{route}?{query}", [("image", ("probe", data))])


def verification(pair: Sequence[bytes]) -> Call:
    return Call.of("/verify", [("image", ("a.jpg", pair[0])), ("reference", ("b.jpg", pair[1]))])


def enrollment(name: str, photos: Sequence[bytes]) -> Call:
    return Call.of(
        "/enroll", [("images", (f"{n}.jpg", data)) for n, data in enumerate(photos)], name=name, force="true"
    )


def indexing(data: bytes) -> Call:
    return Call.of("/videos/index", [("video", ("clip.mp4", data))])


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


def person_folders(rows: Sequence[Row], photos: int, parent: Path) -> Path:
    """A new folder with a subfolder of five photos for each person. The set's rows are repeated as needed."""
    for number in range(photos):
        (folder := parent / f"{photos} photos" / f"{number // 5:04}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(rows[number % len(rows)].path.read_bytes())
    return folder.parent


def resized(row: Row, width: int, height: int, *, heic: bool = False) -> bytes:
    pixels = cv2.resize(row.load().pixels, (width, height), interpolation=cv2.INTER_CUBIC)
    if not heic:
        return _jpeg(pixels)
    image = pillow_heif.from_bytes("RGB", (width, height), _grainy(pixels).tobytes())
    image.save(file := io.BytesIO(), quality=45, tile_size=512, enc_params={"preset": "ultrafast"})  # as phones tile
    return file.getvalue()


def shaken(row: Row) -> bytes:
    """So badly that most get the second look."""
    return _jpeg(cv2.blur(row.load().pixels, (41, 1)))


def frames(rows: Sequence[Row], objects: Sequence[Row], width: int, height: int, count: int, faces: int) -> list[bytes]:
    """Busy scenes: six photos of things side by side, with portraits of several sizes in front of them."""
    rng, columns, made = np.random.default_rng(faces), math.ceil(math.sqrt(max(faces, 10) * 2)), []
    cell = min(width // columns * 4 // 3, height // math.ceil(max(faces, 10) / columns))  # a portrait's most height
    for _ in range(count):
        things = [np.atleast_3d(objects[i].load().pixels) * np.ones(3, np.uint8) for i in rng.choice(len(objects), 6)]
        tiles = [cv2.resize(thing, (width // 3 + 1, height // 2), interpolation=cv2.INTER_CUBIC) for thing in things]
        scene = np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])])[:, :width]
        for place, index in enumerate(rng.choice(len(rows), faces, replace=False)):
            size = round(cell * rng.uniform(0.9 if faces > 10 else 0.5, 1))
            portrait = cv2.resize(rows[index].load().pixels, (size * 3 // 4, size), interpolation=cv2.INTER_AREA)
            scene[place // columns * cell :, place % columns * (width // columns) :][:size, : size * 3 // 4] = portrait
        made.append(_jpeg(scene))
    return made


def _grainy(pixels: Array) -> Array:
    """An enlarged photo is far quicker to decode than a camera's."""
    grain = 3.5 * np.random.default_rng(0).standard_normal((*pixels.shape[:2], 1), np.float32)
    return np.asarray((pixels + grain).clip(0, 255), np.uint8)


def _jpeg(pixels: Array) -> bytes:
    return cv2.imencode(".jpg", _grainy(pixels[..., ::-1]), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def video(rows: Sequence[Row], height: int) -> bytes:
    """H.264 at 30 frames a second: two drifting portraits, with a cut to two others every four seconds."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=30, options={"preset": "veryfast"})
        stream.width, stream.height = height * 16 // 9, height
        for shot in range(VIDEO_SECONDS // 4):
            pair: Array = np.hstack([rows[(2 * shot + side) * len(rows) // 10].load().pixels for side in (0, 1)])
            wide: Array = cv2.resize(pair, (1400, 933))
            for step in range(120):
                view = cv2.resize(wide[130:850, step : step + 1280], (stream.width, height))
                frame = av.VideoFrame.from_ndarray(np.asarray(view, np.uint8), "rgb24")
                frame.pts, frame.time_base = 120 * shot + step, Fraction(1, 30)
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def camera(rows: Sequence[Row], objects: Sequence[Row]) -> bytes:
    """1080p H.264 at 25 frames a second and 4 Mbit/s: a busy, drifting scene with two faces, who change every 5 s."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=25, options={"preset": "veryfast", "g": "50", "bf": "0"})
        stream.width, stream.height, stream.bit_rate = 1920, 1080, 4_000_000
        for shot, jpeg in enumerate(frames(rows, objects, 1920, 1080, CAMERA_SECONDS // 5, 2)):
            scene = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)
            for step in range(125):
                frame = av.VideoFrame.from_ndarray(np.roll(scene, 3 * step, axis=1), "rgb24")
                frame.pts, frame.time_base = 125 * shot + step, Fraction(1, 25)
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()
