"""Pictures in which the detector's training looks for false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each_seeded
from markovface.research.training.scenes import Scene
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

_SIDE = 256  # pixels along a drawing's side, and roughly along a photo's shorter side
_DRAWINGS_PER_PHOTO = 0.15  # synthetic backdrops for each real one
_VIEWS_PER_OBJECT = 4  # backdrops from each photo without people, which are few


@dataclass(frozen=True, eq=False)
class Backdrop:
    """A grey image to mine for false alarms, with what is known about the faces in it."""

    image: Array
    faces: Sequence[Similarity] = ()  # none if the picture is not upright
    complete: bool = True  # as in `Scene`

    def picture(self) -> Picture:
        return Picture(self.image)

    def lacks_face(self, factors: Array, shifts: Array) -> Array:
        """Flags of the windows that surely hold no upright face.

        Where there may be unknown bystanders, only windows on or below the subject count.
        """
        empty = np.ones(len(factors), bool)
        for face in self.faces:
            offsets, sizes = (shifts - face.shift) / face.factor, np.abs(factors / face.factor)
            empty &= (np.abs(offsets) > 0.9 * np.maximum(sizes, 1) ** 0.5) | (np.abs(np.log(sizes)) > 0.6)
            if face is self.faces[0] and not self.complete:
                empty &= (np.abs(offsets.real) < 1.3) & (offsets.imag > -1.7)
        return empty


def backdrops(scenes: Sequence[Scene], rng: np.random.Generator) -> list[Backdrop]:
    """Training photos, upright or turned so that none of their faces counts, and drawings of random shapes."""

    def photo(scene: Scene, rng: np.random.Generator) -> Backdrop:
        picture = scene.row.load()
        zoom = Similarity(_SIDE / min(picture.width, picture.height) * rng.uniform(0.8, 1.5))
        image = picture.view(zoom, round(picture.width * zoom.scale), round(picture.height * zoom.scale))
        if rng.random() < 0.3:  # or blur alone would make a face
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 2))
        if rng.random() < (0.65 if scene.complete else 0.3):
            return Backdrop(image, [face.then(zoom) for face in scene.faces], scene.complete)
        return Backdrop(np.ascontiguousarray(np.rot90(image, int(rng.choice([1, 2, 2, 2, 3])))))

    photos = each_seeded(photo, [s for s in scenes for _ in range(1 if s.faces else _VIEWS_PER_OBJECT)], rng)
    return photos + each_seeded(_drawing, photos[: round(_DRAWINGS_PER_PHOTO * len(photos))], rng)


def _drawing(source: Backdrop, rng: np.random.Generator) -> Backdrop:
    """Random ellipses, rectangles, lines and letters. They stand in for the clutter that portraits seldom show."""
    image = np.full((_SIDE, _SIDE), rng.integers(256), np.uint8)
    kinds = rng.dirichlet(np.full(4, 0.5))
    for kind in rng.choice(4, int(rng.integers(30, 300)), p=kinds):
        (x, y), grey = rng.integers(_SIDE, size=2).tolist(), (float(rng.integers(256)),)
        width, height = (4 * 20 ** rng.random(2)).astype(int).tolist()
        if kind == 0:
            cv2.ellipse(image, ((x, y), (width, height), rng.uniform(0, 180)), grey, -1)
        elif kind == 1:
            cv2.rectangle(image, (x - width, y - height), (x, y), grey, -1)
        elif kind == 2:
            cv2.line(image, (x, y), (x + width * int(rng.integers(-2, 3)), y + height), grey, int(rng.integers(1, 5)))
        else:
            cv2.putText(image, chr(rng.integers(48, 123)), (x, y), cv2.FONT_HERSHEY_SIMPLEX, width / 30, grey, 2)
    shade = cv2.resize(rng.normal(0, rng.uniform(0, 40), [int(rng.integers(3, 60))] * 2), image.shape)
    image = (cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 2.5)) + shade).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        image = _patterned(image, rng)
    return Backdrop(_blobs(image, source.image, rng) if rng.random() < 0.45 else image)


def _patterned(image: Array, rng: np.random.Generator) -> Array:
    """Stripes, grids or bricks at any angle and in perspective, over a fainter copy of the image."""
    y, x = np.mgrid[:_SIDE, :_SIDE].astype(np.float32)
    depth = 1 + (rng.uniform(-0.3, 0.6) * x + rng.uniform(-0.3, 0.6) * y) / _SIDE
    plane = (x + 1j * y) / depth * np.exp(1j * rng.uniform(0, np.pi)) / (4 * 8 ** rng.random())
    duty = rng.uniform(0.1, 0.5)
    lines = plane.imag % 1 < duty
    if rng.random() < 0.6:
        length = rng.uniform(1, 4)
        lines |= (plane.real / length + np.floor(plane.imag) * rng.choice([0, 0.5])) % 1 < duty / length
    pattern = cv2.GaussianBlur(lines.astype(np.float32), (0, 0), rng.uniform(0.5, 1.5)) * rng.uniform(-120, 120)
    ground = (image - 128.0) * rng.random() ** 2 + rng.uniform(60, 190)
    return np.asarray((ground + pattern).clip(0, 255), np.uint8)


def _blobs(texture: Array, photo: Array, rng: np.random.Generator) -> Array:
    """Head-sized patches of texture on a calm ground, so that an outline alone makes no face."""
    ground = cv2.GaussianBlur(cv2.resize(photo, (_SIDE, _SIDE)), (0, 0), rng.uniform(8, 12))[::-1]
    ground = (ground * rng.random() + rng.uniform(0, 120)).clip(0, 255).astype(np.uint8)
    inside = np.zeros_like(ground)
    for _ in range(int(rng.integers(3, 9))):
        axes = rng.uniform(30, 90) * rng.uniform(0.8, 1.2, 2)
        cv2.ellipse(inside, (tuple(rng.uniform(20, _SIDE - 20, 2)), tuple(axes), rng.uniform(0, 180)), (1.0,), -1)
    repeats = int(rng.integers(1, 5))
    fine = cv2.resize(np.tile(texture, (repeats, repeats)), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    contrast = rng.uniform(0.2, 1)
    return np.where(inside, cv2.addWeighted(fine, contrast, fine, 0, (1 - contrast) * rng.uniform(0, 255)), ground)
