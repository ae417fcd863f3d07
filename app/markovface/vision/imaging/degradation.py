"""What poor cameras and daily life do to a photo of a face. Training and evaluation both apply these."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from markovface.core.arrays import Array
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity


@dataclass(frozen=True, eq=False)
class _Setting:
    """What an effect knows beside the pixels."""

    place: Similarity  # from face units to pixels. The nose tip is at 0, the pupils at (±0.5, -0.5), the chin at y=1.35
    strength: float  # 0 is barely visible, and 1 about the worst in which a face is still found
    style: np.random.Generator  # gives the same numbers for every photo: colours, shapes and angles
    noise: np.random.Generator  # differs from photo to photo

    def between(self, mild: float, severe: float) -> float:
        return mild + self.strength * (severe - mild)

    def pixels(self, units: float) -> float:
        return units * self.place.scale


@dataclass(frozen=True)
class Degradation:
    """One or more of `EFFECTS`, done to every face alike, as one camera or one kind of mask would."""

    effects: tuple[str, ...]
    strength: float = 0.5
    style: int = 0

    def apply(self, pixels: Array, place: Similarity, rng: np.random.Generator) -> bytes:
        """RGB pixels with a face at `place` -> a JPEG file, which may be smaller than they are."""
        style, image = np.random.default_rng(self.style), pixels.astype(np.float32)
        for name in self.effects:
            changed = EFFECTS[name](image, _Setting(place, self.strength, style, rng))
            place, image = place.then(Similarity(changed.shape[1] / image.shape[1])), changed
        return jpeg(image, int(style.integers(45, 92)))


def jpeg(image: Array, quality: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image.clip(0, 255).round().astype(np.uint8)).save(file, "JPEG", quality=quality)
    return file.getvalue()


def _resized(image: Array, zoom: float, interpolation: int = cv2.INTER_AREA) -> Array:
    size = [max(8, round(side * min(zoom, 1))) for side in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=interpolation))


def _grey(image: Array, weights: tuple[float, float, float] = (0.3, 0.59, 0.11)) -> Array:
    return np.repeat(image @ np.array([weights], np.float32).T, 3, axis=2)


def _grainy(image: Array, deviation: float, setting: _Setting) -> Array:
    channels = int(setting.style.choice([1, 3]))
    return np.asarray(image + deviation * setting.noise.standard_normal((*image.shape[:2], channels), np.float32))


def _small(image: Array, setting: _Setting) -> Array:
    return _resized(image, setting.between(22, 8) / setting.place.scale)


def _blurred(image: Array, setting: _Setting) -> Array:
    sigma = setting.pixels(setting.between(0.03, 0.115))
    if setting.style.random() < 0.5:
        return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(1.8 * sigma) + 1,) * 2).astype(np.float32)
    return np.asarray(cv2.filter2D(image, -1, disc / disc.sum()))


def _shaken(image: Array, setting: _Setting) -> Array:
    """Motion blur, mostly sideways."""
    reach, angle = setting.pixels(setting.between(0.06, 0.27)), setting.style.normal(0, 0.7)
    middle, steps = int(reach) + 1, np.linspace(-reach, reach, 200)
    streak = np.zeros((2 * middle + 1,) * 2, np.float32)
    np.add.at(streak, tuple(np.rint(middle + steps * f(angle)).astype(int) for f in (np.sin, np.cos)), 1 / len(steps))
    return np.asarray(cv2.filter2D(image, -1, streak))


def _dark(image: Array, setting: _Setting) -> Array:
    image = _grey(image) if setting.style.random() < 0.6 else image * np.float32(setting.style.uniform(0.7, 1.2, 3))
    soft = cv2.GaussianBlur(image, (0, 0), setting.pixels(setting.style.uniform(0.005, 0.035)))
    return _grainy(soft * setting.between(0.45, 0.12), setting.style.uniform(2, 8), setting)


def _infrared(image: Array, setting: _Setting) -> Array:
    """Pale skin, lit from the camera."""
    y, x = np.indices(image.shape[:2])
    lamp = np.exp(-np.square(np.abs(x + 1j * y - setting.place.shift) / setting.pixels(setting.between(4, 1.8))))
    pale = 255 * (_grey(image, (1, 0, 0)).clip(0) / 255) ** setting.between(0.8, 0.4) * lamp[..., None]
    return _grainy(cv2.GaussianBlur(pale.astype(np.float32), (0, 0), setting.pixels(0.025)), 5, setting)


def _overexposed(image: Array, setting: _Setting) -> Array:
    return image * setting.between(1.4, 2.6)


def _hazy(image: Array, setting: _Setting) -> Array:
    """A bright window behind the face, or a dirty lens."""
    veil = np.float32(setting.style.uniform(60, 220) * setting.style.uniform(0.8, 1.15, 3))
    return _grainy(image + setting.between(0.5, 0.88) * (veil - image), 2, setting)


def _shadowed(image: Array, setting: _Setting) -> Array:
    """A hard edge of light across the face."""
    y, x = np.indices(image.shape[:2])
    along = ((x + 1j * y - setting.place.shift) / setting.place.factor * np.exp(1j * setting.style.uniform(0, 7))).real
    lit = 1 / (1 + np.exp((along / setting.style.uniform(0.03, 0.3)).clip(-30, 30)))
    return np.asarray(image * np.float32(1.2 - setting.between(0.6, 1.1) * lit[..., None]))


def _noisy(image: Array, setting: _Setting) -> Array:
    return _grainy(_resized(image, 40 / setting.place.scale), setting.between(10, 40), setting)


def _compressed(image: Array, setting: _Setting) -> Array:
    file = jpeg(_resized(image, setting.style.uniform(24, 44) / setting.place.scale), round(setting.between(16, 3)))
    return np.asarray(Image.open(io.BytesIO(file)), np.float32)


def _pixelated(image: Array, setting: _Setting) -> Array:
    coarse = _resized(image, setting.between(18, 7) / setting.place.scale)
    return np.asarray(cv2.resize(coarse, image.shape[1::-1], interpolation=cv2.INTER_NEAREST))


def _striped(image: Array, setting: _Setting) -> Array:
    """Blinds, a fence, or a photographed screen."""
    y, x = np.indices(image.shape[:2])
    angle = setting.style.choice([0, np.pi / 2, setting.style.uniform(0, np.pi)])
    period = max(3, setting.pixels(setting.style.uniform(0.08, 0.5)))
    waves = np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period + setting.noise.uniform(0, 7))
    return np.asarray(image * np.float32(1 - setting.between(0.1, 0.35) * (1 + waves[..., None])))


def _cropped(image: Array, setting: _Setting) -> Array:
    """As if the photo ended close to the face, or in it. The border is black or repeats the edge."""
    margins = setting.between(1.4, 0.8) + setting.style.uniform(-0.15, 0.15, 4)
    height, width = image.shape[:2]
    box = Box.around(setting.place(np.array([[-margins[0], -margins[1]], [margins[2], margins[3]]])))
    left, top = max(0, min(int(box.x), width - 8)), max(0, min(int(box.y), height - 8))
    inner = image[top : top + max(8, int(box.height)), left : left + max(8, int(box.width))]
    bottom, right = height - top - inner.shape[0], width - left - inner.shape[1]
    border = cv2.BORDER_REPLICATE if setting.style.random() < 0.7 else cv2.BORDER_CONSTANT
    return np.asarray(cv2.copyMakeBorder(inner, top, bottom, left, right, border))


def _painted(image: Array, setting: _Setting, outlines: list[Array], colour: Array, opacity: float = 1) -> Array:
    """Polygons in face units, flat or shaded and pleated, never in quite the same place."""
    place = Similarity(1, complex(*setting.noise.normal(0, 0.035, 2))).then(setting.place)
    cover = np.zeros(image.shape[:2], np.uint8)
    for outline in outlines:
        cv2.fillPoly(cover, [np.rint(16 * place(outline)).astype(np.int32)], (255,), cv2.LINE_AA, 4)
    y, x = np.indices(cover.shape)
    z = (x + 1j * y - place.shift) / place.factor
    folds = np.sin(z.imag * setting.style.uniform(8, 30) + z.real * setting.style.normal(0, 4))
    texture = setting.style.choice([0, 0.6, 1]) * (setting.style.uniform(0, 0.2) * folds - 0.25 * z.real**2)
    paint = colour * (1 + texture[..., None].clip(-0.8, 1))
    return np.asarray(image + (paint - image) * (opacity / 255 * cover[..., None]), np.float32)


def _cloth(style: np.random.Generator) -> Array:
    return np.asarray(style.choice([25, 90, 170, 220]) * style.uniform(0.75, 1.15, 3))


def _mirrored_outline(half: list[tuple[float, float]]) -> Array:
    """The whole of a symmetric outline, from its right half in order."""
    return np.concatenate([half, np.array(half)[::-1] * [-1, 1]])


def _oval(x: float, y: float, across: float, down: float, roundness: float = 1) -> Array:
    """An ellipse, or nearer to a rectangle with a lower `roundness`."""
    turn = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    circle = np.c_[np.cos(turn), np.sin(turn)]
    return np.asarray(np.sign(circle) * np.abs(circle) ** roundness * [across, down] + [x, y])


def _masked(image: Array, setting: _Setting) -> Array:
    """From a mask under the nose to a scarf up to the eyes."""
    top, width = setting.between(0.1, -0.4), setting.style.uniform(0.92, 1.15)
    edge, chin = top + setting.style.uniform(0, 0.3), setting.style.uniform(1.3, 1.7)
    outline = _mirrored_outline([(0, top), (width, edge), (0.9 * width, 0.85), (setting.style.uniform(0.3, 0.9), chin)])
    return _painted(image, setting, [outline], _cloth(setting.style))


def _sunglasses(image: Array, setting: _Setting) -> Array:
    style = setting.style
    across, down = setting.between(0.34, 0.54), style.uniform(0.2, 0.38)
    y, roundness = style.uniform(-0.52, -0.42), style.uniform(0.5, 1)
    lenses = [_oval(x, y, across, down, roundness) for x in (-0.53, 0.53)]
    colour = style.choice([15, 15, 35, 110]) * style.uniform(0.7, 1.3, 3)
    return _painted(image, setting, [*lenses, _oval(0, -0.6, 1.1, 0.045, 0.3)], colour, min(1, style.uniform(0.8, 1.2)))


def _hooded(image: Array, setting: _Setting) -> Array:
    """A cap pulled low, and sometimes a hood or a headscarf around the cheeks."""
    brim = setting.between(-0.95, -0.55)
    outlines = [_mirrored_outline([(0, -2.2), (1.1, -1.9), (1.35, brim + setting.style.uniform(0, 0.2)), (0, brim)])]
    if setting.style.random() < 0.5:
        outlines += [_oval(x, 0.2, 0.5, 1.7) for x in (-1.3, 1.3)]
    return _painted(image, setting, outlines, _cloth(setting.style))


def _obstructed(image: Array, setting: _Setting) -> Array:
    """A hand, a phone or hair before one part of the face."""
    style, size = setting.style, setting.between(0.45, 0.9)
    centre = style.uniform(0.4, 0.8) * np.exp(1j * style.uniform(-0.6, np.pi + 0.6))
    across, down = size * style.uniform(0.7, 1.3, 2)
    shape = _oval(centre.real, centre.imag, across, down, style.uniform(0.3, 1))
    return _painted(image, setting, [shape], _cloth(style) if style.random() < 0.6 else np.array([205, 155, 130]))


COVERINGS: dict[str, Callable[[Array, _Setting], Array]] = {
    "mask": _masked,
    "sunglasses": _sunglasses,
    "hood": _hooded,
    "obstruction": _obstructed,
}
EFFECTS = COVERINGS | {
    "crop": _cropped,
    "shadow": _shadowed,
    "stripes": _striped,
    "overexposure": _overexposed,
    "haze": _hazy,
    "infrared": _infrared,
    "blur": _blurred,
    "motion": _shaken,
    "night": _dark,
    "noise": _noisy,
    "pixelation": _pixelated,
    "compression": _compressed,
    "small": _small,
}
