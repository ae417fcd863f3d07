import numpy as np
import pytest
from PIL import Image

from tests.faces import detected_points, named, opened, orl, problem, saved

GREY = opened(orl(2, 6)).resize((184, 224), Image.Resampling.BICUBIC)
# What a camera stores for each EXIF orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *((kind, "RGB") for kind in ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "PPM")),
        ("GIF", "P"),
        ("JPEG", "CMYK"),
        ("PNG", "RGBA"),
        ("PNG", "LA"),
    ],
)
def test_formats(office, kind, mode):
    assert named(office, saved(GREY.convert(mode), kind)) == "s2"


@pytest.mark.parametrize(("kind", "factor"), [("PNG", 257), ("TIFF", 16), ("PPM", 257)])
def test_sixteen_bits(office, kind, factor):
    assert named(office, saved(Image.fromarray(np.asarray(GREY).astype(np.uint16) * factor), kind)) == "s2"


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_coordinates_are_those_of_the_upright_image(office, orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo = saved(GREY.transpose(STORED[orientation]), kind, exif=exif)
    assert np.abs(detected_points(office, photo) - detected_points(office, saved(GREY))).mean() < 1


def test_too_many_pixels_are_refused_from_the_header(office):
    reply = office.post("/detect", files={"image": ("huge.pgm", b"P5 9000 9000 255 ")})
    assert "huge.pgm" in problem(reply, 413, "too_many_pixels")["detail"]


@pytest.mark.parametrize(
    "data", [b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", saved(GREY)[:2000], b"P5 0 0 255 "]
)
def test_an_unusable_file(office, data):
    assert (
        "é.png"
        in problem(office.post("/recognize", files={"image": ("é.png", data)}), 422, "unreadable_image")["detail"]
    )
