"""Finds the subject of a photo, as it is or as a poor camera would show it."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.core.errors import InputError
from markovface.pipeline.finder import FaceFinder, central
from markovface.pipeline.fitting import Face
from markovface.pipeline.labelled import labelled_alignment
from markovface.research.datasets import Row
from markovface.research.evaluation.face_set import labels_of
from markovface.vision.asm.general import Alignment
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.degradation import Degradation
from markovface.vision.imaging.picture import Picture
from markovface.vision.labels.pairing import blaming

_MOST_PIXELS_A_UNIT = 96  # as in a stored face. A larger photo is shrunk before it is degraded, to save time


@dataclass(frozen=True, eq=False)
class Reading:
    """The central face of a photo. It holds the picture, so use it from one thread and do not keep it."""

    row: Row
    face: Face | None = None
    manual: Alignment | None = None  # from the labels
    labels: Array | None = None
    fault: str | None = None  # of the photo's file or of its labels
    doubtful: Sequence[Face] = ()  # see Findings

    @property
    def automatic(self) -> Alignment | None:
        return self.face.alignment if self.face else None

    @property
    def problem(self) -> str | None:
        return self.fault or (None if self.automatic else f"{self.row.path}: No face was aligned.")


Read = Callable[[Row], Reading]


class PhotoReader:
    """Reads photos, and remembers where each face is. A bad photo does not stop the run. Threads may share one."""

    def __init__(self, finder: FaceFinder, seed: int = 0) -> None:
        self._finder, self._seed = finder, seed
        self._places: dict[Row, Similarity] = {}

    def clean(self, row: Row) -> Reading:
        try:
            picture = row.load()
            labels = labels_of(row, picture)
            with blaming(str(row.path)):
                manual = None if labels is None else labelled_alignment(self._finder, picture, labels)
            found = self._read(row, picture)
        except InputError as error:
            return Reading(row, fault=error.detail)
        if marks := manual or (found.face.marks if found.face else None):
            self._places[row] = marks.frame.to_image
        return replace(found, manual=manual, labels=labels)

    def poor(self, degradation: Degradation, row: Row) -> Reading:
        """The photo must have been read clean. The face is sought anew, and labels are not used."""
        if not (place := self._places.get(row)):
            return Reading(row)
        noise = np.random.default_rng([self._seed, zlib.crc32(ascii((row.person, row.path.name)).encode())])
        zoom = min(1, _MOST_PIXELS_A_UNIT / place.scale)
        try:
            picture = row.load()
            pixels = picture.colour_view(Similarity(zoom), round(zoom * picture.width), round(zoom * picture.height))
            return self._read(row, decode(degradation.apply(pixels, place.then(Similarity(zoom)), noise)))
        except InputError as error:
            return Reading(row, fault=error.detail)

    def _read(self, row: Row, picture: Picture) -> Reading:
        found = self._finder.look(picture)
        return Reading(row, central(found.faces, picture)) if found.faces else Reading(row, doubtful=found.doubtful)
