"""Listing, merging and naming the groups of one collection."""

import hashlib
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from markovface.core.arrays import unit_rows
from markovface.core.domain import Sample
from markovface.core.errors import ConflictError, InputError, RefusedError
from markovface.pipeline.grouping import Members
from markovface.pipeline.sighting import Group
from markovface.services.enrollment import Enrolled, Enrollment, Examined, Notice, Request
from markovface.services.sightings import Listed, Sightings
from markovface.storage.transaction import Contents
from markovface.vision.quality import can_be_sample

_SAMPLES = 8
_CONSIDERED = 200  # of a group's best faces
_SAME_VIEW = 0.95  # a cosine, above which a face adds nothing to one that is chosen already
_VARIETY = 1.0  # merit that a face loses for a cosine of one to those


@dataclass(frozen=True, eq=False)
class Chosen:
    """A group's members at some moment, and the enrollment of the best of them."""

    members: Sequence[int]
    examined: Examined
    sightings: Mapping[str | None, int]  # the key of each sample's, by its file name


@dataclass(frozen=True)
class Groups:
    """A group is named in two steps, like any enrollment. Threads may share one."""

    sightings: Sightings
    enrollment: Enrollment

    def page(self, after: tuple[int, int] | None, limit: int) -> Listed[Group]:
        with self.sightings.reading() as contents:
            return self.sightings.listed(contents, contents.groups.page(after, limit), contents.groups.count())

    def get(self, group_id: str) -> Group:
        with self.sightings.reading() as contents:
            return contents.groups.get(group_id)

    def merge(self, group_id: str, other_id: str) -> Group:
        """Two that are one already stay as they are."""
        with self.sightings.gallery.store.write() as contents:
            first, second = (Members(one.key, 0, one.size) for one in map(contents.groups.get, (group_id, other_id)))
            if first.group != second.group and contents.groups.unite(first, second) is None:
                raise ConflictError("seen_together", "These groups have faces that were in view together.")
            return contents.groups.get(group_id)

    def examine(self, group_id: str, request: Request) -> Chosen:
        profiles = self.sightings.gallery.snapshot().engine.enrolls_profiles
        with self.sightings.reading() as contents:
            group = contents.groups.get(group_id)
            members, samples = contents.groups.members(group.key), _samples(contents, group, profiles=profiles)
        if not samples:
            raise InputError(
                "face_not_aligned", "Every face of this group is turned too far, or too unclear, to align."
            )
        examined = self.enrollment.examine_samples(request, [*samples.values()])
        return Chosen(members, examined, {sample.filename: key for key, sample in samples.items()})

    def store(self, chosen: Chosen) -> Enrolled:
        """The user has looked at the group, so its sightings get the name for good, unless one is refused."""
        examined, refused = chosen.examined, set[str | None]()
        try:
            enrolled = self.enrollment.store(replace(examined, refusals=()) if examined.faces else examined)
        except RefusedError as error:  # a few odd faces are left out
            refused = {reason.filename for reason in error.reasons}
            rest = [face for face in examined.faces if face.sample.filename not in refused]
            if 2 * len(rest) <= len(examined.faces):
                raise
            enrolled = self.enrollment.store(replace(examined, faces=rest, refusals=()))
        with self.sightings.gallery.pinned(examined.status).store.write() as contents:
            if person := contents.persons.with_key(enrolled.person.key):
                denied = contents.names.rejecting(person.key) | {chosen.sightings[name] for name in refused}
                members = contents.sightings.with_keys([key for key in chosen.members if key not in denied])
                contents.names.confirm([one.key for one in members if not (one.confirmed or one.apart)], person.key)
        self.sightings.archivist.start()
        detail = f"Faces of the group that do not pass as the person, and were left out: {len(refused)}."
        return replace(
            enrolled, warnings=[*enrolled.warnings, *[Notice("photos_disagree", None, detail)] * bool(refused)]
        )


def _samples(contents: Contents, group: Group, *, profiles: bool) -> dict[int, Sample]:
    """By sighting: the best face, and then each time the one that is best and least like those before it."""
    faces = contents.measures.best_of(group.key, _CONSIDERED)
    if not faces:
        return {}
    vectors, merits = unit_rows(np.array([one.features.vector for one in faces])), np.array([f.merit for f in faces])
    nearest, samples = np.zeros(len(faces)), dict[int, Sample]()
    while len(samples) < _SAMPLES and (nearest < _SAME_VIEW).any():
        best = int(np.where(nearest < _SAME_VIEW, merits - _VARIETY * nearest, -np.inf).argmax())
        face, nearest[best] = contents.sightings.face(*contents.sightings.with_keys([faces[best].key])), 1
        if not np.isnan(face.points).any() or (profiles and can_be_sample(faces[best].features.traits)):
            name, digest = f"sighting-{len(samples) + 1}.jpg", hashlib.sha256(face.image).hexdigest()
            samples[faces[best].key] = Sample(uuid.uuid4().hex, name, digest, face, datetime.now(UTC))
            nearest = np.maximum(nearest, vectors @ vectors[best])
    return samples
