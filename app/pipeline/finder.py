"""From a picture to aligned faces: the cascades propose, and GP-ASM's fit decides."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from app.asm.face_check import FaceCheck
from app.asm.general import Alignment, GeneralModel
from app.detection import haar
from app.geometry.box import Box
from app.geometry.similarity import Similarity
from app.imaging.picture import Picture
from app.pose.observations import place_of

_SURE = 3.0  # log odds of a fit that ends the search for another way up
_HOPELESS = -6.0  # and of one that gets no second try
_DOUBT = 1.5  # log odds that a single window needs; each e-fold of windows lowers that by as much
_TILT = 30  # degrees; the cascade itself copes with about 15
_COMPANION = 0.6  # a tilted face beside upright ones is sought down to this share of their size
_PROFILE_VOTES = 4
_SAME_SPOT = 0.6  # overlap
_BOX_UNITS = (2.1, 2.7, 3.5, 4.5)  # the root of a given box's area, from brows-to-chin to head and shoulders
_SMALLEST_PORTRAIT = 20  # pixels
_FOREHEAD = np.array([[0, -1.25]])


@dataclass(frozen=True, eq=False)
class Face:
    box: Box
    alignment: Alignment | None  # None for a face turned too far to align

    @property
    def place(self) -> Similarity:
        return self.alignment.frame.to_image if self.alignment else place_of(self.box)


@dataclass(frozen=True, eq=False)
class FaceFinder:
    general: GeneralModel
    check: FaceCheck
    smallest: float = 0.1  # of the picture's shorter side

    def find(self, picture: Picture) -> list[Face]:
        """Every face, largest first.

        Upright faces are sought first; then tilted, turned or cropped ones; then photos on their side or upside
        down. Once there is a sure face, the costly attempts are left out.
        """
        fits: list[tuple[float, Face]] = []
        profiles: list[haar.Proposal] = []

        def rolled(smallest: float, *rolls: float) -> list[haar.Proposal]:
            return [proposal for roll in rolls for proposal in haar.frontal(picture, smallest, roll)]

        def sure_sizes() -> list[float]:
            return [face.box.height / min(picture.width, picture.height) for odds, face in fits if odds > _SURE]

        self._accept(picture, rolled(self.smallest, 0), fits)
        if sizes := sure_sizes():
            self._accept(picture, rolled(max(self.smallest, _COMPANION * min(sizes)), -_TILT, _TILT), fits)
        else:
            profiles = haar.profiles(picture, 2 * self.smallest)
            turned = [replace(proposal, votes=1) for proposal in profiles]
            self._accept(picture, rolled(self.smallest, -_TILT, _TILT) + turned + _portrait_guesses(picture), fits)
            if not sure_sizes():
                self._accept(picture, rolled(self.smallest, -90, 90, 180), fits)
        faces = [face for _, face in fits] or _unaligned(picture, profiles)
        return sorted(faces, key=lambda face: -face.box.area)

    def in_box(self, picture: Picture, box: Box) -> Face:
        """The face in a box that the caller drew."""
        starts = [Similarity(math.sqrt(box.area) / units, box.centre) for units in _BOX_UNITS]
        fits = [self._fit(picture, start) for start in starts]
        odds, best = max(fits, key=lambda fit: fit[0] if box.overlap(_box_of(fit[1])) > 0.5 else -math.inf)
        aligned = odds > 0 and box.overlap(_box_of(best)) > 0.5
        return Face(box, self.general.refine(best) if aligned else None)

    def _accept(self, picture: Picture, proposals: Iterable[haar.Proposal], fits: list[tuple[float, Face]]) -> None:
        """Add the proposals that hold a face to `fits`. Of two fits on one spot, the better stays."""
        for proposal in proposals:
            if any(odds > _SURE and face.box.overlap(proposal.box) > _SAME_SPOT for odds, face in fits):
                continue
            odds, start = self._fit(picture, proposal.start)
            if odds > (_DOUBT * (1 - math.log(proposal.votes)) if proposal.votes else _SURE):
                face = face_of(self.general.refine(start))
                rivals = [fit for fit in fits if fit[1].box.overlap(face.box) > _SAME_SPOT]
                if face.box.area > 0 and all(odds > other for other, _ in rivals):
                    fits[:] = [*(fit for fit in fits if fit not in rivals), (odds, face)]

    def _fit(self, picture: Picture, start: Similarity) -> tuple[float, Alignment]:
        first = self.general.locate(picture, start)
        odds = self.check.log_odds(first)
        if odds < _HOPELESS:
            return odds, first
        second = self.general.locate(picture, first.frame.to_image)
        return max((odds, first), (self.check.log_odds(second), second), key=lambda fit: fit[0])


def central(faces: Iterable[Face], picture: Picture) -> Face:
    return min(faces, key=lambda face: abs(face.box.centre - picture.bounds.centre))


def face_of(alignment: Alignment) -> Face:
    return Face(_box_of(alignment).intersection(alignment.frame.picture.bounds), alignment)


def _box_of(alignment: Alignment) -> Box:
    return Box.around(alignment.frame.to_image(np.r_[alignment.shape, _FOREHEAD]))


def _portrait_guesses(picture: Picture) -> list[haar.Proposal]:
    """Where the face of a portrait would be, for those that no cascade sees."""
    side, centre = min(picture.width, picture.height), picture.bounds.centre
    if side < _SMALLEST_PORTRAIT:
        return []
    return [haar.Proposal(centre, share * side, 0, votes=0) for share in (0.45, 0.65, 0.9, 1.2)]


def _unaligned(picture: Picture, profiles: Iterable[haar.Proposal]) -> list[Face]:
    faces: list[Face] = []
    for proposal in profiles:
        box = proposal.box.intersection(picture.bounds)
        if proposal.votes >= _PROFILE_VOTES and all(face.box.overlap(box) < _SAME_SPOT / 2 for face in faces):
            faces.append(Face(box, None))
    return faces
