"""From the faces of a camera's frames to visits: who came, and who left."""

import math
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from markovface.api.schemas.faces import Match, RecognizedFace
from markovface.core.arrays import Array, unit_rows
from markovface.core.domain import LOW_QUALITY, Quality
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.video.linking import movement

# Cosines between a face and a visit's best views. Of training faces from one sitting, 999 in 1,000 of a person's own
# reach the second, and one in 1,000 of other people's.
_SURELY_SAME = 0.5  # wherever in the picture it is
_SAME = 0.33
_MAYBE_SAME = 0.1  # for a face that is hard to see, or that is very like the one just before
_LEAST_QUALITY = 0.2  # below which a vector says nothing, and only the place counts
_VIEWS = 5
_FOLLOWED_SECONDS = 1.5  # for which a face's last place says where it may be
_TRUSTED_SECONDS = 2.0  # for which a name stays on a face that is only maybe the same
_BLIND_SECONDS = 10.0  # and on one of which only the place is known
_ALIKE_RATE = 0.01  # the share of other people whose face may renew that trust
_GOOD_SHARE = 0.7  # of the false match rate, for a visit's good frames. The rest is for its poor ones
_UNKNOWN_SECONDS = 0.6  # from the first good frame, after which a face without a name is announced as unknown
_DOUBTFUL_SECONDS = 2.0  # the same from the first frame, for a poor face or one that nearly has a name
_FACE_UNITS = 2.6  # in the height of a box
_APART = 1e6  # the cost of a link that cannot be

Change = tuple[Literal["arrived", "left"], "Visit"]


@dataclass(frozen=True, eq=False)
class Look:
    """One face of one frame."""

    time: float  # seconds, on any clock that never goes back
    face: RecognizedFace
    vector: Array | None

    @classmethod
    def of(cls, time: float, face: RecognizedFace) -> "Look":
        is_telling = face.embedding is not None and face.quality.score >= _LEAST_QUALITY
        return cls(time, face, unit_rows(np.array(face.embedding)) if is_telling else None)

    @property
    def is_good(self) -> bool:
        return self.face.quality.score >= LOW_QUALITY

    @property
    def is_clear(self) -> bool:
        return Quality(self.face.quality.score, tuple(self.face.quality.problems)).is_clear

    @property
    def merit(self) -> float:
        return self.face.quality.score + self.is_clear

    @property
    def place(self) -> Similarity:
        box = self.face.box
        return Similarity(max(box.height, 1) / _FACE_UNITS, complex(box.x + box.width / 2, box.y + box.height / 2))


