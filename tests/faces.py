"""Real faces for tests, and short ways to send them."""

import io
import json

import numpy as np
from PIL import Image

from markovface.cli.demo import orl_folder


def orl(person, number):
    return (orl_folder() / f"s{person}" / f"{number}.pgm").read_bytes()


def opened(data):
    return Image.open(io.BytesIO(data))


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def stored_as(upright, orientation, kind):
    """The file of a camera that was held in one of the eight EXIF orientations."""
    turns = ("FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90", "TRANSVERSE", "ROTATE_270")
    exif = Image.Exif()
    exif[0x0112] = orientation
    pixels = upright.transpose(Image.Transpose[turns[orientation - 2]]) if orientation > 1 else upright
    return saved(pixels, kind, exif=exif.tobytes())


def group_photo(*photos, zooms=None):
    """Faces side by side on a grey wall."""
    wall = Image.new("L", (260 * len(photos), 300), 70)
    for place, (photo, zoom) in enumerate(zip(photos, zooms or [1.5] * len(photos), strict=True)):
        face = opened(photo).resize((round(92 * zoom), round(112 * zoom)), Image.Resampling.BICUBIC)
        wall.paste(face, (260 * place + 130 - face.width // 2, 150 - face.height // 2))
    return saved(wall)


def no_face():
    return saved(Image.linear_gradient("L"))


def points_file(points):
    return json.dumps({"points": points}).encode()


def send_enroll(client, name, photos, landmarks=(), collection=None, **form):
    """`photos` and `landmarks` are (file name, bytes) pairs."""
    files = [("images", photo) for photo in photos] + [("landmarks", file) for file in landmarks]
    form = form if name is None else {"name": name, **form}
    return client.post("/enroll", data=form, files=files, params={"collection": collection} if collection else None)


def enroll(client, person, numbers=range(1, 6), name=None, **form):
    photos = [(f"{number}.pgm", orl(person, number)) for number in numbers]
    reply = send_enroll(client, name or f"s{person}", photos, **form)
    assert reply.status_code == 201, reply.text
    return reply.json()


def faces(client, photo, route="/recognize", data=None, landmarks=None, **params):
    files = {"image": ("probe.png", photo)} | ({"landmarks": landmarks} if landmarks else {})
    reply = client.post(route, files=files, data=data, params=params)
    assert reply.status_code == 200, reply.text
    return reply.json()["faces"]


def face(client, photo, route="/recognize", **options):
    (found,) = faces(client, photo, route, **options)
    return found


def named(client, photo, **options):
    return (face(client, photo, **options)["match"] or {}).get("name")


def detected_points(client, photo):
    return np.array(face(client, photo, "/detect")["landmarks"])


def problem(reply, status, code):
    assert (reply.status_code, reply.json().get("code")) == (status, code), reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    return reply.json()


def made(client, route, **body):
    reply = client.post(route, json=body)
    assert reply.status_code == 201, reply.text
    return reply.json()


def services_of(client):
    return client.app_state["runtime"].services
