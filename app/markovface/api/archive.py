"""The operations on a collection's sightings and groups, in the API's own terms."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from markovface.api import replies
from markovface.api.photos import photo_of
from markovface.api.schemas import sightings as schemas
from markovface.api.schemas.persons import EnrollReply
from markovface.core.domain import CollectionRef, Select, Upload
from markovface.services.enrollment import Check, Request
from markovface.services.groups import Chosen
from markovface.services.wiring import Scope, Services
from markovface.storage.sightings import Filter

_EPOCH, _TICK = datetime(1, 1, 1, tzinfo=UTC), timedelta(microseconds=1)  # of the time in a cursor
_LAST_TICK = (datetime(9999, 1, 1, tzinfo=UTC) - _EPOCH) // _TICK


@dataclass(frozen=True)
class Archive:
    """A route calls one, and so does the library in process. All block."""

    services: Services
    collection: CollectionRef

    def list_sightings(self, options: schemas.SightingPageOptions) -> schemas.SightingPage:
        place = _place(options.cursor)
        after = (_EPOCH + min(place[0], _LAST_TICK) * _TICK, place[1]) if place else None
        found = self._scope.sightings.page(_filter(options), after, options.limit + 1, newest=options.sort == "newest")
        last = found.items[-2] if len(found.items) > options.limit else None
        return schemas.SightingPage(
            items=[*map(replies.sighting, found.items[: options.limit])],
            total=found.total,
            next_cursor=f"{(last.occasion.seen_at - _EPOCH) // _TICK}.{last.key}" if last else None,
            pending=found.pending,
        )

    def get_sighting(self, sighting_id: str) -> schemas.Sighting:
        return replies.sighting(self._scope.sightings.get(sighting_id))

    def sighting_image(self, sighting_id: str) -> bytes:
        return self._scope.sightings.image(sighting_id)

    def correct_sighting(self, sighting_id: str, body: schemas.SightingChange) -> schemas.Sighting:
        return replies.sighting(self._scope.sightings.correct(sighting_id, body.person_id))

    def erase_sighting(self, sighting_id: str) -> bool:
        """This and the next return whether the last byte is gone."""
        return self._scope.sightings.erase(sighting_id)

    def erase_sightings(self, options: schemas.SightingFilter) -> bool:
        return self._scope.sightings.erase_all(_filter(options))

    def search_sightings(
        self, image: Upload, box: str | None, select: Select, options: schemas.FindOptions
    ) -> schemas.FindReply:
        sightings = self.services.within(self.collection, options.false_match_rate).sightings
        found = sightings.search(photo_of(image, box, None, options), select, _filter(options), options.limit)
        return replies.found_sightings(found)

    def known_sources(self, body: schemas.Stamps) -> schemas.KnownSources:
        return schemas.KnownSources(sources=self._scope.sightings.known(body.stamps))

    def list_groups(self, options: schemas.GroupPageOptions) -> schemas.GroupPage:
        found = self._scope.groups.page(_place(options.cursor), options.limit + 1)
        last = found.items[-2] if len(found.items) > options.limit else None
        return schemas.GroupPage(
            items=[schemas.Group.model_validate(vars(group)) for group in found.items[: options.limit]],
            total=found.total,
            next_cursor=f"{last.size}.{last.key}" if last else None,
            pending=found.pending,
        )

    def get_group(self, group_id: str) -> schemas.Group:
        return schemas.Group.model_validate(vars(self._scope.groups.get(group_id)))

    def merge_groups(self, group_id: str, body: schemas.GroupMerge) -> schemas.Group:
        return schemas.Group.model_validate(vars(self._scope.groups.merge(group_id, body.group_id)))

    def examine_group(self, group_id: str, body: schemas.GroupName) -> Chosen:
        """The first half of `enroll_group`, which computes."""
        check = Check.NONE if body.force else Check.STRICT
        request = Request(
            (), body.name, body.person_id, check=check, external_id=body.external_id, metadata=body.metadata
        )
        return self._scope.groups.examine(group_id, request)

    def store_group(self, chosen: Chosen) -> EnrollReply:
        """The second half, which may have to wait for other writers."""
        return replies.enrollment(self._scope.groups.store(chosen))

    def enroll_group(self, group_id: str, body: schemas.GroupName) -> EnrollReply:
        return self.store_group(self.examine_group(group_id, body))

    @property
    def _scope(self) -> Scope:
        return self.services.within(self.collection)


def _filter(options: schemas.Whereabouts) -> Filter:
    return Filter(**{name: value for name, value in options if name in schemas.SightingFilter.model_fields})


def _place(cursor: str) -> tuple[int, int] | None:
    first, _, second = cursor.partition(".")
    return (int(first), int(second)) if cursor else None
