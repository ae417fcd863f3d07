"""Which unnamed sightings are one person. A group counts as a person who is known from their best faces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from markovface.core.arrays import Array, unit_rows
from markovface.core.domain import Quality
from markovface.pipeline.decision import Decision
from markovface.pipeline.likeness import as_person, significances
from markovface.pipeline.search import AUTO_STATES
from markovface.vision.matching.records import FaceFeatures, PersonFeatures
from markovface.vision.matching.strangers import best_of

REPRESENTATIVES = 8  # faces that stand for a group
CLUSTERS_COMPARED = 20  # the nearest, and enough rivals to score them
_CANDIDATES = 3
_LEAST_ALONE = 2.0  # the significance of a candidate, if it were the only cluster
_SUSPECT = -1.0  # a significance among all clusters, from which one may be the same person and is no rival
_PROBES = 3  # of a group's faces, which are scored against another
_CLEAR = 1.0  # added to the merit of a clear face
_CHANCE = 0.4  # the most that is added in a draw. It lifts no other face above a clear one


def merit(quality: Quality, *, is_face: bool) -> float:
    """How well a face stands for its group. Any clear face ranks above all others."""
    return quality.score + _CLEAR * (is_face and quality.is_clear)


def is_clear(worth: float) -> bool:
    return worth > _CLEAR


def ranks(worth: float, sighting_id: str) -> dict[str, float]:
    """Its `merit`, and its place in the `draw` for those who stand for its group.

    A camera's very best faces are all one view, which would match few others.
    """
    return {"merit": worth, "draw": worth + _CHANCE * int(sighting_id[-4:], 16) / 0xFFFF}


@dataclass(frozen=True, eq=False)
class Members:
    """A group, or a lone sighting."""

    group: int | None  # its key
    sighting: int  # the key of its best one
    size: int


@dataclass(frozen=True, eq=False)
class Cluster(Members):
    """The same, with what it looks like."""

    faces: Sequence[FaceFeatures]  # best first
    is_clear: bool
    person: PersonFeatures
    nearest: FaceFeatures | None = None  # its clear face that is most like the cluster for which it was sought

    @property
    def centre(self) -> Array:
        return unit_rows(self.person.templates.mean(axis=0))


@dataclass(frozen=True, eq=False)
class Grouper:
    """Decides which clusters are one person. Threads may share one."""

    decision: Decision
    rate: float  # the share of strangers' faces that may join a group, unless the false match rate is lower
    pooled: bool  # see Embedder.pools_samples

    def cluster(self, group: int | None, size: int, best: Sequence[tuple[int, float, FaceFeatures]]) -> Cluster:
        """From its `best` sightings' keys, merits and features, best first.

        Once it has a clear face, only those stand for it. So a poor one that joins it draws nobody else in.
        """
        clear = [face for _, worth, face in best if is_clear(worth)]
        faces = clear or [face for _, _, face in best]
        return Cluster(group, best[0][0], size, faces, bool(clear), as_person(faces, pooled=self.pooled))

    def partners(self, own: Cluster, near: Sequence[Cluster], clusters: int) -> list[Cluster]:
        """Those of the `near` ones that are the same person, surest first. There are so many `clusters` in all."""
        if not near:
            return []
        scorer, centre, clusters = self.decision.scorer, own.centre, max(clusters, len(near))
        near = sorted(near, key=lambda other: -float(other.centre @ centre))
        alone = scorer.significance(scorer.scores(own.faces[0], [other.person for other in near], 1).values, 1)
        # Rivals show how crowded the place is. Others of the same person, not yet joined, would only seem a crowd.
        strangers = [other for other, value in zip(near, best_of(alone, clusters), strict=True) if value < _SUSPECT]
        found = []
        for other in [other for other, value in zip(near, alone, strict=True) if value > _LEAST_ALONE][:_CANDIDATES]:
            persons = [other.person, *(rival.person for rival in strangers if rival is not other)][:AUTO_STATES]
            # Without enough rivals, the search counts as one among these few, and is judged as the best of many such.
            size = clusters if len(persons) == AUTO_STATES else len(persons)
            scores = np.array([scorer.scores(face, persons, size).values[0] for face in own.faces[:_PROBES]])
            significance = float(best_of(scorer.significance(scores, size).mean(), clusters // size))
            if own.is_clear and other.nearest:  # a view that it has, but that is not among those who stand for it
                (direct,) = best_of(significances(own.faces[0], [other.nearest], scorer), clusters * other.size)
                significance = max(significance, direct)
            found += [(significance, other)] if significance >= self._threshold(own, other) else []
        return [other for _, other in sorted(found, key=lambda pair: -pair[0])]

    def _threshold(self, own: Cluster, other: Cluster) -> float:
        """Two groups take more evidence than a single face, since more would go wrong. Poor faces never join two."""
        fewer = min(own.size, other.size)
        if fewer > 1 and not (own.is_clear or other.is_clear):
            return np.inf
        return float(-ndtri(min(self.rate, self.decision.false_match_rate) / min(fewer, REPRESENTATIVES)))
