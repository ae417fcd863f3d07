"""Data augmentation: gives a studio photo other backgrounds, proportions, light and cameras."""

from collections.abc import Sequence

import cv2
import numpy as np

from markovface.core.arrays import Array
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

SIZE = 320  # pixels along the side of a training image
UNIT = 72  # pixels between the mean face's pupils


def cut_out(picture: Picture, shape: Array, reference: Array) -> tuple[Array, Array]:
    """The face upright in the middle of a square image, and its shape there."""
    to_view = Similarity.between(reference, shape).inverse.then(Similarity(UNIT, SIZE / 2 * (1 + 1j)))
    return picture.view(to_view, SIZE, SIZE), to_view(shape)


def flipped(image: Array, shape: Array) -> tuple[Array, Array]:
    return cv2.flip(image, 1), landmarks.mirrored(shape, image.shape[1])


def stretched(image: Array, shape: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The image and shape under a small random linear map, which changes the face's proportions."""
    linear = np.eye(2) + rng.normal(0, 0.035, (2, 2))
    shift = (np.eye(2) - linear) @ shape.mean(axis=0)
    warped = cv2.warpAffine(image, np.c_[linear, shift], image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return warped, shape @ linear.T + shift


def outline(shape: Array) -> Array:
    """The polygon around a shape and its forehead, in whole pixels."""
    brow = shape[[15, 16, 22, 21]] + (shape[landmarks.PUPILS].mean(axis=0) - shape[landmarks.CHIN]) * 0.3
    return np.asarray(cv2.convexHull(np.rint(np.r_[shape, brow]).astype(np.int32)))


def cluttered(image: Array, shape: Array, scenes: Sequence[Array], rng: np.random.Generator) -> Array:
    """Sometimes another background, sometimes something in front of the face."""
    keep = np.ones(image.shape, np.float32)
    if rng.random() < 0.5:
        keep[:] = 0
        cv2.fillConvexPoly(keep, outline(shape), (1.0,))
    if rng.random() < 0.3:
        x, y = shape[rng.integers(len(shape))] + rng.normal(0, 0.2 * UNIT, 2)
        axes = tuple(rng.uniform(0.2, 0.9, 2) * UNIT)
        cv2.ellipse(keep, ((x, y), axes, rng.uniform(0, 180)), (0.0,), -1)
    soft = cv2.blur(keep, (3, 3))
    scene = cv2.resize(_turned_scene(scenes, rng), image.shape[::-1])
    return np.asarray(cv2.blendLinear(image, scene, soft, 1 - soft))


def hidden(image: Array, scenes: Sequence[Array], rng: np.random.Generator) -> Array:
    """With something large over one edge of the face, as a hat, a shoulder or the next head in a crowd would be."""
    direction, radius = np.exp(2j * np.pi * rng.random()), rng.uniform(0.7, 2)
    centre = SIZE / 2 * (1 + 1j) + UNIT * (radius + rng.uniform(0.3, 0.9)) * direction
    cover = np.zeros(image.shape, np.float32)
    cv2.circle(cover, (round(centre.real), round(centre.imag)), round(UNIT * radius), (1.0,), -1)
    soft = cv2.blur(cover, (5, 5))
    return np.asarray(cv2.blendLinear(cv2.resize(_turned_scene(scenes, rng), image.shape[::-1]), image, soft, 1 - soft))


def elsewhere(image: Array, matte: Array, scenes: Sequence[Array], rng: np.random.Generator) -> Array:
    """Usually replaces the background outside `matte`: from busy to plain, dark to bright. Sometimes lightens hair."""
    if rng.random() < 0.15:
        return image
    scene, contrast = cv2.resize(_turned_scene(scenes, rng), image.shape[::-1]), rng.random()
    scene = cv2.addWeighted(scene, contrast, scene, 0, (1 - contrast) * rng.uniform(0, 255))
    if rng.random() < 0.3:
        hair = rng.uniform(20, 80)
        image = cv2.LUT(image, np.interp(np.arange(256), [0, 70, 255], [hair, hair + 40, 255]).astype(np.uint8))
    soft = cv2.erode(matte, np.ones((3, 3), np.uint8)).astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(image, scene, soft, 1 - soft))


def remoulded(image: Array, rng: np.random.Generator) -> Array:
    """Another nose, chin and forehead, by a smooth warp. For faces whose landmarks do not matter."""
    coarse, fine = (rng.normal(0, reach * UNIT, (count, count, 2)) for count, reach in ((5, 0.045), (11, 0.015)))
    shift = sum(cv2.resize(x.astype(np.float32), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC) for x in (coarse, fine))
    y, x = np.mgrid[:SIZE, :SIZE].astype(np.float32) + np.asarray(shift).transpose(2, 0, 1)[::-1]
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def _cropped(image: Array, shape: Array, rng: np.random.Generator) -> Array:
    """As if the photo ended close to the face."""
    box = Box.around(shape)
    edges = np.array([box.x, box.y - 0.4 * UNIT, box.x + box.width, box.y + box.height])
    edges += rng.uniform(-0.2, 0.3, 4) * UNIT * [-1, -1, 1, 1]
    height, width = image.shape
    left, top, right, bottom = np.clip(edges, 0, [width, height] * 2).astype(int)
    inner = image[top:bottom, left:right]
    return np.asarray(cv2.copyMakeBorder(inner, top, height - bottom, left, width - right, cv2.BORDER_REPLICATE))


def rephotographed(image: Array, shape: Array, rng: np.random.Generator) -> Array:
    """Other light, focus, resolution, sensor noise and compression, and sometimes a tight crop."""
    if rng.random() < 0.25:
        image = _side_lit(image, shape, rng)
    size = image.shape[::-1]
    light = cv2.resize(np.exp(rng.normal(0, 0.25, (4, 4))).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    tones = (255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3)) * rng.uniform(0.7, 1.2)).astype(np.float32)
    pixels: Array = cv2.LUT(image, tones) * light
    if rng.random() < 0.4:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.8))
    zoom = min(1.0, rng.uniform(0.25, 1.1))
    small = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    noisy = np.clip(small + rng.standard_normal(small.shape, np.float32) * rng.uniform(0, 4), 0, 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 98))])[1]
    image = cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)), size)
    return _cropped(image, shape, rng) if rng.random() < 0.25 else image


