"""Whether photos show the person under whose name they are sent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import unit_rows
from markovface.pipeline.decision import Decision
from markovface.vision.matching.pooling import FeatureSums, summed
from markovface.vision.matching.records import FaceFeatures


@dataclass(frozen=True, eq=False)
class Membership:
    """The checks of an enrollment. Threads may share one."""

    decision: Decision
    rate: float  # the share of other people's photos that may pass as a person
    pooled: bool  # see Embedder.pools_samples

    def not_passing(self, faces: Sequence[FaceFeatures], person: FeatureSums) -> list[int]:
        """The faces that do not pass as the person. If most do pass, those join the person, and the rest try again.

        Without that majority, one lucky photo of somebody else would let all their other photos in.
        """
        waiting = self._failing(faces, range(len(faces)), person)
        if 0 < 2 * len(waiting) < len(faces):
            return self._failing(
                faces, waiting, person + self._sums(faces, [i for i in range(len(faces)) if i not in waiting])
            )
        return waiting

    def outsiders(self, faces: Sequence[FaceFeatures]) -> list[int]:
        """Among a new person's first faces: those that are clearly not of the largest group that belongs together.

        If no group is larger than every other, nothing says who the person is, and all are returned.
        """
        waiting, groups = list(range(len(faces))), []
        while waiting:
            groups.append(self._group(faces, waiting))
            waiting = [i for i in waiting if i not in groups[-1]]
        largest, *others = sorted(groups, key=len, reverse=True) or [[]]
        tied = others and len(others[0]) == len(largest)
        return [i for i in range(len(faces)) if tied or i not in largest]

    def doubtful(self, faces: Sequence[FaceFeatures]) -> list[int]:
        """Among a new person's first faces: those that do not pass as the person in all the others."""
        everyone = range(len(faces) if len(faces) > 1 else 0)
        return [i for i in everyone if self.not_passing([faces[i]], self._sums(faces, [j for j in everyone if j != i]))]

    def _failing(self, faces: Sequence[FaceFeatures], among: Sequence[int], person: FeatureSums) -> list[int]:
        features = person.features()
        return [i for i in among if self.decision.stranger_rate(faces[i], features) > self.rate]

    def _group(self, faces: Sequence[FaceFeatures], among: Sequence[int]) -> list[int]:
        """It starts from the most typical face, and takes in the likest one for as long as that is no outsider."""
        directions = unit_rows(np.array([face.vector for face in faces]))
        group = [among[int((directions[among] @ directions[among].sum(axis=0)).argmax())]]
        sums = self._sums(faces, group)
        while waiting := [i for i in among if i not in group]:
            person, likeness = sums.features(), directions @ directions[group].sum(axis=0)
            members = (i for i in sorted(waiting, key=lambda i: -likeness[i]))
            if (
                joining := next((i for i in members if not self.decision.scorer.is_outsider(faces[i], person)), None)
            ) is None:
                break
            group.append(joining)
            sums += self._sums(faces, [joining])
        return group

    def _sums(self, faces: Sequence[FaceFeatures], chosen: Sequence[int]) -> FeatureSums:
        return summed((faces[i] for i in chosen), pooled=self.pooled)
