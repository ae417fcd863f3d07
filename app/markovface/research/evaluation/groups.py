"""Error rates for each word of the manifest's `group`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np

from markovface.research.evaluation.experiment import Experiment, Probe, Search
from markovface.research.evaluation.rates import errors
from markovface.research.evaluation.results import GroupErrors, GroupGallery
from markovface.research.evaluation.subjects import Gallery, Subject, drawn
from markovface.research.evaluation.whole_gallery import WholeGallery

GROUP_ALONE = 10  # persons, at most, in a gallery of one group
GUESTS = 4  # persons of the group among the hosts, and the fewest for any gallery of a group
HOSTS = 9  # persons of other groups
_STRANGER_SEARCHES = 3  # for each photo, word and kind of gallery

Case = tuple[str, GroupGallery]


class GroupGalleries(Experiment[Case, Search]):
    """Searches each photo in random galleries of its own group, alone and as a few guests among others."""

    def __init__(self, subjects: Sequence[Subject]) -> None:
        super().__init__()
        self._subjects = subjects

    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterator[tuple[Case, Search]]:
        own = [subject for subject in self._subjects if subject.name == probe.person]
        others = [subject for subject in self._subjects if subject.name != probe.person]
        # A stranger who was enrolled to fill the galleries would only find the very photo that is searched.
        mated = [own] if own and probe.reading.row.role == "probe" else []
        for word in dict.fromkeys(probe.reading.row.group.split()):
            alike = [subject for subject in others if word in subject.groups]
            hosts = [subject for subject in others if word not in subject.groups]
            if len(alike) < GUESTS:
                continue
            for fixed in mated + [[]] * _STRANGER_SEARCHES:
                alone = fixed + drawn(alike, GROUP_ALONE - len(fixed), rng)
                yield (word, "group alone"), probe.search(Gallery(alone))
                if len(hosts) >= HOSTS:
                    guests = fixed + drawn(alike, GUESTS - len(fixed), rng)
                    yield (word, "guests"), probe.search(Gallery(guests + drawn(hosts, HOSTS, rng)))

    def results(self, whole: WholeGallery) -> list[GroupErrors]:
        """With each word's share of the searches in the whole gallery."""
        cases: defaultdict[Case, list[Search]] = defaultdict(list, self.tally)
        for group, searches in whole.tally.items():
            for word in set(group.split()):
                cases[word, "whole"] += searches
        return [
            GroupErrors(group=word, gallery=gallery, **errors(cases[word, gallery]))
            for word, gallery in sorted(cases, key=lambda case: (case[0], get_args(GroupGallery).index(case[1])))
        ]