def _turned_scene(scenes: Sequence[Array], rng: np.random.Generator) -> Array:
    """Never upright, so that it brings no second upright face."""
    return np.rot90(scenes[int(rng.integers(len(scenes)))], int(rng.integers(1, 4)))


def _side_lit(image: Array, shape: Array, rng: np.random.Generator) -> Array:
    """One hard lamp, on a rough relief of the face: a dome with a nose, eye sockets and lips."""
    size = len(image) // 2
    points, unit = shape / 2, UNIT / 2
    y, x = np.mgrid[:size, :size].astype(np.float32)

    def bump(centre: Array, width: float, height: float) -> Array:
        return np.asarray(np.exp(-(((x - centre[0]) / width) ** 2 + ((y - centre[1]) / height) ** 2) / unit**2 / 2))

    nose, bridge = points[landmarks.NOSE_TIP], points[[37, 45]].mean(axis=0)
    relief = unit * (
        2.4 * bump(points[[1, 13]].mean(axis=0), 1.0, 1.7)
        + 0.22 * bump(nose, 0.17, 0.15)
        + 0.16 * bump((nose + bridge) / 2, 0.12, 0.28)
        + 0.06 * bump(points[landmarks.MOUTH_CENTRE], 0.35, 0.14)
        - sum(0.12 * bump(points[eye], 0.25, 0.16) for eye in landmarks.PUPILS)
    )
    down, across = np.gradient(relief)
    azimuth, elevation = rng.uniform(-1.4, 1.4), rng.uniform(-0.9, 0.4)
    facing = np.cos(elevation) * (np.cos(azimuth) - np.sin(azimuth) * across) - np.sin(elevation) * down
    light = rng.uniform(0.01, 0.15) + 1.3 * (facing / np.sqrt(1 + across**2 + down**2)).clip(min=0)
    gain = cv2.resize(light ** rng.uniform(0.5, 0.9), image.shape[::-1])  # after the camera's tone curve
    return np.asarray((image * gain).clip(0, 255), np.uint8)