@dataclass(eq=False)
class Visit:
    """One person's stay before a camera."""

    start: float
    last: Look
    best: Look
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    match: Match | None = None
    is_announced: bool = False
    views: list[Look] = field(default_factory=list)  # by which it is known, best first
    looks: list[int] = field(default_factory=lambda: [0, 0])  # how many were poor, and good
    first_good: float = math.inf
    confirmed: float = -math.inf  # when a face was last clearly this visit's
    is_promising: bool = False

    def add(self, look: Look, rate: float) -> Match | None:
        """Returns the face's match, if that is sure enough to name the visit."""
        match = self.sure_match(look, rate)
        self.looks[look.is_good] += 1
        if self._is_confirmed_by(look):
            self.confirmed = look.time
        self.last, self.is_promising = look, self.is_promising or look.face.match is not None
        self.first_good = min(self.first_good, look.time if look.is_good else math.inf)
        if self.match is None or self.is_shown_by(look):  # so that a slow change into somebody else is noticed
            self.best = max(self.best, look, key=lambda one: round(one.merit, 2))
            self._remember(look)
        return match

    def sure_match(self, look: Look, rate: float) -> Match | None:
        """The frames share the false match rate out among themselves, so it holds for the visit however long it lasts.

        The nth of its kind gets 1/√n − 1/√(n+1) of that kind's share, and these sum to one.
        """
        number, match = self.looks[look.is_good] + 1, look.face.match
        share = (_GOOD_SHARE if look.is_good else 1 - _GOOD_SHARE) * (number**-0.5 - (number + 1) ** -0.5)
        return match if match and look.face.candidates[0].stranger_rate <= rate * share else None

    def name(self, match: Match) -> None:
        self.match, self.views, self.best, self.confirmed = match, [], self.last, self.last.time
        self._remember(self.last)

    def is_shown_by(self, look: Look) -> bool:
        return bool(self.match and look.face.match and look.face.match.person_id == self.match.person_id)

    def cost(self, look: Look, rate: float) -> float:
        """How badly the face would continue this visit."""
        seconds, cosine = look.time - self.last.time, self._cosine(look)
        moved = min(movement(look.place, self.last.place, seconds), 1) if seconds <= _FOLLOWED_SECONDS else 1
        if self.match and self.sure_match(look, rate) and not self.is_shown_by(look):
            return _APART
        on_trust = look.time - self.confirmed if self.match else 0
        if look.vector is None or not self.views:
            return 1 + moved if (moved < 1 and on_trust <= _BLIND_SECONDS) or self.is_shown_by(look) else _APART
        is_steady = self.last.vector is not None and look.vector @ self.last.vector > _SURELY_SAME
        is_plain = look.is_clear and self.views[0].is_clear and not is_steady
        if on_trust > _TRUSTED_SECONDS and not self._is_confirmed_by(look):
            return _APART
        least = _SAME if is_plain else _MAYBE_SAME
        is_same = (moved < 1 and cosine >= least) or (look.is_good and cosine >= _SURELY_SAME) or self.is_shown_by(look)
        return 1 - cosine + moved / 10 if is_same else _APART

    @property
    def is_real(self) -> bool:
        """A face of a single frame, or a poor one of two, may be the detector's mistake."""
        return self.match is not None or sum(self.looks) > (1 if self.looks[True] else 2)

    def is_due(self, time: float) -> bool:
        """Whether it has gone without a name for long enough to be announced as unknown."""
        is_plain = not self.is_promising and time >= self.first_good + _UNKNOWN_SECONDS
        return self.is_real and (is_plain or time >= self.start + _DOUBTFUL_SECONDS)

    def _is_confirmed_by(self, look: Look) -> bool:
        named = self.match.person_id if self.match else None
        is_alike = any(one.person_id == named and one.stranger_rate <= _ALIKE_RATE for one in look.face.candidates)
        return is_alike or self.is_shown_by(look) or self._cosine(look) >= _SURELY_SAME

    def _cosine(self, look: Look) -> float:
        if look.vector is None or not self.views:
            return 0
        return float(look.vector @ unit_rows(np.array([view.vector for view in self.views]).sum(axis=0)))

    def _remember(self, look: Look) -> None:
        if look.vector is not None:
            views = sorted([*self.views, look], key=lambda view: -view.merit)[:_VIEWS]
            self.views = [view for view in views if view.is_clear] or views


class Visits:
    """Follows faces by their place and their looks. Use it from one thread."""

    def __init__(self, patience: float) -> None:
        """A visit ends once its face has not been seen for so many seconds."""
        self._patience, self.open = patience, list[Visit]()

    def step(self, time: float, faces: Sequence[RecognizedFace], rate: float) -> list[Change]:
        """`faces` have their embeddings, and were recognised at that false match rate."""
        looks, changes = [Look.of(time, face) for face in faces], list[Change]()
        costs = np.array([[visit.cost(look, rate) for visit in self.open] for look in looks])
        pairs = zip(*linear_sum_assignment(costs.reshape(len(looks), len(self.open))), strict=True)
        links = {int(face): self.open[visit] for face, visit in pairs if costs[face, visit] < _APART}
        visits = [links.get(number) or Visit(time, look, look) for number, look in enumerate(looks)]
        self.open += [visit for number, visit in enumerate(visits) if number not in links]
        for visit, match in [(visit, visit.add(look, rate)) for visit, look in zip(visits, looks, strict=True)]:
            if match and not visit.match:
                changes += self._name(visit, match)
        return changes + self.tick(time)

    def tick(self, time: float) -> list[Change]:
        """What the mere passing of time brings."""
        changes = list[Change]()
        for visit in list(self.open):
            if not visit.is_announced and visit.is_due(time):
                visit.is_announced = True
                changes.append(("arrived", visit))
            if time - visit.last.time > self._patience:
                changes += self._close(visit)
        return changes

    def finish(self) -> list[Change]:
        return [change for visit in list(self.open) for change in self._close(visit)]

    def _name(self, visit: Visit, match: Match) -> list[Change]:
        """A person has one visit at a time. If theirs was lost from sight, this one is its sequel."""
        own = next((one for one in self.open if one.match and one.match.person_id == match.person_id), None)
        if own is None:
            visit.name(match)
            visit.is_announced = True
            return [("arrived", visit)]
        if own.last.time == visit.last.time:
            return []
        own.last, own.confirmed = visit.last, visit.last.time
        self.open.remove(visit)
        return [("left", visit)] if visit.is_announced else []

    def _close(self, visit: Visit) -> list[Change]:
        self.open.remove(visit)
        if visit.is_announced:
            return [("left", visit)]
        return [("arrived", visit), ("left", visit)] if visit.is_real else []
