"""Keeps the names of sightings up to date as persons are enrolled, changed and erased."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from markovface.core.arrays import Array
from markovface.core.domain import Reason
from markovface.core.errors import OutdatedError
from markovface.pipeline.index import Entry, Without
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.recognizer import Identification
from markovface.pipeline.search import Query
from markovface.pipeline.stored_face import restore
from markovface.services.gallery import Gallery, Snapshot
from markovface.services.sighting_indexes import SightingIndexes
from markovface.storage.backlog import Claim
from markovface.storage.measures import Measured
from markovface.storage.transaction import Contents
from markovface.vision.geometry import landmarks

_PERSONS_A_SWEEP = 4
_SIGHTINGS_A_PERSON = 32  # naming so many takes as long as seeking one person's
# How far below a match a face may score against a person alone, in standard deviations, and still be looked at again.
_SLACK = 1.0
_TOP_DOWN_SLACK = 2.0  # where the top-down pass can raise a score


@dataclass(frozen=True)
class Naming:
    """Finds the sightings that a change of persons may concern, and recognises them again. Threads may share one."""

    gallery: Gallery
    indexes: SightingIndexes

    def sweep(self) -> bool:
        """Marks the sightings of the next few persons who have changed. False if there was nothing to do."""
        with self.gallery.store.read() as contents:
            since, revision = contents.backlog.swept(), contents.status.collection.revision
            if since is None or since >= revision:
                return False
            changed, marked = contents.backlog.changed_persons(since, _PERSONS_A_SWEEP), list[int]()
            is_bulk = contents.backlog.count_changed(since) * _SIGHTINGS_A_PERSON > contents.measures.extent().count
            if changed and not is_bulk:
                now = self.gallery.snapshot()
                entries = filter(None, (contents.features.entry(key, str(contents.status.tag)) for key, _ in changed))
                marked = [key for entry in entries for key in self._like(contents, entry, now)]
                revision = changed[-1][1]
        with self.gallery.store.write() as contents:
            if is_bulk:
                contents.backlog.mark_all()
            else:
                contents.backlog.mark(marked)
                contents.backlog.mark_persons([key for key, _ in changed])
            contents.backlog.advance(since, revision)
        return True

    def about_to_name(self, person_id: str) -> list[int]:
        """The sightings that would get the person's name, once the pending work is done."""

        def attempt(now: Snapshot) -> list[int]:
            with self.gallery.store.read() as contents:
                person = contents.features.entry(contents.persons.get(person_id).key, now.tag)
                alike = contents.sightings.with_keys([*self._like(contents, person, now)]) if person else []
            others = (
                one.key for one in alike if not (one.confirmed or (one.match and one.match.person_id == person_id))
            )
            found = ((key, self.recognise(key, now)) for key in others)
            return [key for key, one in found if one and one.match and one.match.entry.id == person_id]

        with self.gallery.store.read() as contents:
            is_pending = contents.counts().pending
        return self.gallery.with_snapshot(attempt) if is_pending else []

    def recognise(self, key: int, now: Snapshot) -> Identification | None:
        """As /recognize would, without those whom it is said not to show.

        None for a sighting that is gone, or that the features cannot take.
        """
        with self.gallery.store.read() as contents:
            now.require_served(contents)
            sightings, measured = contents.sightings.with_keys([key]), contents.measures.of([key])
            if not (sightings and measured):
                return None
            (one,), recognizer = sightings, now.engine.recognizer
            rejected = {person for person in contents.names.rejected(key) if contents.features.entry(person, now.tag)}
            index = Without(now.index, rejected) if rejected else now.index
            face = contents.sightings.face(one) if recognizer.can_lift(measured[0].features) and len(index) else None
        marks = restore(face, now.engine.finder) if face else None
        points = marks.points if marks else np.full((landmarks.COUNT, 2), np.nan)
        seen = FaceObservation(one.box, np.inf, points, one.pose, one.quality, measured[0].features, one.is_face)
        return recognizer.identify(seen, marks, index, now.model_of, Query(top_k=1))

    def record(self, claim: Claim, found: dict[int, Identification | None], now: Snapshot) -> dict[int, bool]:
        """Returns whether each has a name. Those are left out that must be looked at again."""
        with self.gallery.store.write() as contents:
            now.require_served(contents)
            matches = {key: one and one.match for key, one in found.items()}
            revisions = contents.persons.revisions([match.entry.key for match in matches.values() if match])
            named = {}
            for key in set(contents.backlog.held(claim)) & found.keys():
                match, one = matches[key], found[key]
                if not match or revisions.get(match.entry.key) == match.entry.revision:
                    who = (match.entry.key, match.confidence) if match else (None, None)
                    named[key] = contents.names.decide(
                        key, *who, contested=bool(one and one.reason is Reason.AMBIGUOUS)
                    )
            return named

    def _like(self, contents: Contents, person: Entry, now: Snapshot) -> set[int]:
        if contents.status.tag != now.tag:
            raise OutdatedError
        recognizer = now.engine.recognizer
        scorer, least = recognizer.scorer, -ndtri(recognizer.decision.false_match_rate / max(len(now.index), 1))

        def may_match(ring: Sequence[Measured]) -> Array:
            scores = np.concatenate([scorer.scores(one.features, [person.features], 1).values for one in ring])
            slacks = [_TOP_DOWN_SLACK if recognizer.can_lift(one.features) else _SLACK for one in ring]
            return np.asarray(scorer.significance(scores, 1) + slacks > least)

        rings = (self.indexes.alike(contents, one, may_match, exact=True) for one in person.features.templates)
        return {one.key for around in rings for ring in around for one in ring}
