"""The finder's policy: which looks a picture gets, in which order, and when. docs/method.md has what each one adds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from markovface.pipeline.fitting import SURE, Face
from markovface.vision.detection.base import Detection, Detector
from markovface.vision.detection.cascade import MAX_FACE_SIZE, Cascade, centred_in
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

_ROLLED_MARGIN = 2.0  # asked of the first stages' scores in a rolled scan, which saves most of its work
_LYING_RATIO = 1.6  # how much smaller or larger than the sure faces a head may be that lies beside them
_DIAGONAL_SHARE = 1 / 3  # of the shorter side: the smallest face of that pass
_DIAGONAL_MARGIN = 1.5
_DIAGONAL_PIXELS = 26  # its height in the thumbnail
_PORTRAIT_SHARE = 1 / 3  # of the shorter side: the smallest face of that pass
_PORTRAIT_MARGIN = -2.0  # finds nearly half of the training profiles that the other passes miss
_WIDEST_PORTRAIT = 1.6  # width over height. Frames of 16:9, which are mostly empty, are spared its millisecond
_UPRIGHT_ROLL = 60  # degrees within which a face says that the photo is upright

# The log odds that a face needs, from the detector and, if a shape fits it, from that fit.
_UPRIGHT_LOG_ODDS = 3.0  # where faces are the right way up. About one in a hundred training photos of things gets that
STRICT_LOG_ODDS = 8.0  # in the searches that seldom find anything
EXPECTED_LOG_ODDS = -1.0  # where the previous video frame, or another detector, has a face


@dataclass(eq=False)
class Search:
    """The search of one picture, with the faces that it has found so far. Heights are in pixels."""

    picture: Picture
    detector: Detector
    cascade: Cascade  # it is the quicker on small copies, and knows a face that is upside down from a profile
    min_height: float
    min_rolled_height: float  # of a face that is not upright
    expected: Sequence[Similarity]
    faces: list[Face] = field(default_factory=list)
    refused: list[Detection] = field(default_factory=list)  # by the passes that leave doubt

    @property
    def sure(self) -> list[Face]:
        return [face for face in self.faces if face.log_odds > SURE]


@dataclass(frozen=True)
class Pass:
    """One look at a picture."""

    when: Callable[[Search], bool]
    look: Callable[[Search], list[Detection]]
    min_log_odds: float
    leaves_doubt: bool = False  # whether what falls short may yet be confirmed as somebody


def _upright(search: Search) -> list[Detection]:
    return search.detector.detect(search.picture, search.min_height)


def _at_expected_places(search: Search) -> list[Detection]:
    lost = [p for p in search.expected if not _is_on(p, search.faces)]
    return search.cascade.refine_boxes(search.picture, lost, EXPECTED_LOG_ODDS)


def _lying(search: Search) -> list[Detection]:
    heights = [face.height for face in search.sure]
    return _rolled(search, min(heights) / _LYING_RATIO, max(heights) * _LYING_RATIO, (1, 3))


def _any_way_up(search: Search) -> list[Detection]:
    return _rolled(search, 0, MAX_FACE_SIZE * min(search.picture.width, search.picture.height), (1, 2, 3))


def _rolled(search: Search, min_height: float, max_height: float, turns: Sequence[int]) -> list[Detection]:
    """The cascade seeks heads that are rolled by so many quarter turns."""
    picture, min_height = search.picture, max(min_height, search.min_rolled_height)
    starts = search.cascade.proposals(picture, picture.bounds, min_height, max_height, turns, _ROLLED_MARGIN)
    return _confirmed(search, [start for start in starts if not _is_on(start, search.sure)])


def _is_empty_portrait(search: Search) -> bool:
    """A camera's wide frames are mostly empty, and must not pay for what only a rare photo needs."""
    return not search.sure and search.picture.width < 1.3 * search.picture.height


def _diagonal(search: Search) -> list[Detection]:
    """Halfway between the quarter turns, where those scans are weakest. It is done on a thumbnail."""
    picture, side = search.picture, min(search.picture.width, search.picture.height)
    zoom = _DIAGONAL_PIXELS / max(
        search.min_rolled_height, _DIAGONAL_SHARE * side, max(picture.width, picture.height) / 8
    )
    size = math.ceil(zoom * (picture.width + picture.height) / 2**0.5)
    to_view = Similarity(1, -picture.bounds.centre).then(Similarity(zoom * 1j**0.5, size / 2 * (1 + 1j)))
    view = Picture(picture.view(to_view, size, size))
    starts = search.cascade.proposals(view, view.bounds, _DIAGONAL_PIXELS, zoom * side, range(4), _DIAGONAL_MARGIN)
    return _confirmed(search, [start.then(to_view.inverse) for start in starts])


def _confirmed(search: Search, starts: Sequence[Similarity]) -> list[Detection]:
    """By the cascade's judge, and then by the search's own detector."""
    picture = search.picture
    found = search.cascade.refine_boxes(picture, starts)
    if search.detector is search.cascade:
        return found
    return search.detector.refine_boxes(picture, [one.place for one in found if one.log_odds > 0], -math.inf)


def _is_on(place: Similarity, faces: Sequence[Face]) -> bool:
    return any(abs(place.shift - face.place.shift) < 1.2 * face.place.scale for face in faces)


def _is_rotated(search: Search) -> bool:
    return bool(search.sure) and all(abs(face.place.degrees) > _UPRIGHT_ROLL for face in search.sure)


def _the_photos_way_up(search: Search) -> list[Detection]:
    roll = 90 * round(max(search.sure, key=lambda face: face.log_odds).place.degrees / 90)
    return search.detector.detect(search.picture, search.min_height, roll)


def _filling(search: Search) -> list[Detection]:
    return search.cascade.refine_boxes(search.picture, centred_in(search.picture.bounds))[:1]


def _is_faceless_portrait(search: Search) -> bool:
    return not search.faces and search.picture.width < _WIDEST_PORTRAIT * search.picture.height


def _portrait(search: Search) -> list[Detection]:
    """Large faces have so few windows that the first stages can let far more through."""
    picture, side = search.picture, min(search.picture.width, search.picture.height)
    least = max(search.min_height, _PORTRAIT_SHARE * side)
    starts = search.cascade.proposals(picture, picture.bounds, least, MAX_FACE_SIZE * side, margin=_PORTRAIT_MARGIN)
    best = [found.place for found in search.cascade.refine_boxes(picture, starts + centred_in(picture.bounds))[:1]]
    return [found for found in search.cascade.refine_boxes(picture, best) if found.height > least]


# Only the first pass seeks small faces in every picture, so one without a face costs little more than that.
PASSES = {
    "upright": Pass(lambda _: True, _upright, _UPRIGHT_LOG_ODDS, leaves_doubt=True),
    "expected": Pass(lambda search: bool(search.expected), _at_expected_places, EXPECTED_LOG_ODDS),
    "lying": Pass(lambda search: bool(search.sure), _lying, STRICT_LOG_ODDS),
    "any way up": Pass(lambda search: not search.sure, _any_way_up, STRICT_LOG_ODDS),
    "diagonal": Pass(_is_empty_portrait, _diagonal, STRICT_LOG_ODDS),
    "rotated photo": Pass(_is_rotated, _the_photos_way_up, STRICT_LOG_ODDS),
    "filling": Pass(lambda search: not search.sure, _filling, STRICT_LOG_ODDS),
    "portrait": Pass(_is_faceless_portrait, _portrait, _UPRIGHT_LOG_ODDS, leaves_doubt=True),
}
